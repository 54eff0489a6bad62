package kustomize

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/pkg/util"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// Kustomize does not say what a patch or an image entry matched. Most of them plainly show in the
// output. For the others it is run again with a probe before each, which selects what the entry does.

// maxProbeRuns bounds the runs for one folder. What is still in doubt after them is not reported.
const maxProbeRuns = 10

// unusedEntry says what an entry failed to match.
type unusedEntry struct{ message, hint string }

func (e *entry) isImage() bool { return e.key == "images" || e.key == "imageTags" }

// target returns a patch's, or nil. A patch with none fails the build if its object is not there.
func (e *entry) target() *types.Selector {
	var patch types.Patch
	if text, err := json.Marshal(e.value); !e.isPatch() || err != nil || json.Unmarshal(text, &patch) != nil {
		return nil
	}
	return patch.Target
}

// selects reports whether the entry may match nothing without an error.
func (e *entry) selects() bool {
	fields, _ := e.value.(map[string]any)
	return e.isImage() || e.isPatch() && fields["target"] != nil
}

func (k *kustomization) isComponent() bool { return k.fields["kind"] == types.ComponentKind }

// findUnused returns the entries that match nothing in a complete build, which gave objects.
func (b *builder) findUnused(ctx context.Context, objects []object) map[*entry]unusedEntry {
	chain, output := b.chain(b.request.Folder), b.resources
	var folders []string
	suspects := map[string][]*entry{}
	for i, k := range chain {
		if !slices.ContainsFunc(k.entries, (*entry).selects) {
			continue
		}
		reached := b.filesReachedBy(k)
		images := imagesIn(slices.DeleteFunc(slices.Clone(objects), func(o object) bool { return !reached[o.origin] }))
		for _, e := range k.entries {
			if !e.selects() || b.isUndecidable(e) || e.isImage() && e.showsIn(images) || e.isPatch() && e.stillSelects(output, objects, reached, chain[i:]) {
				continue
			}
			folder := k.folder()
			if k.isComponent() {
				folder = b.request.Folder
			}
			if suspects[folder] == nil {
				folders = append(folders, folder)
			}
			suspects[folder] = append(suspects[folder], e)
		}
	}
	unused := map[*entry]unusedEntry{}
	for _, folder := range folders {
		left, objects := b.probe(ctx, folder, suspects[folder])
		for _, e := range left {
			if found, ok := b.describeUnused(e, objects); ok {
				unused[e] = found
			}
		}
	}
	return unused
}

// isUndecidable picks an entry that another tool has yet to fill in, or whose probe may be on an object that is never printed.
func (b *builder) isUndecidable(e *entry) bool {
	written := e.text("name")
	if target := e.target(); target != nil {
		written = target.String()
	}
	return strings.Contains(written, "${") || strings.Contains(written, "{{") || e.isImage() && b.hasLocalConfig
}

var imageField = lazyregexp.New(`(?m)^[ -]*image: ["']?([^\s"']+)`)

func imagesIn(objects []object) (images []string) {
	for _, o := range objects {
		if o.kind != "CustomResourceDefinition" && bytes.Contains(o.text, []byte("image: ")) {
			for _, match := range imageField().FindAllSubmatch(o.text, -1) {
				images = append(images, string(match[1]))
			}
		}
	}
	return images
}

// showsIn reports whether one of the images is what the entry would make.
func (e *entry) showsIn(images []string) bool {
	return slices.ContainsFunc(images, func(image string) bool {
		name, tag, digest := util.SplitImageName(image)
		return name == cmp.Or(e.text("newName"), e.text("name")) && tag == cmp.Or(e.text("newTag"), tag) && digest == cmp.Or(e.text("digest"), digest)
	})
}

// stillSelects reports whether a patch's target selects an object of the output, by fields that no later step sets.
func (e *entry) stillSelects(output resmap.ResMap, objects []object, reached map[string]bool, later []*kustomization) bool {
	target := e.target()
	for _, k := range later {
		sets := func(keys ...string) bool {
			return slices.ContainsFunc(keys, func(key string) bool { return k.fields[key] != nil })
		}
		if k == e.owner && e.key == "patchesJson6902" { // these come after its own
			continue
		}
		prefix, _ := k.fields["namePrefix"].(string)
		suffix, _ := k.fields["nameSuffix"].(string)
		if prefix != "" && strings.Contains(target.Name, prefix) || suffix != "" && strings.Contains(target.Name, suffix) ||
			target.Namespace != "" && sets("namespace") || target.LabelSelector != "" && sets("labels", "commonLabels") ||
			target.AnnotationSelector != "" && sets("commonAnnotations") {
			return false
		}
	}
	selected, _ := output.Select(*target) // the build would have failed
	all := output.Resources()
	for _, resource := range selected {
		if reached[objects[slices.Index(all, resource)].origin] {
			return true
		}
	}
	return false
}

const probeName = "crdkit-probe-"

var probeNumber = lazyregexp.New(probeName + `(\d+)`)

// probe returns the suspects that match nothing in a folder's build, and the objects that they were tried on.
// The first run marks what would be deleted, and the second all else that is matched. A mark can be lost
// with its object, so in later runs a patch that matches fails the build.
func (b *builder) probe(ctx context.Context, folder string, suspects []*entry) (unmatched []*entry, _ []object) {
	chain := b.chain(folder)
	defer func() {
		for _, k := range chain {
			for _, e := range k.entries {
				e.hidden, e.probe = false, nil
			}
		}
	}()
	hideLaterSteps(chain, suspects)
	left := maps.Collect(slices.All(suspects))
	for run := range maxProbeRuns {
		isFinal, isNeeded := run > 0, false
		for i, e := range suspects {
			if e.probe, e.hidden = nil, false; left[i] != nil && (run > 0 || b.deletesObject(e)) {
				e.probe, e.hidden = e.probeFor(i, run <= 1), run == 0
				isFinal, isNeeded = isFinal && (e.isImage() || run > 1), true
			}
		}
		if !isNeeded {
			continue
		}
		objects, err := b.run(ctx, folder)
		before := len(left)
		forget := func(text []byte) {
			for _, match := range probeNumber().FindAllSubmatch(text, -1) {
				number, _ := strconv.Atoi(string(match[1])) // one that is out of range is no probe's
				delete(left, number)
			}
		}
		if err != nil {
			forget([]byte(err.Error()))
		}
		for _, o := range objects {
			forget(o.text)
		}
		switch {
		case len(left) < before || !isFinal:
		case err != nil:
			return nil, nil
		default:
			return slices.DeleteFunc(slices.Clone(suspects), func(e *entry) bool { return e.probe == nil }), objects
		}
	}
	return nil, nil
}

// hideLaterSteps hides what the top kustomization does after the last suspect, and all vars, which a base may be unable to resolve alone.
func hideLaterSteps(chain []*kustomization, suspects []*entry) {
	for _, k := range chain {
		for _, e := range k.entries {
			e.hidden = e.key == "vars"
		}
	}
	for _, e := range slices.Backward(chain[len(chain)-1].entries) {
		if slices.Contains(suspects, e) || slices.Index(stepKeys, e.key) <= slices.Index(stepKeys, "components") {
			break
		}
		e.hidden = true
	}
}

func (e *entry) probeFor(number int, marks bool) map[string]any {
	name := probeName + strconv.Itoa(number)
	if e.isImage() {
		return map[string]any{"name": e.text("name"), "newName": name}
	}
	operation := "remove"
	if marks {
		operation = "add"
	}
	fields, _ := e.value.(map[string]any)
	return map[string]any{"target": fields["target"], "patch": fmt.Sprintf(`[{"op": %q, "path": "/%s", "value": true}]`, operation, name)}
}

func (b *builder) deletesObject(e *entry) bool {
	documents := b.documentsOf(e)
	return e.isPatch() && len(documents) == 1 && documents[0].Get("$patch").Text() == "delete"
}
