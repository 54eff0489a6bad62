package vendoring

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blang/semver/v4"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/crd/vendoring/crdsource"
)

// UpdateOptions say how to update.
type UpdateOptions struct {
	crdsource.Options
	// Version is the release to move to. The default is the newest.
	Version string
	// AllowCommands lets the commands in crdkit.yaml run.
	AllowCommands bool
}

// Updated is a source's CRDs before and after. Both are nil if nothing changed.
type Updated struct {
	From, To string
	Old, New []crdfile.CRD

	// added is set if the source was not vendored before.
	added   bool
	reviews []string
}

// String completes a sentence that begins with the source's name.
func (u Updated) String() string {
	return strings.Join(append([]string{u.outcome()}, u.reviews...), "; ")
}

func (u Updated) outcome() string {
	switch {
	case u.added && u.To == "":
		return "is now vendored"
	case u.From == u.To && u.New == nil:
		return "is up to date"
	case u.From == u.To:
		return "has changed"
	case u.From == "":
		return "is now at " + u.To
	}
	return fmt.Sprintf("moved from %s to %s", u.From, u.To)
}

// Update moves a source to another release. An error says why it was left alone.
func (p *Project) Update(ctx context.Context, name string, options UpdateOptions) (Updated, error) {
	source, ok := p.config.Vendor[name]
	if !ok {
		return Updated{}, fmt.Errorf("%s has no source of this name", config.FileName)
	}
	if err := cmp.Or(checkTrust(source, options.AllowCommands), crdsource.Validate(source)); err != nil {
		return Updated{}, err
	}
	options.Folder = p.config.Path(".")
	pinned, vendored := p.lock.Sources[name]
	if !vendored { // it was written into crdkit.yaml by hand
		source.Version = cmp.Or(options.Version, source.Version)
		added, err := p.Add(ctx, name, source, options.Options)
		return Updated{To: added.Version, added: true, reviews: added.Reviews}, err
	}
	old, err := p.current(name)
	if err != nil {
		return Updated{}, fmt.Errorf("%w\nrestore the files, or vendor it again with crdkit vendor add %s", err, name)
	}

	result := Updated{From: pinned.Version, To: options.Version}
	if result.To == "" && source.Version != pinned.Version {
		result.To = source.Version // it was changed by hand
	}
	// A source with no version, such as a folder, cannot be fetched again as it was.
	if pinned.Version != "" {
		if err := verifyPinned(ctx, source, pinned, old, options.Options); err != nil {
			return result, err
		}
		if result.To == "" {
			if result.To, err = newestVersion(ctx, source, options.Options); err != nil {
				return result, err
			}
		}
		if result.To == result.From && source.Version == pinned.Version {
			return result, nil
		}
	}
	source.Version = result.To
	fetched, err := fetch(ctx, source, options.Options)
	if err != nil {
		return result, err
	}
	result.reviews = fetched.reviews
	if firstDifference(old, fetched.crds) != "" {
		if result.Old, err = p.crds(ctx, old); err != nil {
			return result, err
		}
		if result.New, err = p.crds(ctx, fetched.crds); err != nil {
			return result, err
		}
	}
	return result, p.store(ctx, name, source, fetched)
}

// newestVersion is the newest release, or the source's own version if that is ahead, as a pre-release may be.
func newestVersion(ctx context.Context, source config.Source, options crdsource.Options) (string, error) {
	latest, err := crdsource.Latest(ctx, source, options)
	if errors.Is(err, crdsource.ErrNoReleases) {
		return "", errors.New("its releases cannot be listed: pass --version, or name its git repository as releases in " + config.FileName)
	}
	ours, ourErr := semver.ParseTolerant(source.Version)
	theirs, theirErr := semver.ParseTolerant(latest)
	if err == nil && ourErr == nil && theirErr == nil && ours.GTE(theirs) {
		return source.Version, nil
	}
	return latest, err
}

// verifyPinned fetches the pinned version again. If that now gives other files,
// the source's newer versions cannot be trusted either.
func verifyPinned(ctx context.Context, source config.Source, pinned config.Pin, current tree, options crdsource.Options) error {
	source.Version = pinned.Version
	fetched, err := fetch(ctx, source, options)
	if err != nil {
		return fmt.Errorf("fetching the pinned version %s again: %w", pinned.Version, err)
	}
	// Earlier releases of crdkit vendored CRDs without their kustomize patches.
	unpatched, err := layOut(fetched.Files, source.Groups, nil)
	file := firstDifference(current, fetched.crds)
	switch {
	case file == "" || err == nil && firstDifference(current, unpatched) == "":
		return nil
	case fetched.Commit != pinned.Commit:
		return fmt.Errorf("the tag of %s has moved from %.12s to %.12s, and %s differs; if you trust that, vendor it again", pinned.Version, pinned.Commit, fetched.Commit, file)
	}
	return fmt.Errorf("%s no longer gives the same %s; if you trust that, vendor it again", pinned.Version, file)
}

func firstDifference(a, b tree) string {
	for _, file := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))) {
		if !bytes.Equal(a[file], b[file]) {
			return file
		}
	}
	return ""
}
