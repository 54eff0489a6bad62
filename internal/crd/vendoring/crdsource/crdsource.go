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

// Options configure a fetch.
type Options struct {
	// Folder is where relative paths and commands start.
	Folder string
	// Cluster is called only for the source "cluster".
	Cluster func() (*rest.Config, error)
	// Progress, if set, is told how much has been downloaded. total is -1 while unknown,
	// and done starts again from 0 on a retry.
	Progress func(done, total int64)
	// KubernetesVersion is what an operator runs against and a chart is rendered for.
	KubernetesVersion string
}

// File is one upstream file. Its Name is only for messages, and is not safe as a path.
type File struct {
	Name    string
	Content []byte
}

// Fetched is what a source holds at one version.
type Fetched struct {
	// Files are sorted by name.
	Files []File
	// Commit is what the tag pointed to, for a git repository.
	Commit string
}

// Fetch returns a source's files at its Version. It runs Command and Operator
// without asking: the caller must get the user's consent.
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
		return readRepository(ctx, gitRemote(source.From, options.Folder), source.Tag, source.Path)
	case isURL(source.From):
		fetched.Files, err = readURL(ctx, source.From, source.Path, options.Progress)
	default:
		fetched.Files, err = readLocal(ctx, localPath(source.From, options.Folder), source.Path)
	}
	return fetched, err
}
