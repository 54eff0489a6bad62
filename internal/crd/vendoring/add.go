package vendoring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/crd/vendoring/crdsource"
	"github.com/crdkit/crdkit/internal/crd/vendoring/index"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

var sourceName = lazyregexp.New(`^[A-Za-z0-9][-._A-Za-z0-9]*$`)

// Complete turns what was given on the command line into a source for crdkit.yaml.
// Without --from or its like, it uses the source of that name in crdkit.yaml or in the index.
func (p *Project) Complete(name string, given config.Source, allowCommands bool) (config.Source, error) {
	if given.From+given.Chart+given.Command+given.Operator != "" {
		given.From, given.Chart, given.Releases = p.fromProject(given.From), p.fromProject(given.Chart), p.fromProject(given.Releases)
		return given, nil
	}
	known, ok := p.config.Vendor[name]
	if !ok {
		known, ok = index.Source(name)
	}
	if !ok {
		return given, fmt.Errorf("%s is not in the index, which --help lists: say where it comes from, with --from, --from-chart, --from-command or --from-operator", name)
	}
	known.Version, known.Tag = cmp.Or(given.Version, known.Version), cmp.Or(given.Tag, known.Tag)
	for field, value := range map[*config.List]config.List{&known.Path: given.Path, &known.Groups: given.Groups, &known.Set: given.Set} {
		if len(value) > 0 {
			*field = value
		}
	}
	return known, checkTrust(known, allowCommands)
}

// fromProject makes a path relative to the project's folder, instead of the working folder.
func (p *Project) fromProject(path string) string {
	if _, err := os.Stat(path); err != nil || filepath.IsAbs(path) || path == "cluster" {
		return path
	}
	project, _ := filepath.Abs(p.config.Path("."))
	absolute, _ := filepath.Abs(path)
	if relative, err := filepath.Rel(project, absolute); err == nil && project != "" && p.config.Path(".") != "." {
		return "./" + filepath.ToSlash(relative)
	}
	return path
}

// checkTrust refuses a command from crdkit.yaml, since anyone who opens a pull request can edit that file.
func checkTrust(source config.Source, allowCommands bool) error {
	if command := source.Command + source.Operator; command != "" && !allowCommands {
		return fmt.Errorf("it runs %q; pass --allow-commands if you trust that", command)
	}
	return nil
}

// Added is what Add stored.
type Added struct {
	Version string
	CRDs    int
	// Reviews name the CRDs that may lack their kustomize patches.
	Reviews []string
}

// Add vendors a source, in place of any of that name. Without a version it takes
// the newest release, if the source has releases.
func (p *Project) Add(ctx context.Context, name string, source config.Source, options crdsource.Options) (_ Added, err error) {
	if !sourceName().MatchString(name) {
		return Added{}, fmt.Errorf("%q is not a valid name for a source: use letters, digits and - . _", name)
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}()
	options.Folder = p.config.Path(".")
	if source.Version == "" {
		if source.Version, err = crdsource.Latest(ctx, source, options); err != nil && !errors.Is(err, crdsource.ErrNoReleases) {
			return Added{}, err
		}
	}
	fetched, err := fetch(ctx, source, options)
	if err != nil {
		return Added{}, err
	}
	return Added{source.Version, len(fetched.crds), fetched.reviews}, p.store(ctx, name, source, fetched)
}

// snapshot is a source at one version: upstream's files, and the CRDs to vendor from them.
type snapshot struct {
	crdsource.Fetched
	crds    tree
	reviews []string
}

func fetch(ctx context.Context, source config.Source, options crdsource.Options) (snapshot, error) {
	fetched, err := crdsource.Fetch(ctx, source, options)
	if err != nil {
		return snapshot{}, err
	}
	built, err := buildCRDs(ctx, fetched.Files)
	if err != nil {
		return snapshot{}, err
	}
	crds, err := layOut(fetched.Files, source.Groups, built.crds)
	return snapshot{fetched, crds, built.reviews(crds)}, cmp.Or(err, ctx.Err())
}
