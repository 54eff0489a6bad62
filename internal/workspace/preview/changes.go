package preview

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Changes is how one workspace's objects differ from another's.
type Changes struct {
	Result
	// changes are by app, in the order of the input.
	changes []change
}

// change is one object that is added, changed or deleted.
type change struct {
	// app is the file, for an object of no app.
	app, subject, verb string
	diff               string
	images             []imageChange
}

type imageChange struct{ from, to string }

// identity pairs an object with its earlier form. One that moved to another file is still the same.
type identity struct{ kind, name string }

func identityOf(w *workspace.Workspace, object *manifest.Object) identity {
	namespace := object.Namespace
	if a := w.AppOf(object.File); a != nil {
		namespace = cmp.Or(namespace, a.Namespace)
	}
	return identity{object.GroupVersionKind().GroupKind().String(), namespace + "/" + object.Name}
}

// Compare finds each object that is added, changed or deleted.
func Compare(ctx context.Context, before, now *workspace.Workspace, options Options) (*Changes, error) {
	var old, current []*manifest.Object
	earlier := map[identity][]*manifest.Object{}
	if _, err := each(ctx, before, options, func(object *manifest.Object) error {
		id := identityOf(before, object)
		old, earlier[id] = append(old, object), append(earlier[id], object)
		return nil
	}); err != nil {
		return nil, err
	}
	result, err := each(ctx, now, options, func(object *manifest.Object) error {
		current = append(current, object)
		return nil
	})
	if err != nil {
		return nil, err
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
	c := &comparison{Changes: Changes{Result: result}, options: options, before: before, now: now}
	c.Objects += len(old)
	c.findIncomplete()
	for _, object := range current {
		err = cmp.Or(err, c.add(pairs[object], object))
	}
	for _, object := range old {
		if !paired[object] {
			err = cmp.Or(err, c.add(object, nil))
		}
	}
	order := map[string]int{}
	for i, changed := range slices.Backward(c.changes) {
		order[changed.app] = i
	}
	slices.SortStableFunc(c.changes, func(a, b change) int { return order[a.app] - order[b.app] })
	return &c.Changes, err
}

type comparison struct {
	Changes
	options     Options
	before, now *workspace.Workspace
	// incomplete marks the outputs, by their relative names, that one side rendered further than the other.
	incomplete map[string]bool
	// names holds the present name of each output, since a revision's has the revision in it.
	names map[string]string
}

// findIncomplete keeps an app that fails on one side from seeming to add or delete all its objects.
func (c *comparison) findIncomplete() {
	c.incomplete, c.names = map[string]bool{}, map[string]string{}
	was := map[string]report.App{}
	for _, a := range c.before.Apps {
		was[a.Output.Relative] = a.App
	}
	for _, file := range c.now.Files {
		c.names[file.Relative] = cmp.Or(file.App, file.Path)
	}
	for _, a := range c.now.Apps {
		if earlier, ok := was[a.Output.Relative]; ok && earlier.Status != a.Status {
			c.incomplete[a.Output.Relative] = true
			message := fmt.Sprintf("%s was %s and is now %s, so objects that it adds or deletes are not shown", a.Name, earlier.Status, a.Status)
			c.Reviews = append(c.Reviews, report.Review{Message: message})
		}
	}
}

func (c *comparison) add(from, to *manifest.Object) error {
	object := cmp.Or(to, from)
	if from != nil && to != nil && reflect.DeepEqual(from.Content, to.Content) || (from == nil || to == nil) && c.incomplete[object.File.Relative] {
		return nil
	}
	changed := change{app: cmp.Or(object.File.App, object.File.Path), subject: object.Kind + " " + object.NamespacedName(), verb: "changed"}
	if from == nil {
		changed.verb = "added"
	} else if to == nil {
		changed.verb, changed.app = "deleted", cmp.Or(c.names[from.File.Relative], changed.app)
	}
	old, current := c.options.masked(c.before, from, to, " (before)"), c.options.masked(c.now, to, from, " (after)")
	a, errA := marshal(old)
	b, errB := marshal(current)
	// The first line only repeats the two titles.
	_, changed.diff, _ = strings.Cut(string(diff.Diff(title(from), a, title(to), b)), "\n")
	if changed.diff == "" {
		changed.diff = fmt.Sprintf("--- %s\n+++ %s\n# only masked values differ\n", title(from), title(to))
	}
	was, is := imagesIn(old, "", map[string]string{}), imagesIn(current, "", map[string]string{})
	for _, place := range slices.Sorted(maps.Keys(is)) {
		if was[place] != is[place] {
			changed.images = append(changed.images, imageChange{was[place], is[place]})
		}
	}
	c.changes = append(c.changes, changed)
	return cmp.Or(errA, errB)
}

// imagesIn collects each string called image, by its path. A list's items go by their names, since they may move.
func imagesIn(value any, path string, images map[string]string) map[string]string {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			fields, _ := item.(map[string]any)
			name, _ := fields["name"].(string)
			imagesIn(item, path+"/"+cmp.Or(name, fmt.Sprint(i)), images)
		}
	case map[string]any:
		for key, child := range value {
			if image, ok := child.(string); ok && key == "image" {
				images[path] = image
			} else {
				imagesIn(child, path+"/"+key, images)
			}
		}
	}
	return images
}

func title(object *manifest.Object) string {
	if object == nil {
		return "/dev/null"
	}
	name := fmt.Sprintf("%s: %s %s", cmp.Or(object.File.App, object.File.Path), object.Kind, object.NamespacedName())
	return report.Printable(strings.ReplaceAll(name, "\n", " "))
}

// WriteDiff writes a unified diff for each object.
func (c *Changes) WriteDiff(out io.Writer) error {
	for _, changed := range c.changes {
		if _, err := io.WriteString(out, changed.diff); err != nil {
			return err
		}
	}
	return nil
}
