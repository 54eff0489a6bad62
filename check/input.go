package check

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/shell"
	"github.com/crdkit/crdkit/internal/workspace/kustomize"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// side is where the input, or the previous input, is read from.
type side struct {
	paths, exclude []string
	// root is the repository's top, if no .git marks it.
	root string
}

// read gives what would be applied from a side.
func (c *checker) read(ctx context.Context, from side) (*kustomize.Tree, error) {
	files, err := manifest.List(ctx, from.paths, manifest.Options{Stdin: c.options.Stdin, Exclude: from.exclude})
	if err != nil || c.options.NoBuild {
		return &kustomize.Tree{Files: files}, err
	}
	return kustomize.Resolve(ctx, files, kustomize.Options{Arguments: from.paths, Root: from.root, Variables: c.options.Variables})
}

// reviewInput names the parts of the input that were not turned into objects.
func (c *checker) reviewInput() {
	var unused, charts []string
	for _, file := range c.tree.Files {
		if file.Skip == kustomize.Unused {
			unused = append(unused, file.Path)
		} else if file.IsChart() {
			charts = append(charts, path.Dir(file.Path))
		}
	}
	for _, line := range c.tree.Reviews {
		c.reviews = append(c.reviews, Review{Message: line})
	}
	if len(unused) > 0 {
		c.reviews = append(c.reviews, Review{Message: fmt.Sprintf("skipped %s that no kustomization uses: %s", report.Counted(len(unused), "file"), firstFew(unused))})
	}
	if len(charts) > 0 {
		c.reviews = append(c.reviews, Review{Message: fmt.Sprintf("did not render %s (%s); to check one: helm template %s | crdkit check -",
			report.Counted(len(charts), "Helm chart"), firstFew(charts), shell.Quote(asArgument(charts[0])))})
	}
}

func firstFew(names []string) string {
	const few = 5
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more, which -v lists", strings.Join(names[:few], ", "), len(names)-few)
}

// asArgument keeps a path from being read as a flag or a chart repository's name.
func asArgument(name string) string {
	if filepath.IsAbs(name) || name == "." || strings.HasPrefix(name, "../") {
		return name
	}
	return "./" + name
}
