package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	helmregistry "helm.sh/helm/v4/pkg/registry"
	"oras.land/oras-go/v2/content"
	oras "oras.land/oras-go/v2/registry/remote"

	"github.com/crdkit/crdkit/internal/workspace/fetch/archive"
)

// maxTags bounds a listing, whose pages might never end. docs/limits.md states it.
const maxTags = 200_000

// artifact is a repository in a registry, and what is wanted of it.
type artifact struct {
	*Cache
	source     Source
	repository *oras.Repository
}

func (a artifact) String() string {
	return "oci://" + a.repository.Reference.Registry + "/" + a.repository.Reference.Repository
}

func (c *Cache) fromRegistry(ctx context.Context, source Source) (found, error) {
	repository, err := c.registry.open(ctx, source.URL, source.Name)
	if err != nil {
		return found{}, err
	}
	a := artifact{c, source, repository}
	reference, manifest, pinned, err := a.resolve(ctx)
	if err != nil {
		return found{}, err
	}
	f := found{Name: a.String() + "@" + reference, pinned: pinned}
	i := slices.IndexFunc(manifest.Layers, a.wants)
	if i < 0 && len(manifest.Layers) > 0 && source.MediaType == "" && source.Name == "" {
		i = 0
	}
	if i < 0 {
		return found{}, notFound("%s has no layer that is %s", f.Name, cmp.Or(source.MediaType, "an archive of the "+string(source.Kind)))
	}
	f.Path, err = a.download(ctx, manifest.Layers[i])
	return f, err
}

func (a artifact) wants(layer ocispec.Descriptor) bool {
	if a.source.MediaType != "" {
		return layer.MediaType == a.source.MediaType
	}
	return a.source.Kind != Chart || layer.MediaType == helmregistry.ChartLayerMediaType || layer.MediaType == helmregistry.LegacyChartLayerMediaType
}

// resolve finds the tag or digest that the source means.
func (a artifact) resolve(ctx context.Context) (reference string, manifest ocispec.Manifest, pinned bool, err error) {
	version := a.source.Version
	if reference = cmp.Or(a.source.Ref, a.repository.Reference.Reference); reference == "" && version == "" && a.source.Kind == OCI {
		reference = "latest"
	}
	if reference = reference[strings.LastIndex(reference, "@")+1:]; reference != "" {
		manifest, err = a.manifest(ctx, reference)
		return reference, manifest, strings.Contains(reference, ":") || namesRelease().MatchString(reference), a.explainAbsent(ctx, reference, err)
	}
	if isExact(version) {
		// Helm takes this for the tag. Flux's OCIRepository takes it for a range, which v1.2.3 is in too.
		if manifest, err = a.manifest(ctx, version); !isAbsent(err) || a.source.Name != "" {
			return version, manifest, true, a.explainAbsent(ctx, version, err)
		}
	}
	tags, err := a.listTags(ctx)
	if err != nil {
		return "", manifest, false, err
	}
	if reference, err = chooseVersion(a.String(), a.versionsAmong(tags), version); err == nil {
		manifest, err = a.manifest(ctx, reference)
	}
	return reference, manifest, isExact(version), a.explainAbsent(ctx, reference, err)
}

// versionsAmong keeps the tags that are full versions. In a repository of charts, Helm allows no leading v.
func (a artifact) versionsAmong(tags []string) []string {
	return slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return !isExact(tag) || a.source.Name != "" && tag[0] == 'v' })
}

func (a artifact) explainAbsent(ctx context.Context, reference string, err error) error {
	if !isAbsent(err) {
		return err
	}
	tags, err := a.listTags(ctx)
	switch {
	case errors.Is(err, ErrNotFound):
		return err
	case strings.Contains(reference, ":"):
		return notFound("%s has no digest %s", a, reference)
	case isExact(reference):
		return notFound("%s has no version %q%s", a, reference, newest(slices.DeleteFunc(slices.Clone(tags), func(tag string) bool { return !isExact(tag) })))
	}
	return notFound("%s has no tag %q%s", a, reference, didYouMean(reference, tags))
}

// listTags gives "+" for "_", as Helm does: a tag cannot hold a version's plus sign.
func (a artifact) listTags(ctx context.Context) ([]string, error) {
	return a.tags.get(ctx, a.String(), func() (tags []string, err error) {
		count := 0
		err = a.repository.Tags(ctx, "", func(page []string) error {
			for _, tag := range page {
				if version := strings.ReplaceAll(tag, "_", "+"); isExact(version) {
					tag = version
				}
				tags = append(tags, tag)
			}
			if count += max(len(page), 10); count > maxTags {
				return fmt.Errorf("it has more than the limit of %d tags", maxTags)
			}
			return nil
		})
		if err = a.registry.explain(a.repository, err); isAbsent(err) {
			return nil, notFound("%s does not exist", a)
		}
		return tags, err
	})
}

func (a artifact) manifest(ctx context.Context, reference string) (manifest ocispec.Manifest, err error) {
	wanted := a.repository.Reference
	if wanted.Reference = strings.ReplaceAll(reference, "+", "_"); wanted.ValidateReference() != nil {
		return manifest, notFound("%q is not a valid tag or digest", reference)
	}
	descriptor, body, err := a.repository.FetchReference(ctx, wanted.Reference)
	if err != nil {
		return manifest, a.registry.explain(a.repository, err)
	}
	defer func() { _ = body.Close() }()
	text, err := content.ReadAll(body, descriptor)
	if err == nil {
		err = json.Unmarshal(text, &manifest)
	}
	if err != nil {
		return manifest, fmt.Errorf("reading its manifest: %w", err)
	}
	return manifest, nil
}

// download returns a path in the store.
func (a artifact) download(ctx context.Context, layer ocispec.Descriptor) (string, error) {
	if err := layer.Digest.Validate(); err != nil {
		return "", fmt.Errorf("the digest of its layer: %w", err)
	}
	path := artifactPath(layer.Digest.Encoded())
	if a.source.Kind == Chart {
		path = chartPath(layer.Digest.Encoded())
	}
	return path, a.ensure(ctx, path, func() error {
		blob, err := content.FetchAll(ctx, a.repository, layer)
		if err != nil {
			return fmt.Errorf("downloading its layer: %w", a.registry.explain(a.repository, err))
		}
		if a.source.Kind == Chart {
			return a.store.addFile(path, blob)
		}
		return a.store.addFolder(path, func(folder string) error { return archive.Unpack(ctx, bytes.NewReader(blob), folder) })
	})
}
