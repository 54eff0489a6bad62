package argocd

import (
	"context"
	"io/fs"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// reference is a file or pattern that the options name.
type reference struct {
	repo       *repository
	path, what string
	field      manifest.Node
}

// locate follows the repo-server's ResolveValueFilePathOrUrl.
func (r *release) locate(ctx context.Context, written string, field manifest.Node) (ref reference, err error) {
	refSource, name := r.source.referenced(written)
	ref = reference{what: "file " + name, field: field}
	var folder string
	address, malformed := url.Parse(name)
	switch {
	case refSource != nil && refSource.Chart != "":
		return ref, refuse(refSource.field("ref"), "", "Argo CD does not allow a ref on a source with a chart")
	case refSource != nil:
		ref.what = "file " + name[1:]
		ref.repo, err = refSource.open(ctx, r.env)
	case malformed == nil && (address.Scheme == "http" || address.Scheme == "https"):
		ref.path, err = fetch(ctx, r.env, remote.Source{Kind: remote.File, URL: name}, field)
		ref.repo, ref.what = newRepository(r.env, ref.path), "remote file"
		return ref, err
	case malformed == nil && address.Scheme != "":
		return ref, unavailable("", "one of its files has the scheme %s, which needs a plugin of Helm", address.Scheme)
	case strings.HasPrefix(written, "$") && !strings.Contains(written, "ARGOCD_") && !strings.HasPrefix(written, "${") && !r.options.IgnoreMissingValueFiles:
		first, _, _ := strings.Cut(written[1:], "/")
		if ref.repo, _, _ = r.home(); ref.repo == nil || !files.Exists(ref.repo.files, filepath.Join(ref.repo.top, name)) {
			return ref, refuse(field, "add ref: "+first+" to the source that has the file", "no source has the ref %q", first)
		}
	default:
		ref.repo, folder, err = r.home()
	}
	if err != nil {
		return ref, err
	}
	if strings.HasPrefix(name, "/") || folder == "" {
		folder = ref.repo.top
	}
	if ref.path = filepath.Join(folder, name); ref.repo.leadsOut(r.env, ref.path) {
		return ref, refuse(field, "", "%s leads out of the repository", ref.what)
	}
	return ref, nil
}

func (ref reference) require(env *app.Env) error {
	if files.IsFolder(ref.repo.files, ref.path) {
		return refuse(ref.field, "", "%s is a folder", ref.what)
	}
	return ref.repo.require(env, ref.path, ref.what, ref.field)
}

const globCharacters = "*?["

func (r *repository) isPattern(name string) bool {
	return strings.ContainsAny(slashPath(r.top, name), globCharacters)
}

// glob returns the files that a path or pattern names. As in doublestar, a folder's own come before its subfolders'.
func (r *repository) glob(pattern string) (matches []string) {
	if !r.isPattern(pattern) {
		return slices.DeleteFunc([]string{pattern}, func(name string) bool { return !files.Exists(r.files, name) })
	}
	pattern = slashPath(r.top, pattern)
	base, _ := doublestar.SplitPattern(pattern)
	files.Walk(r.files, filepath.Join(r.top, base), func(name string, entry fs.DirEntry) bool {
		if ok, _ := doublestar.Match(pattern, slashPath(r.top, name)); ok && !entry.IsDir() {
			matches = append(matches, name)
		}
		return entry.Name() != ".git"
	})
	slices.SortStableFunc(matches, func(a, b string) int {
		return slices.Compare(strings.Split(filepath.Dir(a), string(filepath.Separator)), strings.Split(filepath.Dir(b), string(filepath.Separator)))
	})
	return matches
}

// addValueFiles reads each file once. One that is named keeps its own order, even if an earlier pattern matches it.
func (r *release) addValueFiles(ctx context.Context) (pinned app.Result, _ error) {
	var located, wanted []reference
	for i, name := range r.options.ValueFiles {
		if ref, err := r.locate(ctx, name, r.field("valueFiles").Item(i)); err == nil {
			located = append(located, ref)
		} else if err := r.recordStop(err); err != nil {
			return pinned, err
		}
	}
	has := func(refs []reference, name string) bool {
		return slices.ContainsFunc(refs, func(ref reference) bool { return ref.path == name })
	}
	for _, ref := range located {
		if ref.repo.pinned != "" {
			pinned = ref.repo.pinnedResult()
		}
		matches := ref.repo.glob(ref.path)
		if len(matches) == 0 && !r.options.IgnoreMissingValueFiles {
			wanted = append(wanted, ref) // reading it says what is wrong
		}
		for _, name := range matches {
			if !has(wanted, name) && (name == ref.path || !has(located, name)) {
				wanted = append(wanted, reference{ref.repo, name, ref.what, ref.field})
			}
		}
	}
	for _, ref := range wanted {
		if err := r.recordStop(r.addValueFile(ref)); err != nil {
			return pinned, err
		}
	}
	return pinned, nil
}

func (r *release) addValueFile(ref reference) error {
	if err := ref.require(r.env); err != nil {
		return err
	}
	if result, ok := r.AddValuesFile(r.env, ref.repo.files, ref.path, ref.field); !ok {
		return stop{result}
	}
	return nil
}
