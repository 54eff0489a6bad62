package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"hash"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Settings are the user's choices that shape what is rendered.
type Settings struct {
	// Variables override a Flux Kustomization's own.
	Variables map[string]string
	// LenientVariables is for a Flux that replaces a variable with no value by nothing.
	LenientVariables bool
	// Repositories are URLs that mean this repository. The default is its git remotes.
	Repositories []string
	// Namespace is that of a chart that no app uses. The default is "default".
	Namespace string
	// ValuesFiles replace the own sets of values of the charts that were named.
	ValuesFiles []string
	// AsHelmTemplate gives a chart that was named one set of values, and leaves out the loose files in its folder.
	AsHelmTemplate bool
	// KubernetesVersion is the cluster's, such as v1.37.2. The default is Helm's.
	KubernetesVersion string
	// Discover lists the cluster's APIs, as group/version and group/version/Kind. The default is Helm's list.
	Discover func(context.Context) ([]string, error)
	// Fetcher is nil unless remote sources may be used.
	Fetcher remote.Fetcher
	// NoCharts leaves charts unrendered, as kubectl does.
	NoCharts bool
}

// DefaultNamespace is Namespace, or its default.
func (s Settings) DefaultNamespace() string { return cmp.Or(s.Namespace, "default") }

// Workspace is what a renderer may ask about the input. Paths are real paths. It is safe for concurrent use.
type Workspace interface {
	// Display returns a path as the user would write it.
	Display(path string) string
	// Nodes returns a file's YAML documents, with their positions.
	Nodes(path string) []manifest.Node
	// Excluded reports whether the user left a file or folder out.
	Excluded(path string) bool
	// Anchor returns the file that an object was written in.
	Anchor(object *manifest.Object) string
	// Root returns the top folder of the repository that holds a file.
	Root(path string) string
	// URLs returns the addresses that mean the repository at root. It is empty if none is known.
	URLs(ctx context.Context, root string) []string
	// Find looks for an object that an app's declaration refers to.
	Find(ctx context.Context, from *App, kind schema.GroupKind, match Match) Found
	// CustomAPIs lists, sorted, what the CRDs that are known so far add to discovery.
	CustomAPIs(ctx context.Context, from *App) []string
	// Mount makes Display and Root know a fetched copy.
	Mount(remote.Copy)
	// Named reports whether a file or folder was itself an argument.
	Named(path string) bool
	// IsPrevious is true for the earlier side of a comparison.
	IsPrevious() bool
	// Once returns the result of the first call with the same key.
	Once(key any, work func() any) any
}

// Match picks objects by namespace and name. An empty namespace, here or in an object, matches any.
type Match struct {
	Namespace, Name string
	// ListedIn, if set, is a list in the object's spec. Name is then that of one of its items, in which a {part} stands for any text.
	ListedIn string
}

// Found is the answer to a lookup.
type Found struct {
	// Object is nil if there is none. It is shared, and must not be changed.
	*manifest.Object
	// InCluster is set if it lands in the app's own cluster. Otherwise it is the nearest one in the files.
	InCluster bool
	// Ambiguous is set if it is not in the cluster, and the files have others of its name.
	Ambiguous bool
}

// Env is what one call of a renderer works with. It notes all that the call reads.
// It is not safe for concurrent use.
type Env struct {
	Workspace
	Settings
	Files files.Source
	// App is the one that is being rendered, or nil.
	App *App
	// Charts are those that the call has read.
	Charts []Chart

	cache *Cache
	// builds is the digest of what the cached steps have read, and notes that of the noted objects and texts.
	builds, notes hash.Hash

	read    []string
	noted   []manifest.Key
	changed []func(context.Context) bool
}

// NewEnv returns an Env that has read nothing yet.
func NewEnv(w Workspace, settings Settings, source files.Source, cache *Cache, app *App) *Env {
	return &Env{Workspace: w, Settings: settings, Files: source, App: app, cache: cache, builds: sha256.New(), notes: sha256.New()}
}

// Lookup finds an object that the app's declaration refers to. If the app's cluster
// does not have it yet and gets it later, the app is rendered again.
func (e *Env) Lookup(ctx context.Context, kind schema.GroupKind, match Match) Found {
	found := e.Find(ctx, e.App, kind, match)
	e.Note(found.Object)
	if !found.InCluster {
		e.RenderAgainIf(func(ctx context.Context) bool { return e.Find(ctx, e.App, kind, match).InCluster })
	}
	return found
}

// Note adds an object, which may be nil, to what the app has read.
func (e *Env) Note(object *manifest.Object) {
	if object != nil {
		digest := object.Digest()
		e.notes.Write(digest[:])
		e.noted = append(e.noted, object.Key())
	}
}

// Noted returns the objects that the app has read, its declaration among them.
func (e *Env) Noted() []manifest.Key { return e.noted }

// NoteText adds to what the app has read, and makes no file part of it.
func (e *Env) NoteText(text []byte) {
	digest := sha256.Sum256(text)
	e.notes.Write(digest[:])
}

// RenderAgainIf has the app rendered again if a condition holds once other apps are rendered.
func (e *Env) RenderAgainIf(changed func(context.Context) bool) {
	e.changed = append(e.changed, changed)
}

// Provisional reports whether the result may yet be outdated by other apps.
func (e *Env) Provisional() bool { return len(e.changed) > 0 }

// Outdated reports whether it is.
func (e *Env) Outdated(ctx context.Context) bool {
	for _, changed := range e.changed {
		if changed(ctx) {
			return true
		}
	}
	return false
}

// Use marks files as part of the app, so that they are not also judged as they are.
func (e *Env) Use(paths ...string) { e.read = append(e.read, paths...) }

// Used returns the real paths of the files that are part of the app.
func (e *Env) Used() []string { return e.read }

// Digest changes whenever anything that was read does.
func (e *Env) Digest() [sha256.Size]byte { return sha256.Sum256(e.builds.Sum(e.NotesDigest())) }

// NotesDigest changes whenever a noted object or text does. It does not depend on where the files are.
func (e *Env) NotesDigest() []byte { return e.notes.Sum(nil) }

// Once is Workspace.Once with a type.
func Once[T any](env *Env, key any, work func() T) T {
	return env.Once(key, func() any { return work() }).(T)
}
