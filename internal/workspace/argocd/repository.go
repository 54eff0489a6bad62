package argocd

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/text/spelling"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/fetch/git"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// repository is the files that a repoURL and a revision stand for.
type repository struct {
	files files.Source
	top   string
	// mayExistUpstream, when not empty, says why a file that is missing here may be there for Argo CD.
	mayExistUpstream string
	// noun is what messages call it.
	noun string
	// pinned is the tag or commit for which the user's files are used instead.
	pinned string
}

// address names a repository.
type address struct {
	url, revision, tagPrefix string
	// urlField and revisionField are where those are written.
	urlField, revisionField manifest.Node
}

var (
	commit = lazyregexp.New(`^[0-9a-f]{7,40}$`)
	// Argo CD asks the server whether a name is a tag or a branch. Here only its form can tell.
	tag           = lazyregexp.New(`^refs/tags/|(^|[/@-])v?\d+\.\d+|^v\d+$`)
	versionRange  = lazyregexp.New(`[*^~<>=|, ]|^v?\d+(\.\d+)?\.[xX]`)
	defaultBranch = lazyregexp.New(`^(HEAD|(refs/heads/)?(main|master|trunk))?$`)
)

func (a address) isPinned() bool {
	return commit().MatchString(a.revision) || tag().MatchString(a.revision) || versionRange().MatchString(a.revision)
}

// open returns a repository. existsLocally reports whether the user's files have what is asked of it.
func (a address) open(ctx context.Context, env *app.Env, existsLocally func(*repository) bool) (*repository, error) {
	here := newRepository(env, env.Root(env.App.Anchor))
	ours := env.URLs(ctx, here.top)
	switch {
	case slices.ContainsFunc(ours, func(url string) bool { return git.SameRepository(url, a.url) }):
	case strings.HasPrefix(a.url, "oci://"):
		return a.fetch(ctx, env)
	// A fork keeps its name, and has other remotes than the repository that its Applications name.
	case len(ours) == 0, git.HasVariable(a.url), len(env.Repositories) == 0 && slices.ContainsFunc(ours, a.hasNameOf):
		if existsLocally(here) {
			if len(ours) > 0 {
				here.mayExistUpstream = "which crdkit assumes is a fork of its source"
			}
			break
		}
		if env.Fetcher == nil {
			return nil, unavailable("if it is, give its URL with --repository; if not, add --fetch", "crdkit cannot tell whether its source is this repository")
		}
		fallthrough
	default:
		return a.fetch(ctx, env)
	}
	switch {
	case a.isPinned() && env.Fetcher != nil:
		return a.fetch(ctx, env)
	case a.isPinned():
		here.pinned, here.mayExistUpstream = a.revision, "but may exist at revision "+a.revision
	case !defaultBranch().MatchString(a.revision):
		here.mayExistUpstream = "but may exist at revision " + a.revision
	}
	return here, nil
}

func (a address) hasNameOf(url string) bool {
	name := func(url string) string { return strings.TrimSuffix(path.Base(strings.ToLower(url)), ".git") }
	return name(a.url) == name(url)
}

func (a address) fetch(ctx context.Context, env *app.Env) (*repository, error) {
	wanted := remote.Source{Kind: remote.Git, URL: a.url}
	if strings.HasPrefix(a.url, "oci://") {
		wanted.Kind = remote.OCI
	}
	switch isRange := versionRange().MatchString(a.revision); {
	case isRange && a.tagPrefix != "":
		return nil, unavailable("", "its revision is a range with a tagPrefix, which crdkit does not support")
	case isRange:
		wanted.Version = a.revision
	case a.revision != "HEAD":
		wanted.Ref = a.revision
	}
	field := a.urlField
	if wanted.Version+wanted.Ref != "" {
		field = a.revisionField
	}
	top, err := fetch(ctx, env, wanted, field)
	if err != nil {
		return nil, err
	}
	// A chart's layer holds one folder, which Argo CD takes for the top.
	if entries, _ := env.Files.ReadDir(top); wanted.Kind == remote.OCI && len(entries) == 1 && files.Exists(env.Files, filepath.Join(top, entries[0].Name(), manifest.ChartFile)) {
		top = filepath.Join(top, entries[0].Name())
	}
	return newRepository(env, top), nil
}

func fetch(ctx context.Context, env *app.Env, wanted remote.Source, field manifest.Node) (string, error) {
	copied, result, err := env.Fetch(ctx, wanted, field)
	if copied == "" && err == nil {
		err = stop{result}
	}
	return copied, err
}

// open returns the source's repository. Any file that the app asks of the same URL can show that it is this one.
func (s *source) open(ctx context.Context, env *app.Env) (*repository, error) {
	a := address{url: s.RepoURL, revision: s.TargetRevision, tagPrefix: s.TagPrefix, urlField: s.field("repoURL"), revisionField: s.field("targetRevision")}
	return a.open(ctx, env, func(here *repository) bool {
		return slices.ContainsFunc(s.application.sources, func(other source) bool {
			if git.SameRepository(other.RepoURL, s.RepoURL) && other.Path != "" && here.hasSourceAt(other.Path) {
				return true
			}
			return slices.ContainsFunc(other.Helm.fileNames(), func(name string) bool {
				refSource, rest := other.referenced(name)
				return refSource != nil && git.SameRepository(refSource.RepoURL, s.RepoURL) && len(here.glob(filepath.Join(here.top, rest))) > 0
			})
		})
	})
}

// hasSourceAt reports whether a path is here. Every repository has a top folder, so that must hold a chart or a kustomization.
func (r *repository) hasSourceAt(name string) bool {
	if name = filepath.Join(r.top, name); name != r.top {
		return files.Exists(r.files, name)
	}
	return kustomizationIn(r.files, name) != "" || files.Exists(r.files, filepath.Join(name, manifest.ChartFile))
}

func (r *repository) pinnedResult() app.Result {
	return app.Result{Missing: []string{fmt.Sprintf("it is pinned to %s, and your local files were used instead", r.pinned)}, Hint: "add --fetch"}
}

// leadsOut reports whether a path, or a symbolic link on its way, leaves the repository.
func (r *repository) leadsOut(env *app.Env, name string) bool {
	return !files.Within(r.top, name) || !files.Within(r.top, files.Real(env.Files, name))
}

// require stops unless the repository has a file or folder. what is its description, and field names it.
func (r *repository) require(env *app.Env, name, what string, field manifest.Node) error {
	switch {
	case r.leadsOut(env, name):
		return refuse(field, "", "%s leads out of the repository", what)
	case strings.Contains(what, "${"):
		if !files.Exists(r.files, name) {
			return unavailable("", "its %s has a variable with no value", what)
		}
	case r.inSubmodule(name):
		return unavailable("if that is a submodule, check it out", "its %s is in an empty folder", what)
	case files.Exists(r.files, name):
	case r.mayExistUpstream != "":
		return unavailable("", "its %s is not in this checkout, %s", what, r.mayExistUpstream)
	default:
		return refuse(field, r.hintFor(name), "%s is not in the %s", what, r.noun)
	}
	return nil
}

// nearest returns the last folder on a path that exists, and the name that follows it.
func (r *repository) nearest(name string) (folder, next string) {
	for folder = name; files.Within(r.top, filepath.Dir(folder)) && folder != r.top && !files.Exists(r.files, folder); {
		folder, next = filepath.Dir(folder), filepath.Base(folder)
	}
	return folder, next
}

func (r *repository) hintFor(name string) string {
	folder, next := r.nearest(name)
	entries, _ := r.files.ReadDir(folder) // without them there is no hint
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return spelling.Hint(next, names)
}

// inSubmodule reports whether a path is in an empty folder, which is how git leaves a submodule that is not checked out.
func (r *repository) inSubmodule(name string) bool {
	folder, _ := r.nearest(name)
	entries, err := r.files.ReadDir(folder)
	return err == nil && len(entries) == 0
}

type listingKey string

// list returns the paths of all files, sorted, from the top and with slashes.
func (r *repository) list(env *app.Env) []string {
	return app.Once(env, listingKey(r.top), func() (names []string) {
		files.Walk(r.files, r.top, func(name string, entry fs.DirEntry) bool {
			if !entry.IsDir() && entry.Name() != ".git" {
				names = append(names, slashPath(r.top, name))
			}
			return entry.Name() != ".git"
		})
		slices.Sort(names)
		return names
	})
}

func newRepository(env *app.Env, top string) *repository {
	c := confined{Source: env.Files, folders: []string{top}}
	if env.Fetcher != nil {
		c.folders = append(c.folders, env.Fetcher.Folder()) // for remote bases and dependencies
	}
	return &repository{files: c, top: top, noun: "repository"}
}

// confined is a Source in which nothing exists outside some folders, wherever links lead.
type confined struct {
	files.Source
	folders []string
}

func (c confined) Resolve(name string) (string, error) {
	real, err := c.Source.Resolve(name)
	if err == nil && !slices.ContainsFunc(c.folders, func(folder string) bool { return files.Within(folder, real) }) {
		return "", &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return real, err
}

func within[T any](c confined, name string, use func(string) (T, error)) (none T, _ error) {
	if _, err := c.Resolve(name); err != nil {
		return none, err
	}
	return use(name)
}

func (c confined) Open(name string) (io.ReadCloser, error) { return within(c, name, c.Source.Open) }
func (c confined) Stat(name string) (fs.FileInfo, error)   { return within(c, name, c.Source.Stat) }
func (c confined) ReadDir(name string) ([]fs.DirEntry, error) {
	return within(c, name, c.Source.ReadDir)
}
