package kustomize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/system/bug"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// builder runs kustomize until a build succeeds, and leaves out one failing entry after each run that does not.
type builder struct {
	request Request
	source  files.Source

	// top is the request's own kustomization, if it brings one.
	top *kustomization
	// loaded holds each folder's kustomization, or nil.
	loaded map[string]*kustomization
	// isData marks the files that only generators name.
	isData    map[string]bool
	bytesRead int
	problems  []problem
	mentioned []string
	// isResource marks those that only lists of resources name.
	isResource map[string]bool
	// marks is nil unless the run marks each object with its file.
	marks *marks
	// hasLocalConfig is set once a file was read that may have objects which kustomize does not print.
	hasLocalConfig bool
	// resources are those of the last run that succeeded.
	resources resmap.ResMap

	rendersCharts, fetches bool
	standIns               map[string]standIn
	wanted                 []*entry
	// needsFetch is set once an entry is left out only because nothing may be fetched.
	needsFetch bool
}

// built is the outcome of a build. It is cached, so it holds no position.
type built struct {
	objects []object
	// chain is the kustomizations, in the order in which they act.
	chain    []*kustomization
	problems []problem
	// mentioned are the real paths in the problems' messages, which each workspace shows in its own way.
	mentioned  []string
	secrets    *report.Secrets
	unused     map[*entry]unusedEntry
	needsFetch bool
	// wanted are the entries that need a stand-in. If there are any, nothing was built.
	wanted []*entry
}

type object struct {
	text []byte
	kind string
	// origin is the file that it began in, if that is known.
	origin string
	// uncertain is set if an entry that was left out might have changed it.
	uncertain bool
}

// problem is an entry that was left out or, with no entry, what ended the build.
type problem struct {
	entry *entry
	// file and line are set if the cause is in the text of a file.
	file                string
	line                int
	rule, message, hint string
	// invalid is the part of that file, a kustomization, that kustomize cannot read.
	invalid *entry
	// missing is set if the deployer would not have this problem.
	missing bool
	// repeated is set if an earlier problem says the same.
	repeated bool
	// missingFile is the file that the entry names, and that does not exist.
	missingFile string
}

// Past these, a build that keeps failing is given up, and the failure gets no position.
const (
	maxProblems   = 200
	maxTrialBytes = 64 << 20
)

func (b *builder) build(ctx context.Context) (*built, error) {
	folder := b.request.Folder
	if b.request.Top != nil {
		b.top = b.register(parseKustomization(b.request.TopPath, b.request.Top))
	}
	if chain := b.chain(folder); len(b.wanted) > 0 {
		return &built{chain: chain, wanted: b.wanted}, nil
	}
	b.leaveOutPatchesWithoutTarget(ctx)
	for {
		objects, err := b.runWithOrigins(ctx, folder)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if crash, ok := errors.AsType[*bug.Error](err); ok {
			return nil, crash
		}
		if err == nil || !b.leaveOutCause(ctx, err) {
			b.markUncertain(objects)
			out := &built{objects: objects, chain: b.chain(folder), problems: b.problems, mentioned: b.mentioned, secrets: b.strayLines(), needsFetch: b.needsFetch}
			// With no objects at all, the files are yet to be filled in, as flux bootstrap does.
			if len(b.problems) == 0 && len(objects) > 0 {
				out.unused = b.findUnused(ctx, objects)
			}
			return out, ctx.Err()
		}
	}
}

// mention returns a path that begins a problem's message.
func (b *builder) mention(path string) string {
	if !slices.Contains(b.mentioned, path) {
		b.mentioned = append(b.mentioned, path)
	}
	return path
}

// runWithOrigins is run, and learns each object's file. After any error it runs again
// without marks, since they may have caused the error or would show in it.
func (b *builder) runWithOrigins(ctx context.Context, folder string) ([]object, error) {
	b.marks = new(marks)
	objects, err := b.run(ctx, folder)
	if b.marks = nil; err != nil {
		return b.run(ctx, folder)
	}
	return objects, nil
}

// load returns a folder's kustomization, or nil.
func (b *builder) load(folder string) *kustomization {
	if k, known := b.loaded[folder]; known {
		return k
	}
	b.loaded[folder] = nil
	if k := readKustomization(b.source, folder); k != nil {
		return b.register(k)
	}
	return nil
}

func (b *builder) register(k *kustomization) *kustomization {
	b.loaded[k.folder()] = k
	for _, e := range k.entries {
		if err := b.checkEntry(e); err != nil {
			b.leaveOut(e, err)
		}
	}
	return k
}

// included returns the kustomization of the folder that an entry names, or nil.
func (b *builder) included(e *entry) *kustomization {
	if paths := e.paths(); len(paths) == 1 && slices.Contains(folderKeys, e.key) {
		if folder, err := b.source.Resolve(e.resolve(paths[0])); err == nil && files.IsFolder(b.source, folder) {
			return b.load(folder)
		}
	}
	return nil
}

// chain returns the kustomizations that a folder's build uses, in the order in which they act.
func (b *builder) chain(folder string) (chain []*kustomization) {
	seen := map[*kustomization]bool{nil: true}
	var visit func(k *kustomization)
	visit = func(k *kustomization) {
		if !seen[k] {
			seen[k] = true
			for _, e := range k.entries {
				visit(b.included(e))
			}
			chain = append(chain, k)
		}
	}
	visit(b.load(folder))
	return chain
}

// schemas guards kustomize's OpenAPI data, which is global. Builds share it,
// except for those that bring their own.
var schemas sync.RWMutex

var setUp = sync.OnceFunc(func() {
	openapi.Schema() // before parallel builds would race to load it
	// A JSON patch that copies a value into itself doubles it each time. The API server sets the same limit.
	atomic.CompareAndSwapInt64(&jsonpatch.AccumulatedCopySizeLimit, 0, manifest.MaxRequestBytes)
})

// run is one run of kustomize.
func (b *builder) run(ctx context.Context, folder string) (_ []object, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			crash := bug.FromPanic(cause)
			if err = crash; !crash.InCrdkit() {
				err = fmt.Errorf("kustomize crashed: %v", cause)
			}
		}
	}()
	setUp()
	if slices.ContainsFunc(b.chain(folder), func(k *kustomization) bool { return k.fields["openapi"] != nil }) {
		schemas.Lock()
		defer schemas.Unlock()
		openapi.ResetOpenAPI()
		if b.request.AsFlux {
			openapi.Schema() // Flux adds a kustomization's schemas to the built-in ones
		}
		defer openapi.Schema()
		defer openapi.ResetOpenAPI()
	} else {
		schemas.RLock()
		defer schemas.RUnlock()
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified // as the kustomize command has it
	if b.request.Unrestricted {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	if b.request.AsFlux {
		options = &krusty.Options{LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig()}
	}
	view := &filesystem{FileSystem: filesys.MakeFsInMemory(), ctx: ctx, builder: b}
	resources, err := krusty.MakeKustomizer(options).Run(view, folder)
	if err = cmp.Or(view.refusal, err); err != nil {
		return nil, err
	}
	b.resources = resources
	return b.collect(resources)
}

func (b *builder) collect(resources resmap.ResMap) (objects []object, err error) {
	for _, resource := range resources.Resources() {
		o := object{kind: resource.GetKind()}
		if o.origin, err = b.marks.take(resource); err != nil {
			return nil, err
		}
		if o.text, err = resource.AsYAML(); err != nil {
			return nil, err
		}
		if err = b.marks.checkRemoved(resource, o.text); err != nil {
			return nil, err
		}
		objects = append(objects, o)
	}
	return objects, nil
}
