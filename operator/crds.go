package operator

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdkit/crdkit/internal/crd/generate"
	"github.com/crdkit/crdkit/internal/system/atomicfile"
	"github.com/crdkit/crdkit/internal/text/yamltext"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// CRDFactory makes an operator's CRDs.
type CRDFactory interface {
	// CRDs is given Options.Types. The caller may change what it returns.
	CRDs(ctx context.Context, scheme *runtime.Scheme, types ...client.Object) ([]*apiextensionsv1.CustomResourceDefinition, error)
}

// DefaultCRDFactory builds CRDs from Go types and their struct tags, which
// docs/operator-types.md lists. The versions of a kind are merged into one CRD. A type
// that a CRD cannot express is an error that names the field.
type DefaultCRDFactory struct{}

// CRDs implements CRDFactory.
func (DefaultCRDFactory) CRDs(_ context.Context, scheme *runtime.Scheme, types ...client.Object) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	objects := make([]runtime.Object, len(types))
	for i, object := range types {
		objects[i] = object
	}
	return generate.Generate(scheme, objects...)
}

// FileCRDFactory reads CRDs from YAML or JSON files, such as controller-gen's.
// Other objects in the files are left out.
type FileCRDFactory struct {
	// FS is searched whole. It is usually an embed.FS.
	FS fs.FS
}

// CRDs implements CRDFactory. It takes no notice of the types.
func (f FileCRDFactory) CRDs(context.Context, *runtime.Scheme, ...client.Object) (crds []*apiextensionsv1.CustomResourceDefinition, err error) {
	if f.FS == nil {
		return nil, errors.New("FileCRDFactory has no FS")
	}
	err = fs.WalkDir(f.FS, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))) {
			return err
		}
		text, err := fs.ReadFile(f.FS, name)
		if err != nil {
			return err
		}
		found, err := decodeCRDs(name, text)
		crds = append(crds, found...)
		return err
	})
	if err == nil && len(crds) == 0 {
		err = errors.New("the files hold no CustomResourceDefinition")
	}
	return crds, err
}

func decodeCRDs(name string, text []byte) (crds []*apiextensionsv1.CustomResourceDefinition, err error) {
	for document, err := range manifest.Documents([]*manifest.File{manifest.FromBytes(name, text)}) {
		if err != nil {
			return nil, err
		}
		for _, object := range document.Objects() {
			if object.Skip != "" || object.Kind != "" && object.Kind != manifest.CRDKind.Kind {
				continue
			}
			if err := object.Err(); err != nil {
				return nil, err
			}
			if object.APIVersion != manifest.CRDAPIVersion {
				return nil, fmt.Errorf("%s:%d: the CRD is %s, not %s", name, object.Line, object.APIVersion, manifest.CRDAPIVersion)
			}
			crd := new(apiextensionsv1.CustomResourceDefinition)
			if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Content, crd, true); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", name, object.Line, err)
			}
			crds = append(crds, crd)
		}
	}
	return crds, nil
}

// WriteCRDs writes a factory's CRDs into a folder as plain YAML, one file for
// each, named as controller-gen names them. The same CRDs give the same bytes.
func WriteCRDs(ctx context.Context, folder string, factory CRDFactory, scheme *runtime.Scheme, types ...client.Object) error {
	crds, err := factory.CRDs(ctx, scheme, types...)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	for _, crd := range crds {
		name := crd.Spec.Group + "_" + crd.Spec.Names.Plural
		if problems := validation.IsDNS1123Subdomain(crd.Spec.Names.Plural + "." + crd.Spec.Group); len(problems) > 0 {
			return fmt.Errorf("CRD %q: %s", crd.Name, problems[0])
		}
		text, err := yamltext.Marshal(struct {
			metav1.TypeMeta `json:",inline"`
			Metadata        metav1.ObjectMeta                            `json:"metadata"`
			Spec            apiextensionsv1.CustomResourceDefinitionSpec `json:"spec"`
		}{
			metav1.TypeMeta{APIVersion: manifest.CRDAPIVersion, Kind: manifest.CRDKind.Kind},
			metav1.ObjectMeta{Name: crd.Name, Labels: crd.Labels, Annotations: crd.Annotations},
			crd.Spec,
		})
		if err != nil {
			return err
		}
		if err := atomicfile.WriteContext(ctx, filepath.Join(folder, name+".yaml"), 0o644, bytes.NewReader(append([]byte("---\n"), text...))); err != nil {
			return err
		}
	}
	return nil
}
