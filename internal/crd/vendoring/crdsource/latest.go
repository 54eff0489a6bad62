package crdsource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/blang/semver/v4"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

// ErrNoReleases says that a source has no releases to choose from. Test for it with errors.Is.
var ErrNoReleases = errors.New("the source has no releases to list")

// Latest returns the Version of a source's newest release, ignoring pre-releases.
// That can be older than a Version that is a pre-release.
func Latest(ctx context.Context, source config.Source, options Options) (string, error) {
	if err := Validate(source); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, sourceTimeout, errTooSlow)
	defer cancel()
	version, err := latest(ctx, source, options.Folder)
	return version, fetch.Redact(err)
}

func latest(ctx context.Context, source config.Source, folder string) (string, error) {
	repository := source.Releases
	if repository == "" && isRepository(source, folder) && !usesVersion(source.From) {
		repository = source.From
	}
	if repository == "" && source.Chart != "" {
		return latestChart(ctx, source.Chart)
	}
	pattern := cmp.Or(source.Tag, versionPlaceholder)
	if repository == "" || !usesVersion(pattern) {
		return "", ErrNoReleases
	}
	tags, err := listTags(ctx, gitRemote(repository, folder))
	if err != nil {
		return "", err
	}
	version := newest(tags, pattern, source.Version)
	if version == "" {
		return "", fmt.Errorf("%w: no tag of %s is %s with a version such as 1.2.3", ErrNoReleases, repository, pattern)
	}
	return version, nil
}

// newest returns the highest version that pattern turns into one of the tags.
// If the tag does not decide on a leading v, as with {bare}, the result has one if current does.
func newest(tags []string, pattern, current string) (version string) {
	const number = `(\d+\.\d+\.\d+(?:\+[0-9A-Za-z.-]+)?)`
	placeholders := strings.NewReplacer(regexp.QuoteMeta(versionPlaceholder), "v?"+number, regexp.QuoteMeta(barePlaceholder), number)
	form, err := regexp.Compile("^" + placeholders.Replace(regexp.QuoteMeta(pattern)) + "$")
	if err != nil {
		return ""
	}
	prefixes := []string{"", "v"}
	if strings.HasPrefix(current, "v") {
		prefixes = []string{"v", ""}
	}
	var highest semver.Version
	for _, prefix := range prefixes {
		for _, tag := range tags {
			match := form.FindStringSubmatch(tag)
			if len(match) < 2 || expand(pattern, prefix+match[1]) != tag {
				continue
			}
			if parsed, err := semver.ParseTolerant(match[1]); err == nil && (version == "" || parsed.GT(highest)) {
				version, highest = prefix+match[1], parsed
			}
		}
	}
	return version
}
