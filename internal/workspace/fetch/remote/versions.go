package remote

import (
	"cmp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	helmregistry "helm.sh/helm/v4/pkg/registry"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// namesRelease matches a tag or a path with a full version or a commit in it, which by custom never moves.
var namesRelease = lazyregexp.New(`\d+\.\d+\.\d+|\b[0-9a-f]{40}\b`)

// isExact reports whether a version has all three numbers, and so is no range.
func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

// newestFirst leaves out what is not a version.
func newestFirst(names []string) []string {
	var versions []*semver.Version
	for _, name := range names {
		if version, err := semver.NewVersion(name); err == nil {
			versions = append(versions, version)
		}
	}
	slices.SortStableFunc(versions, func(a, b *semver.Version) int { return b.Compare(a) })
	sorted := make([]string, len(versions))
	for i, version := range versions {
		sorted[i] = version.Original()
	}
	return sorted
}

// chooseVersion picks as Helm does. owner names what has the versions.
func chooseVersion(owner string, versions []string, wanted string) (string, error) {
	versions = newestFirst(versions)
	if version, err := helmregistry.GetTagMatchingVersionOrConstraint(versions, wanted); err == nil {
		return version, nil
	}
	wanted = cmp.Or(wanted, "*")
	if _, err := semver.NewConstraint(wanted); err != nil {
		return "", notFound("%q is not a version or a range of versions of %s%s", wanted, owner, newest(versions))
	}
	return "", notFound("%s has no version %q%s", owner, wanted, newest(versions))
}

// newest is the end of a message. It names a prerelease only if there is no release.
func newest(versions []string) string {
	if versions = newestFirst(versions); len(versions) == 0 {
		return ""
	}
	release, _ := helmregistry.GetTagMatchingVersionOrConstraint(versions, "")
	return "; the newest is " + cmp.Or(release, versions[0])
}
