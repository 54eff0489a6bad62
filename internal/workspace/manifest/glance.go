package manifest

import "bytes"

// Glance returns the type, name and line of a document's one object, with no Content, much sooner
// than Objects does. It does not say that the text parses. If ok is false, only Objects can tell.
func (d Document) Glance() (_ Object, ok bool) {
	o := outlineOf(d.Text)
	ok = o.apiVersion != "" && o.kind != "" && o.name != "" && o.hasNamespace == (o.namespace != "") && !o.hasItems && !d.Mentions("<<")
	line := d.Line + countLineEnds(d.Text[:contentOffset(d.Text)])
	return Object{File: d.File, Line: line, APIVersion: o.apiVersion, Kind: o.kind, Namespace: o.namespace, Name: o.name}, ok
}

// GlanceAt reads a map of words, such as labels, that is written one entry to a line beneath
// a path of keys. If ok is false, it is absent or written in another way, and only Objects can tell.
func (d Document) GlanceAt(path ...string) (entries map[string]string, ok bool) {
	// outer is the indentation of the last key of the path that was found, and inner that of its entries.
	outer, inner := -1, -1
	for line := range bytes.Lines(d.Text) {
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		if len(content) == 0 || content[0] == '\n' || content[0] == '#' {
			continue
		} else if indent <= outer {
			break
		} else if inner < 0 {
			inner = indent
		}
		if len(path) > 0 {
			if indent == inner && bytes.HasPrefix(content, []byte(path[0])) && string(bytes.TrimSpace(content[len(path[0]):])) == ":" {
				path, outer, inner = path[1:], indent, -1
			}
			continue
		}
		key, value, _ := bytes.Cut(bytes.TrimSpace(content), []byte(": "))
		if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
			value = value[1:last]
		}
		if indent != inner || !isWord(key) || !isWord(value) {
			return nil, false
		}
		if entries == nil {
			entries = map[string]string{}
		}
		entries[string(key)] = string(value)
	}
	return entries, entries != nil
}
