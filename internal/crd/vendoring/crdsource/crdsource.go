// Package crdsource fetches the upstream files behind crdkit vendor. It returns
// them in memory, and leaves finding the CRDs in them, and Groups, to the caller.
package crdsource

import (
	"context"
	"errors"

	"k8s.io/client-go/rest"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

// Options are the surroundings of a fetch.
type Options struct {
	// Folder is where relative paths and commands start.
	Folder string
	// Cluster is called only for the source "cluster".
	Cluster func() (*rest.Config, error)
	// Progress, if set, hears of a download's bytes. total is -1 while unknown,
	// and done starts again from 0 on a retry.
	Progress func(done, total int64)
	// KubernetesVersion is what an operator runs against and a chart is rendered for.
	KubernetesVersion string
}

// File is one upstream file. Its Name is for messages, not a place to write to.
type File struct {
	Name    string
	Content []byte
}

// Fetched is what a source holds at one version.
type Fetched struct {
	// Files are sorted by name.
	Files []File
	// Commit is what the tag led to, for a git repository.
	Commit string
}

// Fetch returns a source's files at its Version. It runs Command and Operator
// without asking: consent is the caller's to get.
func Fetch(ctx context.Context, source config.Source, options Options) (Fetched, error) {
	if err := Validate(source); err != nil {
		return Fetched{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, sourceTimeout, errTooSlow)
	defer cancel()
	fetched, err := read(ctx, source, options)
	if err != nil {
		return Fetched{}, fetch.Redact(err)
	}
	return fetched, nil
}

func read(ctx context.Context, source config.Source, options Options) (fetched Fetched, err error) {
	if source, err = withVersion(source); err != nil {
		return Fetched{}, err
	}
	switch {
	case source.Chart != "":
		fetched.Files, err = renderChart(ctx, source, options)
	case source.Command != "":
		fetched.Files, err = runCommand(ctx, source.Command, options.Folder)
	case source.Operator != "":
		fetched.Files, err = runOperator(ctx, source.Operator, options)
	case source.From == clusterName:
		fetched.Files, err = readCluster(ctx, options.Cluster)
	case isRepository(source, options.Folder):
		if source.Tag == "" {
			return Fetched{}, errors.New("a git repository is read at a tag: set a version")
		}
		return readRepository(ctx, remoteOf(source.From, options.Folder), source.Tag, source.Path)
	case isURL(source.From):
		fetched.Files, err = readURL(ctx, source.From, source.Path, options.Progress)
	default:
		fetched.Files, err = readLocal(ctx, localPath(source.From, options.Folder), source.Path)
	}
	return fetched, err
}
