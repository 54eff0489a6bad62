package remote

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

var sha256Digest = lazyregexp.New(`^[0-9a-f]{64}$`)

func (c *Cache) chart(ctx context.Context, source Source) (found, error) {
	if strings.HasPrefix(source.URL, "oci://") {
		return c.fromRegistry(ctx, source)
	}
	repository, err := c.chartRepository(ctx, source.URL)
	if err != nil {
		return found{}, err
	}
	wanted := cmp.Or(source.Ref, source.Version)
	entry, err := c.findChart(ctx, repository, source.Name, wanted)
	if err != nil {
		return found{}, err
	}
	f := found{Name: fmt.Sprintf("%s/%s@%s", repository, source.Name, entry.Version), pinned: isExact(wanted)}
	f.Path, err = c.chartArchive(ctx, repository, entry)
	if isAbsent(err) {
		return found{}, notFound("%s lists version %s of %s, but does not have its archive: %v", repository, entry.Version, source.Name, err)
	}
	return f, err
}

func (c *Cache) findChart(ctx context.Context, repository chartRepository, name, wanted string) (indexEntry, error) {
	x, err := c.indexes.get(ctx, repository.url.String(), func() (*index, error) {
		content, err := repository.get(ctx, c.network, repository.url.JoinPath("index.yaml"), true)
		if isAbsent(err) {
			return nil, notFound("%s is not a chart repository: it has no index.yaml", repository)
		} else if err != nil {
			return nil, err
		}
		return newIndex(content), nil
	})
	if err != nil {
		return indexEntry{}, err
	}
	entries, err := x.entries(name)
	if err != nil {
		return indexEntry{}, fmt.Errorf("reading index.yaml: %w", err)
	}
	if len(entries) == 0 {
		return indexEntry{}, notFound("%s has no chart %q%s", repository, name, didYouMean(name, x.names()))
	}
	versions := make([]string, len(entries))
	for i, entry := range entries {
		versions[i] = entry.Version
	}
	version, err := chooseVersion(fmt.Sprintf("the chart %s in %s", name, repository), versions, wanted)
	if err != nil {
		return indexEntry{}, err
	}
	return entries[slices.Index(versions, version)], nil
}

// chartArchive returns a path in the store.
func (c *Cache) chartArchive(ctx context.Context, repository chartRepository, entry indexEntry) (string, error) {
	if len(entry.URLs) == 0 {
		return "", notFound("%s lists version %s of %s with no URL", repository, entry.Version, entry.Name)
	}
	if strings.HasPrefix(entry.URLs[0], "oci://") {
		f, err := c.fromRegistry(ctx, Source{Kind: Chart, URL: entry.URLs[0], Version: entry.Version})
		return f.Path, err
	}
	u, err := repository.resolve(entry.URLs[0])
	if err != nil {
		return "", err
	}
	listed := strings.ToLower(strings.TrimPrefix(entry.Digest, "sha256:"))
	if !sha256Digest().MatchString(listed) {
		content, err := repository.get(ctx, c.network, u, false)
		if err != nil {
			return "", err
		}
		path := chartPath(digestOf(content))
		return path, c.store.addFile(path, content)
	}
	return chartPath(listed), c.ensure(ctx, chartPath(listed), func() error {
		content, err := repository.get(ctx, c.network, u, false)
		if err != nil {
			return err
		}
		if actual := digestOf(content); actual != listed {
			return fmt.Errorf("the digest of %s is %s, but index.yaml says %s", shown(u.String()), actual, listed)
		}
		return c.store.addFile(chartPath(listed), content)
	})
}

// resolve follows Helm's ResolveReferenceURL, but keeps the repository's query from other hosts.
func (r chartRepository) resolve(reference string) (*url.URL, error) {
	if relative, err := url.Parse(reference); err == nil && !relative.IsAbs() {
		u := r.url.JoinPath("/").ResolveReference(relative)
		if r.owns(u) {
			u.RawQuery = r.url.RawQuery
		}
		reference = u.String()
	}
	return parseHTTP(reference)
}
