package crdfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

const cluster = "cluster"

// Sides are the two sets of CRDs of a comparison.
type Sides struct {
	Old, New []CRD
	// Reviews name what was not rendered, and may hold more CRDs.
	Reviews []report.Review

	sides []*workspace.Previous
}

// Close ends the use of the CRDs' positions.
func (s *Sides) Close() {
	for _, side := range s.sides {
		side.Close()
	}
}

// Read reads both sides. Each is a path, "-", git:REF:PATH or "cluster". A cluster
// holds everybody's CRDs, so only those in the other side's API groups are taken.
// The caller calls Close, also after an error.
func (s *Sides) Read(ctx context.Context, old, current string, stdin io.Reader, connect func() (*rest.Config, error)) (err error) {
	if old == current && (old == cluster || old == "-") {
		return fmt.Errorf("only one side can be %s", old)
	}
	names, sides := [2]string{old, current}, [2]*[]CRD{&s.Old, &s.New}
	for i, name := range names {
		if name == cluster {
			continue
		}
		if *sides[i], err = s.readSide(ctx, name, stdin); errors.Is(err, workspace.ErrNoCRD) {
			return fmt.Errorf("%s holds %w", name, err)
		} else if err != nil {
			return err
		}
	}
	i := slices.Index(names[:], cluster)
	if i < 0 {
		return nil
	}
	config, err := connect()
	if err != nil {
		return err
	}
	*sides[i], err = readCluster(ctx, config, func(live *apiextensionsv1.CustomResourceDefinition) bool {
		return slices.ContainsFunc(*sides[1-i], func(other CRD) bool { return other.Spec.Group == live.Spec.Group })
	})
	return err
}

func (s *Sides) readSide(ctx context.Context, name string, stdin io.Reader) ([]CRD, error) {
	revision, inGit := strings.CutPrefix(name, "git:")
	revision, path, _ := strings.Cut(revision, ":")
	if inGit && (revision == "" || strings.Count(name, ":") < 2) {
		return nil, fmt.Errorf("%s: write git:REF:PATH, as in git:main:config/crd", name)
	}
	side, err := workspace.FindPrevious(ctx, name, nil, nil)
	if err != nil {
		return nil, err
	}
	s.sides = append(s.sides, side)
	w, err := side.Open(ctx, workspace.Options{Stdin: stdin, Index: []string{manifest.CRDKind.Kind}})
	if err != nil {
		return nil, err
	}
	s.Reviews = append(s.Reviews, w.Reviews()...)
	if inGit && len(w.Files) == 0 {
		return nil, fmt.Errorf("%s does not exist at %s", path, revision)
	}
	return Read(ctx, w)
}
