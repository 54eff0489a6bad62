package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// isKind says whether an object is of a kind written as Kind, Kind.group or apiVersion/Kind.
func isKind(object *manifest.Object, written string) bool {
	return slices.ContainsFunc([]string{object.Kind, object.GroupVersionKind().GroupKind().String(), object.APIVersion + "/" + object.Kind},
		func(form string) bool { return object.Kind != "" && strings.EqualFold(form, written) })
}

type ignoredField struct{ kind, path string }

func parseIgnoredFields(written []string) ([]ignoredField, error) {
	fields := make([]ignoredField, len(written))
	for i, text := range written {
		kind, path, _ := strings.Cut(text, ":")
		path = strings.ReplaceAll(strings.TrimPrefix(path, "."), "[]", "[*]")
		if kind == "" || path == "" {
			return nil, fmt.Errorf("cannot ignore %q: write KIND:PATH, as in Certificate:spec.issuerRef", text)
		}
		fields[i] = ignoredField{kind, path}
	}
	return fields, nil
}

// ignoreFor picks the causes that do not count for an object. It is nil if all do.
func (c *checker) ignoreFor(v *verdict) func(dryrun.Cause) bool {
	object := v.source
	var paths []string
	for _, field := range c.ignored {
		if isKind(object, field.kind) {
			paths = append(paths, field.path)
		}
	}
	if len(paths)+len(object.Encrypted)+len(v.unsetNames) == 0 {
		return nil
	}
	return func(cause dryrun.Cause) bool {
		return v.dependsOnUnset(cause) || slices.ContainsFunc(paths, func(path string) bool { return concerns(cause, path) }) ||
			slices.ContainsFunc(object.Encrypted, func(path string) bool { return dependsOnValue(cause, path) })
	}
}

// concerns says whether a cause lies in a field, or is a CEL rule that failed for want of it.
func concerns(cause dryrun.Cause, path string) bool {
	if dryrun.Within(cause.Field, path) {
		return true
	}
	_, rest, ok := strings.Cut(cause.Message, "no such key: ")
	missing, _, _ := strings.Cut(rest, " ")
	return ok && strings.HasSuffix("."+path, "."+missing)
}

// dependsOnValue says whether a cause may come from the stand-in for an encrypted
// value. The field's name and type are real, so faults in those count.
func dependsOnValue(cause dryrun.Cause, path string) bool {
	if cause.Rule == dryrun.UnknownField || cause.Rule == dryrun.WrongType || strings.Contains(cause.Message, "a valid config key") {
		return false
	}
	// The warning that a TLS Secret's pair does not parse names no field.
	if cause.Rule == dryrun.ServerWarning && strings.HasPrefix(cause.Message, "tls: ") {
		return true
	}
	// The server moves a Secret's stringData into data before it validates.
	if key, ok := strings.CutPrefix(path, "stringData."); ok && dryrun.Within(cause.Field, "data."+key) {
		return true
	}
	// A rule on a parent, and a list that wants distinct items, may read the value too.
	mayReadChildren := cause.Rule == dryrun.InvalidValue || cause.Rule == dryrun.DuplicateValue
	return dryrun.Within(cause.Field, path) || mayReadChildren && dryrun.Within(path, cause.Field)
}
