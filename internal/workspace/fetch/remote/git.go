package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/workspace/fetch/git"
)

var (
	fullCommit  = lazyregexp.New(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	shortCommit = lazyregexp.New(`^[0-9a-f]{7,}$`)
	// plainRef has nothing that git would take for a pattern or a refspec.
	plainRef = lazyregexp.New(`^(HEAD|refs/[^\x00-\x20~^:?*\[\\]+)$`)
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
)

// refsKey is a question for ls-remote. With no ref, it is for all branches and tags.
type refsKey struct{ address, ref string }

func (c *Cache) fromGit(ctx context.Context, source Source) (found, error) {
	address, err := gitAddress(source.URL)
	if err != nil {
		return found{}, err
	}
	ref, commit, err := c.resolveRef(ctx, address, source)
	if err != nil {
		return found{}, err
	}
	f := found{Name: shown(address) + "@" + shortName(ref)}
	switch {
	case commit == "":
		f.pinned = true
		f.Path, err = c.downloadCommit(ctx, address, ref)
		return f, err
	case source.Ref == "":
		f.pinned = isExact(source.Version)
	default:
		f.pinned = strings.HasPrefix(ref, tagPrefix) && namesRelease().MatchString(ref)
	}
	if f.Path = commitPath(commit); !c.store.has(f.Path) {
		// A branch may have moved since it was listed.
		f.Path, err = c.downloadCommit(ctx, address, ref)
	}
	return f, err
}

func shortName(ref string) string {
	return strings.TrimPrefix(strings.TrimPrefix(ref, branchPrefix), tagPrefix)
}

// resolveRef returns a full ref and its commit or, if the source names a commit, only that name.
func (c *Cache) resolveRef(ctx context.Context, address string, source Source) (ref, commit string, err error) {
	if ref = source.Ref; ref == "" && source.Version == "" {
		ref = "HEAD"
	}
	if fullCommit().MatchString(strings.ToLower(ref)) {
		return strings.ToLower(ref), "", nil
	}
	key := refsKey{address: address}
	if plainRef().MatchString(ref) && shortName(ref) == ref {
		key.ref = ref
	}
	refs, err := c.listRefs(ctx, key)
	if err != nil {
		return "", "", err
	}
	var names, tags []string
	for name := range refs {
		if names = append(names, shortName(name)); strings.HasPrefix(name, tagPrefix) {
			tags = append(tags, shortName(name))
		}
	}
	if slices.Sort(tags); ref == "" {
		tag, err := chooseVersion(shown(address), tags, source.Version)
		return tagPrefix + tag, refs[tagPrefix+tag], err
	}
	// This is git's own order.
	for _, prefix := range []string{"", "refs/", tagPrefix, branchPrefix} {
		if commit := refs[prefix+ref]; commit != "" {
			return prefix + ref, commit, nil
		}
	}
	if shortCommit().MatchString(ref) {
		return ref, "", nil
	}
	hint := didYouMean(shortName(ref), names)
	if isExact(shortName(ref)) {
		hint = cmp.Or(newest(tags), hint)
	}
	what := "branch or tag"
	if strings.HasPrefix(ref, branchPrefix) {
		what = "branch"
	} else if strings.HasPrefix(ref, tagPrefix) {
		what = "tag"
	}
	return "", "", notFound("%s has no %s %q%s", shown(address), what, shortName(ref), hint)
}

func (c *Cache) listRefs(ctx context.Context, key refsKey) (map[string]string, error) {
	return c.refs.get(ctx, key, func() (refs map[string]string, err error) {
		args := []string{"--heads", "--tags", "origin"}
		if key.ref != "" {
			args = []string{"origin", key.ref}
		}
		err = c.withGit(ctx, key.address, func(ctx context.Context, scratch git.Scratch) error {
			refs, err = scratch.Refs(ctx, args...)
			return err
		})
		for name, commit := range refs {
			if !plainRef().MatchString(name) || !fullCommit().MatchString(commit) {
				delete(refs, name)
			}
		}
		return refs, err
	})
}

func (c *Cache) withGit(ctx context.Context, address string, use func(context.Context, git.Scratch) error) error {
	return c.network.use(ctx, func(ctx context.Context, _ func(done, total int64)) error {
		return git.WithScratch(ctx, address, func(scratch git.Scratch) error { return use(ctx, scratch) })
	})
}

// downloadCommit takes a full ref, or a commit that may be shortened. It returns a path in the store.
func (c *Cache) downloadCommit(ctx context.Context, address, ref string) (string, error) {
	return c.commits.get(ctx, refsKey{address, ref}, func() (path string, err error) {
		err = c.withGit(ctx, address, func(ctx context.Context, scratch git.Scratch) error {
			commit, err := fetchCommit(ctx, scratch, ref)
			if err != nil {
				return err
			}
			if path = commitPath(commit); c.store.has(path) {
				return nil
			}
			return c.store.addFolder(path, func(folder string) error { return scratch.Export(ctx, commit, folder) })
		})
		if errors.Is(err, ErrNotFound) {
			return "", notFound("%s has no commit %s", shown(address), ref)
		}
		return path, err
	})
}

func fetchCommit(ctx context.Context, scratch git.Scratch, ref string) (string, error) {
	isRef := plainRef().MatchString(ref)
	if isRef || fullCommit().MatchString(ref) {
		if err := scratch.Fetch(ctx, ref); err == nil {
			return commitOf(ctx, scratch, "FETCH_HEAD")
		} else if isRef {
			return "", err
		}
	}
	// No server gives a commit by a short name, and some give none by name. Only the history can tell.
	if _, err := scratch.Run(ctx, "", "fetch", "--quiet", "--no-recurse-submodules", "origin", "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"); err != nil {
		return "", err
	}
	commit, err := commitOf(ctx, scratch, ref)
	if err != nil && ctx.Err() == nil {
		return "", ErrNotFound
	}
	return commit, err
}

func commitOf(ctx context.Context, scratch git.Scratch, name string) (string, error) {
	answer, err := scratch.Run(ctx, "", "rev-parse", "--verify", name+"^{commit}")
	commit := strings.TrimSpace(string(answer))
	if err == nil && !fullCommit().MatchString(commit) {
		err = fmt.Errorf("git gives %q as the commit of %s", commit, name)
	}
	return commit, err
}
