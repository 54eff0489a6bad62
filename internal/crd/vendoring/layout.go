package vendoring

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/crd/vendoring/crdsource"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// maxVerbatimBytes is the size past which a file is stored as compact JSON.
const maxVerbatimBytes = 1 << 20

// tree is the content of vendored files, by path from the project's folder.
type tree map[string][]byte

// layOut gives each CRD of some upstream files a file of its own. One that is in built takes that form.
func layOut(files []crdsource.File, groups []string, built map[string]map[string]any) (tree, error) {
	laid, origins := tree{}, map[string]string{}
	for _, file := range files {
		// Other files beside CRDs may be templates, or anything else.
		if !bytes.Contains(bytes.ReplaceAll(file.Content, []byte{0}, nil), []byte(manifest.CRDKind.Kind)) {
			continue
		}
		objects, err := objectsOf(file.Name, file.Content)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			if object.Kind != manifest.CRDKind.Kind || object.Skip != "" || object.IsCRDPatch() {
				continue
			}
			crd, err := crdfile.Decode(object)
			if err != nil {
				return nil, err
			}
			if len(groups) > 0 && !slices.Contains(groups, crd.Spec.Group) {
				continue
			}
			path := pathOf(crd.Spec.Group, crd.Spec.Names.Plural)
			if !config.VendoredPath().MatchString(path) {
				return nil, fmt.Errorf("%s:%d: the group %q and the plural %q are not those of a valid CRD", file.Name, object.Line, crd.Spec.Group, crd.Spec.Names.Plural)
			}
			content, value := file.Content, object.Content
			isPatched := built[path] != nil && !reflect.DeepEqual(built[path], value)
			if isPatched {
				value = built[path]
			}
			if isPatched || len(objects) > 1 || len(content) > maxVerbatimBytes {
				if content, err = compact(value); err != nil {
					return nil, err
				}
			}
			if earlier, ok := laid[path]; ok && built[path] == nil && !bytes.Equal(earlier, content) {
				return nil, fmt.Errorf("both %s and %s define %s: pick one with --path", origins[path], file.Name, crd.Name)
			}
			laid[path], origins[path] = content, file.Name
		}
	}
	if len(laid) == 0 {
		return nil, errors.New("it holds no CustomResourceDefinition; check --path and --group")
	}
	return laid, nil
}

func pathOf(group, plural string) string { return "schemas/" + group + "/crds/" + plural + ".yaml" }

func objectsOf(name string, content []byte) (objects []*manifest.Object, err error) {
	documents, err := manifest.FromBytes(name, content).Documents()
	for _, document := range documents {
		objects = append(objects, document.Objects()...)
	}
	return objects, err
}

func compact(content map[string]any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(content)
	return text.Bytes(), err
}

// crds reads a tree back, with its files named as they are from the working folder.
func (p *Project) crds(ctx context.Context, t tree) ([]crdfile.CRD, error) {
	var files []*manifest.File
	for _, path := range slices.Sorted(maps.Keys(t)) {
		files = append(files, manifest.FromBytes(filepath.ToSlash(p.config.Path(path)), t[path]))
	}
	return crdfile.ReadFiles(ctx, files)
}
