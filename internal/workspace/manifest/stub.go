package manifest

import "bytes"

// Stub returns an object that has only this one's type, name and text, and so takes little memory.
// An object whose text is kept anyway, or holds others too, is returned as it is.
func (o *Object) Stub() *Object {
	if !o.ParsedCleanly() || o.File.IsRendered() || len(o.itemPath) > 0 {
		return o
	}
	document := o.Document()
	document.Text = bytes.Clone(document.Text) // it would keep the whole file
	return &Object{
		File: o.File, Line: o.Line, APIVersion: o.APIVersion, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name,
		unparsed: &document,
	}
}

// IsStub reports whether the object must be loaded before its content is used.
func (o *Object) IsStub() bool { return o.unparsed != nil }

// Load parses a stub again. Any other object is returned as it is.
func (o *Object) Load() *Object {
	if !o.IsStub() {
		return o
	}
	return o.unparsed.Objects()[0]
}
