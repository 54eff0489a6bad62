package kustomize

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/crdkit/crdkit/internal/system/bug"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Build is one run of kustomize.
type Build struct {
	// Failure says why there is no output.
	Failure *Failure

	folder  string
	sources *sources
	// anchor is the listed file whose place in the order the output takes.
	anchor *manifest.File
	// flux is nil unless it is built as Flux would.
	flux *fluxKustomization

	output  *manifest.File
	objects []built
	// read holds the real paths of the files that went into it.
	read map[string]bool
	// keepsOrigins is set if the user asked for the annotations that we use.
	keepsOrigins bool
	// unset are the variables that it uses and that have no value.
	unset map[string]bool
}

// built is one object of the output.
type built struct {
	line int
	text []byte
	// origin is the real path of the file that it began in, if any.
	origin string
}

// schemas guards kustomize's OpenAPI data, which is global. Builds share it,
// except for those that bring their own.
var schemas sync.RWMutex

// loadSchemas fills that data before parallel builds would race to.
func loadSchemas() {
	schemas.Lock()
	defer schemas.Unlock()
	openapi.Schema()
}

func (b *Build) run() {
	b.read, b.unset = map[string]bool{}, map[string]bool{}
	files := newGuardedFiles(b)
	resources, err := b.kustomize(files)
	if err == nil {
		err = b.collect(resources)
	}
	if err = cmp.Or(files.refusal, err); err != nil {
		b.Failure = b.newFailure(err)
	}
	b.render()
}

func (b *Build) kustomize(files *guardedFiles) (_ resmap.ResMap, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if bug.FromPanic(cause).InCrdkit() {
				panic(cause) // not the kustomization's fault
			}
			err = fmt.Errorf("kustomize crashed: %v", cause)
		}
	}()
	if slices.ContainsFunc(b.chain(), func(k *source) bool { return value(k.top(), "openapi") != nil }) {
		schemas.Lock()
		defer schemas.Unlock()
		openapi.ResetOpenAPI()
		defer openapi.Schema()
		defer openapi.ResetOpenAPI()
	} else {
		schemas.RLock()
		defer schemas.RUnlock()
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified // as the kustomize command has it
	if b.flux != nil {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	return krusty.MakeKustomizer(options).Run(files, b.folder)
}

func (b *Build) collect(resources resmap.ResMap) error {
	for _, resource := range resources.Resources() {
		var object built
		if origin, _ := resource.GetOrigin(); origin != nil && origin.Path != "" { // only positions depend on it
			object.origin = filepath.Join(b.folder, origin.Path)
		}
		if !b.keepsOrigins {
			if err := resource.SetOrigin(nil); err != nil {
				return err
			}
		}
		var err error
		if object.text, err = resource.AsYAML(); err != nil {
			return err
		}
		b.objects = append(b.objects, object)
	}
	return nil
}

// render joins the objects into the output.
func (b *Build) render() {
	var text bytes.Buffer
	line := 1
	for i := range b.objects {
		object := &b.objects[i]
		text.WriteString("---\n")
		text.Write(object.text)
		object.line, line = line+1, line+1+bytes.Count(object.text, []byte("\n"))
	}
	b.output = manifest.FromBytes(b.Name(), text.Bytes())
	b.output.Relative = path.Join(path.Dir(b.anchor.Relative), b.fromAnchor(b.namePath()))
	if b.flux != nil {
		b.output.Relative += "#" + b.flux.id() // several may build one folder
	}
	if b.Failure != nil {
		b.output.Skip = b.Failure.Message
	} else if len(b.objects) == 0 {
		b.output.Skip = "it builds nothing"
	}
}

// Name is the kustomization's path, or that of the Flux Kustomization of a folder that has none.
func (b *Build) Name() string { return b.display(b.namePath()) }

func (b *Build) namePath() string {
	if k := b.sources.kustomization(b.folder); k != nil {
		return k.path
	}
	return b.flux.path
}

// display gives a real path as the user would reach it.
func (b *Build) display(real string) string {
	return path.Join(path.Dir(b.anchor.Path), b.fromAnchor(real))
}

func (b *Build) fromAnchor(real string) string {
	relative, _ := filepath.Rel(realPath(filepath.Dir(b.anchor.Path)), real) // both are absolute
	return filepath.ToSlash(relative)
}

// chain is the build's kustomizations, in the order in which they act.
func (b *Build) chain() (chain []*source) {
	seen := map[string]bool{}
	var visit func(folder string)
	visit = func(folder string) {
		if seen[folder] {
			return
		}
		seen[folder] = true
		for _, included := range b.sources.includes(folder) {
			visit(included)
		}
		if k := b.sources.kustomization(folder); k != nil {
			chain = append(chain, k)
		}
	}
	if b.flux != nil {
		for _, resource := range b.flux.resources {
			visit(filepath.Join(b.folder, resource))
		}
	}
	visit(b.folder)
	if b.flux != nil {
		for _, component := range b.flux.Spec.Components {
			visit(realPath(filepath.Join(b.folder, component)))
		}
	}
	return chain
}
