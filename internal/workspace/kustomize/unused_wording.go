package kustomize

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/pkg/util"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/text/spelling"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// targetField is one field of a patch's target.
type targetField struct {
	name string
	in   func(*types.Selector) *string
	// of gives an object's value. It is nil for a selector.
	of func(*resource.Resource) string
}

var targetFields = []targetField{
	{"kind", func(s *types.Selector) *string { return &s.Kind }, (*resource.Resource).GetKind},
	{"name", func(s *types.Selector) *string { return &s.Name }, nameBeforeHash},
	{"namespace", func(s *types.Selector) *string { return &s.Namespace }, func(r *resource.Resource) string { return r.CurId().EffectiveNamespace() }},
	{"group", func(s *types.Selector) *string { return &s.Group }, func(r *resource.Resource) string { return r.GetGvk().Group }},
	{"version", func(s *types.Selector) *string { return &s.Version }, func(r *resource.Resource) string { return r.GetGvk().Version }},
	{"labelSelector", func(s *types.Selector) *string { return &s.LabelSelector }, nil},
	{"annotationSelector", func(s *types.Selector) *string { return &s.AnnotationSelector }, nil},
}

// nameBeforeHash leaves out what kustomize adds to a generated name after all patches.
func nameBeforeHash(r *resource.Resource) string {
	return generatedHash().ReplaceAllString(r.GetName(), "")
}

var generatedHash = lazyregexp.New(`-[245-9bcdfghkmt]{10}$`)

// describeUnused writes the warning for an entry that matched none of the last run's objects. It returns false if that is likely to be intended.
func (b *builder) describeUnused(e *entry, objects []object) (_ unusedEntry, worthWarning bool) {
	if e.isImage() {
		var names []string
		for _, image := range imagesIn(objects) {
			name, _, _ := util.SplitImageName(image)
			names = append(names, name)
		}
		return unusedEntry{fmt.Sprintf("no container has the image %q, so this entry changes nothing", e.text("name")), imageHint(e.text("name"), names)}, true
	}
	target := *e.target()
	var written []string
	var near, others string
	for _, f := range targetFields {
		value, without := *f.in(&target), target
		if value == "" {
			continue
		}
		written, *f.in(&without) = append(written, f.name+": "+value), ""
		if f.of == nil {
			continue
		}
		var values []string
		selected, _ := b.resources.Select(without) // the build would have failed
		for _, r := range selected {
			values = append(values, f.of(r))
		}
		if near = cmp.Or(near, spelling.Hint(value, values)); len(values) > 0 && (f.name != "kind" || target.Name != "") {
			others = fmt.Sprintf("it would match with the %s %s", f.name, oneOf(values))
		}
	}
	// A component may be for every object of a sort that its user has, and a chart may give a kind only where the cluster serves it.
	isBlanket := e.owner.isComponent() && target.Name == ""
	mayBeLeftOut := b.hasChart() && !slices.ContainsFunc(objects, func(o object) bool { return matches(target.Kind, o.kind) })
	message := fmt.Sprintf("the target {%s} matches no object, so this patch changes nothing", strings.Join(written, ", "))
	return unusedEntry{message, cmp.Or(near, others)}, near != "" || !isBlanket && !mayBeLeftOut
}

func (b *builder) hasChart() bool {
	for _, s := range b.standIns {
		if s.Text != nil {
			return true
		}
	}
	return false
}

// imageHint prefers the same image in another registry, since kustomize compares whole names.
func imageHint(written string, names []string) string {
	last := func(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }
	if i := slices.IndexFunc(names, func(name string) bool { return name != written && last(name) == last(written) }); i >= 0 {
		return spelling.Ask(names[i])
	}
	if slices.Contains(names, written) {
		return "kustomize looks only at containers, and at the fields that configurations name"
	}
	if hint := spelling.Hint(written, names); hint != "" || len(names) == 0 {
		return hint
	}
	return "it would match with the name " + oneOf(names)
}

// replicasHint is for a replicas entry, which fails the build if it matches nothing.
func (o *origin) replicasHint(e *entry) string {
	var names []string
	for _, object := range o.built.objects {
		if slices.Contains([]string{"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"}, object.kind) {
			for _, document := range manifest.FromBytes("", object.text).Nodes() {
				names = append(names, nameOf(document))
			}
		}
	}
	if slices.Contains(names, e.text("name")) {
		return ""
	}
	return spelling.Hint(e.text("name"), names)
}

func oneOf(values []string) string {
	var quoted []string
	for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
		quoted = append(quoted, fmt.Sprintf("%q", value))
	}
	return report.FirstFew(quoted, 3)
}

// selectors lists the build's entries that may match nothing.
func (o *origin) selectors() (patches []app.Patch) {
	for _, k := range o.built.chain {
		for _, e := range k.entries {
			if !e.selects() {
				continue
			}
			unused := o.built.unused[e]
			patch := app.Patch{Written: func() manifest.Node { return o.selectorNode(e) }, Unused: unused.message, Hint: unused.hint}
			patch.File, patch.InComponent = files.Original(o.source, k.path), k.isComponent()
			if o.env.Fetcher != nil && files.Within(o.env.Fetcher.Folder(), patch.File) && k.folder() != o.request.Folder {
				patch.Unused = "" // a remote base is not the user's to change
			}
			patches = append(patches, patch)
		}
	}
	return patches
}

// selectorNode finds an image by its name, since Flux and Argo CD merge theirs into the file's.
func (o *origin) selectorNode(e *entry) manifest.Node {
	names := func(item manifest.Node) bool {
		written, _, _ := strings.Cut(item.Text(), "=")
		name, _, _ := util.SplitImageName(written)
		return slices.Contains([]string{field(item, "name").Text(), written, name}, e.text("name"))
	}
	node := o.nodeOf(e)
	if !e.isImage() || names(node) {
		return node
	}
	for _, place := range o.written(e.owner) {
		items := field(place, e.key).Items()
		if i := slices.IndexFunc(items, names); i >= 0 {
			return items[i]
		}
	}
	return node
}
