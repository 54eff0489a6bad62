// Package jsonschema exports kinds as strict, standalone JSON Schemas.
//
// A schema sees a manifest as it was written, while the server validates it
// after pruning nulls and filling in defaults. A constraint that depends on
// those steps is loosened: a schema must not refuse what the
// server accepts.
package jsonschema

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/release"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
)

// Options say which kinds to export.
type Options struct {
	// CRDs each give a schema for every served version.
	CRDs []crdfile.CRD
	// BuiltIn adds the kinds that Kubernetes itself serves.
	BuiltIn bool
	// KubernetesVersion is the release that serves them; empty means the newest.
	KubernetesVersion string
}

// Write puts one schema for each kind and version in folder, as
// <group>/<kind in lower case>_<version>.json, with core kinds under v1/. It
// leaves other files alone, and writes nothing if a CRD cannot be converted.
func Write(ctx context.Context, folder string, options Options) (written int, err error) {
	server, err := dryrun.New(release.Settings{Version: options.KubernetesVersion})
	if err != nil {
		return 0, err
	}
	files, err := customFiles(ctx, server, options.CRDs)
	if err != nil {
		return 0, err
	}
	if options.BuiltIn {
		builtIn, err := builtInFiles(server)
		if err != nil {
			return 0, err
		}
		// As on a server, a built-in kind hides a CRD that claims it.
		maps.Copy(files, builtIn)
	}
	return writeFiles(ctx, folder, files)
}

func customFiles(ctx context.Context, server *dryrun.Server, crds []crdfile.CRD) (map[string]*node, error) {
	metadata, err := objectMeta(server)
	if err != nil {
		return nil, err
	}
	files := map[string]*node{}
	owners := map[string]string{}
	for _, crd := range crds {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for _, version := range crd.Spec.Versions {
			if !version.Served {
				continue
			}
			kind := schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}
			if err := checkNames(kind); err != nil {
				return nil, fmt.Errorf("%s: %w", describe(crd), err)
			}
			name := fileName(kind)
			if owner, taken := owners[name]; taken {
				return nil, fmt.Errorf("%s: %s is also defined by %s", describe(crd), name, owner)
			}
			root, err := customRoot(version, metadata, crd.Spec.PreserveUnknownFields)
			if err != nil {
				return nil, fmt.Errorf("%s: version %s: %w", describe(crd), version.Name, err)
			}
			files[name], owners[name] = document(root, kind), describe(crd)
		}
	}
	return files, nil
}

func builtInFiles(server *dryrun.Server) (map[string]*node, error) {
	kinds, err := server.BuiltInKinds()
	if err != nil {
		return nil, err
	}
	models, err := server.Models(slices.Collect(maps.Values(kinds))...)
	if err != nil {
		return nil, err
	}
	files := map[string]*node{}
	for kind, name := range kinds {
		root, err := builtInRoot(models, name)
		if err != nil {
			return nil, err
		}
		files[fileName(kind)] = document(root, kind)
	}
	return files, nil
}

// document makes root the whole schema of one kind.
func document(root *node, kind schema.GroupVersionKind) *node {
	root.Dialect = draft7
	root.Type = types{"object"}
	for name, value := range map[string]string{"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind} {
		pinned := &node{Type: types{"string"}, Enum: []any{value}}
		if declared := root.Properties[name]; declared != nil {
			pinned.Description = declared.Description
		}
		root.setProperty(name, pinned)
		root.require(name)
	}
	return root
}

func describe(crd crdfile.CRD) string {
	if crd.Source == nil || crd.Source.File == nil {
		return "CRD " + crd.Name
	}
	return fmt.Sprintf("%s:%d: CRD %s", crd.Source.File.Path, crd.Source.Line, crd.Name)
}
