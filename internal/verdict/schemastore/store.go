// Package schemastore finds JSON Schemas for kinds that have no CRD, by
// kubeconform's -schema-location templates, and checks objects against them.
package schemastore

import (
	"context"
	"errors"
	"fmt"

	"github.com/crdkit/crdkit/internal/system/memo"
	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

// Options says where schemas are.
type Options struct {
	// Locations are path or URL templates, tried in order. "default" is
	// accepted and does nothing: built-in kinds need no schema.
	Locations []string
	// KubernetesVersion is a release such as "1.37". It gives NormalizedKubernetesVersion, "v1.37.0".
	KubernetesVersion string
	// CacheDir keeps what was downloaded. Empty means crdkit/schemas in the
	// user's cache folder.
	CacheDir string
}

// Store finds schemas. It is safe for concurrent use.
type Store struct {
	locations         []location
	kubernetesVersion string
	downloader        *downloader
	schemas           memo.Once[kindName, *Schema]
}

// New checks the templates. It touches neither disk nor network.
func New(opts Options) (*Store, error) {
	store := &Store{
		kubernetesVersion: "v" + opts.KubernetesVersion + ".0",
		downloader:        &downloader{client: fetch.NewClient(downloadLimits), cache: newDiskCache(opts.CacheDir)},
	}
	for _, text := range opts.Locations {
		if text == "default" {
			continue
		}
		parsed, err := parseLocation(text)
		if err != nil {
			return nil, fmt.Errorf("schema location %q: %w", redactTemplate(text), err)
		}
		store.locations = append(store.locations, parsed)
	}
	return store, nil
}

// Find returns the first schema that the locations have for a kind, or nil if
// none has one. Each kind is looked up once, and a failure is remembered too.
func (s *Store) Find(ctx context.Context, apiVersion, kind string) (*Schema, error) {
	name := kindName{apiVersion: apiVersion, kind: kind}
	if len(s.locations) == 0 || !name.legal() {
		return nil, nil
	}
	return s.schemas.Get(ctx, name, func() (*Schema, error) { return s.search(ctx, name) })
}

func (s *Store) search(ctx context.Context, name kindName) (*Schema, error) {
	for _, location := range s.locations {
		addresses, err := location.addresses(name, s.kubernetesVersion, "master") // kubeconform's default
		if err != nil {
			return nil, fmt.Errorf("schema location %q: %w", location.redacted, err)
		}
		for _, address := range addresses {
			schema, err := compile(ctx, s.downloader, address)
			if errors.Is(err, errAbsent) {
				continue
			}
			if err != nil {
				return nil, fmt.Errorf("schema %s: %w", address.redacted, err)
			}
			return schema, nil
		}
	}
	return nil, nil
}
