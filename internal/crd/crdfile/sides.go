package crdfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"

	"github.com/crdkit/crdkit/internal/workspace/fetch/git"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

const cluster = "cluster"

// ReadSides reads the two sides of a comparison. Each is a path, "-", git:REF:PATH
// or "cluster". A cluster holds everybody's CRDs, so only those in the other
// side's API groups are taken.
func ReadSides(ctx context.Context, old, current string, stdin io.Reader, connect func() (*rest.Config, error)) (_, _ []CRD, err error) {
	if old == current && (old == cluster || old == "-") {
		return nil, nil, fmt.Errorf("only one side can be %s", old)
	}
	names, sides := [2]string{old, current}, [2][]CRD{}
	for i, name := range names {
		if name == cluster {
			continue
		}
		if sides[i], err = readSide(ctx, name, stdin); errors.Is(err, ErrNone) {
			return nil, nil, fmt.Errorf("%s holds %w", name, err)
		} else if err != nil {
			return nil, nil, err
		}
	}
	if i := slices.Index(names[:], cluster); i >= 0 {
		config, err := connect()
		if err != nil {
			return nil, nil, err
		}
		sides[i], err = readCluster(ctx, config, func(live *apiextensionsv1.CustomResourceDefinition) bool {
			return slices.ContainsFunc(sides[1-i], func(other CRD) bool { return other.Spec.Group == live.Spec.Group })
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return sides[0], sides[1], nil
}

func readSide(ctx context.Context, name string, stdin io.Reader) ([]CRD, error) {
	rest, inGit := strings.CutPrefix(name, "git:")
	if !inGit {
		return Read(ctx, []string{name}, manifest.Options{Stdin: stdin})
	}
	revision, path, ok := strings.Cut(rest, ":")
	if !ok || revision == "" {
		return nil, fmt.Errorf("%s: write git:REF:PATH, as in git:main:config/crd", name)
	}
	snapshot, err := git.Checkout(ctx, revision)
	if err != nil {
		return nil, err
	}
	defer func() { _ = snapshot.Remove() }()
	there, err := snapshot.Path(path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(there); err != nil {
		return nil, fmt.Errorf("%s does not exist at %s", path, revision)
	}
	files, err := manifest.List(ctx, []string{there}, manifest.Options{})
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		file.Path = "git:" + revision + ":" + filepath.ToSlash(filepath.Join(path, strings.TrimPrefix(file.Path, filepath.ToSlash(there))))
	}
	return ReadFiles(ctx, files)
}
