package check

import (
	"context"
	"fmt"
	"reflect"

	"github.com/crdkit/crdkit/internal/system/parallel"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// define hands the server the CRDs, in the order in which they outrank each other.
func (c *checker) define(ctx context.Context) error {
	if err := c.defineGiven(ctx); err != nil {
		return fmt.Errorf("reading CRDs: %w", err)
	}
	last := map[string]*manifest.Object{}
	c.redefined = map[place]string{}
	return manifest.Scan(ctx, c.tree.Files, manifest.CRDKind.Kind, func(crd *manifest.Object) error {
		if crd.GroupVersionKind() != manifest.CRDKind || !sound(crd) {
			return nil
		}
		if earlier := last[crd.Name]; earlier != nil && !reflect.DeepEqual(earlier.Content["spec"], crd.Content["spec"]) {
			c.redefined[placeOf(crd)] = placeOf(earlier).String()
		}
		last[crd.Name] = crd
		c.server.Define(c.server.Prepare(parsedCRD(crd, false)))
		return nil
	})
}

func parsedCRD(crd *manifest.Object, trusted bool) dryrun.CRD {
	content := crd.Content
	return dryrun.CRD{
		Kind: crd.Defines(), Origin: placeOf(crd).String(), Trusted: trusted,
		Content: func() (map[string]any, error) { return content, nil },
	}
}

// givenFile is a file of Options.CRDs.
type givenFile struct {
	*manifest.File
	// path is the option's, that led to it.
	path    string
	crds    []dryrun.CRD
	reviews []Review
}

func (c *checker) defineGiven(ctx context.Context) error {
	var given []givenFile
	for _, path := range c.options.CRDs {
		files, err := manifest.List(ctx, []string{path}, manifest.Options{Stdin: c.options.Stdin})
		if err != nil {
			return err
		}
		for _, file := range files {
			given = append(given, givenFile{File: file, path: path})
		}
	}
	found := map[string]int{}
	err := parallel.Ordered(ctx, parallel.Each(given), readGiven, func(file givenFile) error {
		for _, crd := range file.crds {
			c.server.Define(c.server.Prepare(crd))
		}
		c.reviews = append(c.reviews, file.reviews...)
		found[file.path] += len(file.crds) + len(file.reviews)
		return nil
	})
	for _, path := range c.options.CRDs {
		if err == nil && found[path] == 0 {
			err = fmt.Errorf("%s holds no CustomResourceDefinition", path)
		}
	}
	return err
}

// readGiven leaves the parsing for later where it can. Other objects may lie among
// the CRDs, as in an operator's install bundle.
func readGiven(ctx context.Context, file givenFile) (givenFile, error) {
	if skimmed, ok := file.SkimCRDs(); ok {
		for _, crd := range skimmed {
			file.crds = append(file.crds, dryrun.CRD{Kind: crd.Defines, Origin: place{file.Path, crd.Line}.String(), Trusted: true, Content: crd.Parse})
		}
		return file, nil
	}
	err := manifest.Scan(ctx, []*manifest.File{file.File}, manifest.CRDKind.Kind, func(object *manifest.Object) error {
		switch {
		case object.Skip != "" || object.Kind != manifest.CRDKind.Kind && object.Kind != "":
		case object.Content == nil && len(object.Faults) > 0:
			return object.Err()
		case object.GroupVersionKind() == manifest.CRDKind:
			file.crds = append(file.crds, parsedCRD(object, true))
		default:
			file.reviews = append(file.reviews, Review{Message: fmt.Sprintf("%s is not an %s CRD, so it defines nothing", placeOf(object), manifest.CRDAPIVersion)})
		}
		return nil
	})
	return file, err
}
