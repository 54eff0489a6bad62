// Package preview prints what a workspace would apply, or how that differs from another's.
package preview

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/yamltext"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Options tune the output.
type Options struct {
	// ShowSecrets prints the values of Secrets, which are otherwise masked.
	ShowSecrets bool
	// Skip, if set, picks objects to leave out.
	Skip func(*manifest.Object) bool
}

// Result counts what was printed, and holds what could not be.
type Result struct {
	Objects int
	// Broken has an entry for each app or document with an error.
	Broken []report.Object
}

const masked = "***"

// each hands over the objects as their deployers would send them.
func each(ctx context.Context, w *workspace.Workspace, options Options, use func(*manifest.Object) error) (result Result, err error) {
	for _, a := range w.Apps {
		if entry, _ := workspace.EntryOf(a); entry.Status == report.Invalid {
			result.Broken = append(result.Broken, entry)
		}
	}
	err = w.Scan(ctx, func(object *manifest.Object) error {
		switch {
		case object.Skip != "" || options.Skip != nil && options.Skip(object):
		case object.Content == nil || object.Kind == "":
			entry := object.Report()
			entry.Status, entry.Findings = report.Invalid, object.Findings
			result.Broken = append(result.Broken, entry)
		case w.AppOf(object.File).Prepare(object).Skip == "":
			result.Objects++
			return use(object)
		}
		return nil
	})
	return result, err
}

// Print writes each object as a YAML document.
func Print(ctx context.Context, out io.Writer, w *workspace.Workspace, options Options) (Result, error) {
	return each(ctx, w, options, func(object *manifest.Object) error {
		text, err := options.marshal(w, object, nil, "")
		if err == nil {
			_, err = fmt.Fprintf(out, "---\n# %s\n%s", report.Printable(strings.ReplaceAll(sourceOf(object), "\n", " ")), text)
		}
		return err
	})
}

func sourceOf(object *manifest.Object) string {
	switch {
	case object.Template != "":
		return "Source: " + object.Template
	case object.File.App != "":
		return "App: " + object.File.App
	}
	return "File: " + object.File.Path
}

// marshal masks a value that the other side lacks with a mark, so that a change shows and the values do not.
func (o Options) marshal(w *workspace.Workspace, object, other *manifest.Object, mark string) ([]byte, error) {
	if object == nil {
		return nil, nil
	}
	if o.ShowSecrets {
		return yamltext.Marshal(object.Content)
	}
	unchanged := map[string]bool{}
	if other != nil && other.Sensitive() {
		report.MaskSecrets(runtime.DeepCopyJSON(other.Content), func(key string, value any) string {
			unchanged[fmt.Sprint(key, "=", value)] = true
			return ""
		})
	}
	content := runtime.DeepCopyJSON(object.Content)
	report.MaskSecrets(content, func(key string, value any) string {
		if other == nil || unchanged[fmt.Sprint(key, "=", value)] {
			return masked
		}
		return masked + mark
	})
	maskValues(content, w.SecretsFrom(object), false)
	// A Secret can also be quoted in a string, as in kubectl's annotation, or begin as a value of a chart.
	secrets := w.SecretsIn(object)
	return yamltext.Marshal(mapStrings(content, func(text string, length int) string {
		if manifest.QuotesSecret(text) || slices.ContainsFunc(secrets, func(s *report.Secrets) bool { return s.Hide(text, length) != text }) {
			return masked
		}
		return text
	}))
}

// holdsValues names the fields in which a release, or a ConfigMap that it reads, gives a chart its values.
var holdsValues = []string{"values", "valuesObject", "parameters", "elements", "data"}

// maskValues masks the values that land in a Secret and are too plain to be masked anywhere else.
func maskValues(value any, secrets []*report.Secrets, within bool) any {
	if len(secrets) == 0 {
		return value
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = maskValues(item, secrets, within)
		}
	case map[string]any:
		for key, child := range value {
			value[key] = maskValues(child, secrets, within || slices.Contains(holdsValues, key))
		}
	default:
		text := fmt.Sprint(value)
		// A string may itself be a file of values.
		isYAML := strings.Contains(text, ": ") || strings.Contains(text, `":`)
		if within && slices.ContainsFunc(secrets, func(s *report.Secrets) bool { return s.HasWord(text) || isYAML && s.HoldsWord(text) }) {
			return masked
		}
	}
	return value
}

// mapStrings changes values and keys. It says how long a secret must be to count in each.
func mapStrings(value any, change func(text string, length int) string) any {
	switch value := value.(type) {
	case string:
		return change(value, report.WordLength)
	case []any:
		for i, item := range value {
			value[i] = mapStrings(item, change)
		}
	case map[string]any:
		changed := make(map[string]any, len(value))
		for key, child := range value {
			changed[change(key, report.TokenLength)] = mapStrings(child, change)
		}
		return changed
	}
	return value
}

// identity pairs an object with its earlier form. One that moved to another file is still the same.
type identity struct{ kind, name string }

func identityOf(w *workspace.Workspace, object *manifest.Object) identity {
	namespace := object.Namespace
	if a := w.AppOf(object.File); a != nil {
		namespace = cmp.Or(namespace, a.Namespace)
	}
	return identity{object.GroupVersionKind().GroupKind().String(), namespace + "/" + object.Name}
}

// PrintChanges writes a unified diff for each object that is added, changed or deleted.
func PrintChanges(ctx context.Context, out io.Writer, before, now *workspace.Workspace, options Options) (Result, error) {
	var old, current []*manifest.Object
	earlier := map[identity][]*manifest.Object{}
	if _, err := each(ctx, before, options, func(object *manifest.Object) error {
		id := identityOf(before, object)
		old, earlier[id] = append(old, object), append(earlier[id], object)
		return nil
	}); err != nil {
		return Result{}, err
	}
	result, err := each(ctx, now, options, func(object *manifest.Object) error {
		current = append(current, object)
		return nil
	})
	if err != nil {
		return Result{}, err
	}
	pairs, paired := map[*manifest.Object]*manifest.Object{}, map[*manifest.Object]bool{}
	for _, needsSameFile := range []bool{true, false} {
		for _, object := range current {
			for _, candidate := range earlier[identityOf(now, object)] {
				if pairs[object] == nil && !paired[candidate] && (!needsSameFile || candidate.File.Relative == object.File.Relative) {
					pairs[object], paired[candidate] = candidate, true
				}
			}
		}
	}
	write := func(from, to *manifest.Object) error {
		a, errA := options.marshal(before, from, to, " (before)")
		b, errB := options.marshal(now, to, from, " (after)")
		_, err := out.Write(withoutFirstLine(diff.Diff(title(from), a, title(to), b)))
		return cmp.Or(errA, errB, err)
	}
	for _, object := range current {
		if err := write(pairs[object], object); err != nil {
			return Result{}, err
		}
	}
	for _, object := range slices.DeleteFunc(old, func(o *manifest.Object) bool { return paired[o] }) {
		if err := write(object, nil); err != nil {
			return Result{}, err
		}
	}
	result.Objects += len(earlier)
	return result, nil
}

func title(object *manifest.Object) string {
	if object == nil {
		return "/dev/null"
	}
	name := fmt.Sprintf("%s: %s %s", cmp.Or(object.File.App, object.File.Path), object.Kind, object.NamespacedName())
	return report.Printable(strings.ReplaceAll(name, "\n", " "))
}

// withoutFirstLine drops the line that only repeats the two titles.
func withoutFirstLine(text []byte) []byte { return text[slices.Index(text, '\n')+1:] }
