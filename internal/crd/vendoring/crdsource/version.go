package crdsource

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

const (
	versionPlaceholder = "{version}"
	barePlaceholder    = "{bare}"
)

var safeWord = lazyregexp.New(`^[A-Za-z0-9][A-Za-z0-9._+/-]*$`)

// isSafeWord says whether text means nothing special to a shell, in a URL's path, in
// a refspec or as an argument. Versions come from upstream's tags, so they must be.
func isSafeWord(text string) bool {
	return safeWord().MatchString(text) && !strings.Contains(text, "..")
}

func usesVersion(text string) bool {
	return strings.Contains(text, versionPlaceholder) || strings.Contains(text, barePlaceholder)
}

func bare(version string) string { return strings.TrimPrefix(version, "v") }

func expand(text, version string) string {
	return strings.NewReplacer(versionPlaceholder, version, barePlaceholder, bare(version)).Replace(text)
}

// withVersion returns a copy that has Version in place of {version} and {bare}.
func withVersion(source config.Source) (config.Source, error) {
	source.Path = slices.Clone(source.Path)
	texts := []*string{&source.From, &source.Chart, &source.Command, &source.Operator, &source.Tag}
	for i := range source.Path {
		texts = append(texts, &source.Path[i])
	}
	for _, text := range texts {
		if source.Version == "" && usesVersion(*text) {
			return source, errors.New("the source uses {version} or {bare}, but has no version: set one")
		}
		*text = expand(*text, source.Version)
	}
	source.Tag = cmp.Or(source.Tag, source.Version)
	return source, nil
}
