package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace/app"
)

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

// ignoreFunc picks the causes that do not count for an object. It is nil if all do.
func (j *judge) ignoreFunc() func(dryrun.Cause) bool {
	object := j.source
	var paths []string
	for _, field := range j.ignored {
		if object.IsKind(field.kind) {
			paths = append(paths, field.path)
		}
	}
	if len(paths)+len(object.Encrypted)+len(j.write.Unknown) == 0 {
		return nil
	}
	return func(cause dryrun.Cause) bool {
		return j.dependsOnUnknown(cause) || slices.ContainsFunc(paths, func(path string) bool { return isAboutField(cause, path) }) ||
			slices.ContainsFunc(object.Encrypted, func(path string) bool { return dependsOnValue(cause, path) })
	}
}

// dependsOnUnknown says whether a cause may come from a variable that was left as written.
func (j *judge) dependsOnUnknown(cause dryrun.Cause) bool {
	return slices.ContainsFunc(j.write.Unknown, func(unknown app.Unknown) bool {
		return cause.Rule != dryrun.UnknownField && dryrun.Within(cause.Field, unknown.Field) || strings.Contains(cause.Field+cause.Message, "${"+unknown.Variable) ||
			// The server moves a Secret's stringData into data.
			cause.Rule != dryrun.Policy && strings.HasPrefix(unknown.Field, "stringData.") && dependsOnValue(cause, unknown.Field)
	})
}

// isAboutField says whether a cause lies in a field, or is a CEL rule that failed because the field is missing.
func isAboutField(cause dryrun.Cause, path string) bool {
	if dryrun.Within(cause.Field, path) {
		return true
	}
	missing, ok := upstream.MissingKey(cause.Message)
	return ok && strings.HasSuffix("."+path, "."+missing)
}

// dependsOnValue says whether a cause may come from the stand-in for an encrypted
// value. The field's name and type are real, so errors in those count.
func dependsOnValue(cause dryrun.Cause, path string) bool {
	if cause.Rule == dryrun.UnknownField || cause.Rule == dryrun.WrongType || upstream.InvalidConfigKey(cause.Message) {
		return false
	}
	// The warning that a TLS Secret's pair does not parse names no field.
	if cause.Rule == dryrun.ServerWarning && upstream.InvalidTLSPair(cause.Message) {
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
