package crdsource

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/workspace/fetch"
	"github.com/crdkit/crdkit/internal/workspace/fetch/archive"
)

var (
	gitSchemes   = []string{"https", "http", "ssh", "file", "git+https", "git+http", "git+ssh"}
	chartSchemes = []string{"https", "http", "oci"}
)

// Validate checks what can be told from a source's text alone. A version may be
// missing, since Latest can supply it.
func Validate(source config.Source) error {
	origins := slices.DeleteFunc([]string{source.From, source.Chart, source.Command, source.Operator},
		func(origin string) bool { return origin == "" })
	if len(origins) != 1 {
		return errors.New("a source needs exactly one of from, chart, command and operator")
	}
	if source.Version != "" && (!isSafeWord(source.Version) || !isSafeWord(bare(source.Version))) {
		return fmt.Errorf("version %q must start with a letter or digit, and hold only those and . _ + - /", source.Version)
	}
	// From here on the values are judged as they will be used.
	source.Version = cmp.Or(source.Version, "v0.0.0")
	hasTag := source.Tag != ""
	source, err := withVersion(source)
	if err != nil {
		return err
	}
	return fetch.Redact(cmp.Or(
		validateAddress("from", source.From, gitSchemes),
		validateAddress("chart", source.Chart, chartSchemes),
		validateAddress("releases", source.Releases, gitSchemes),
		validateKeys(source, hasTag),
		validateValues(source),
	))
}

func validateAddress(key, address string, schemes []string) error {
	if strings.HasPrefix(address, "-") || scpAddress().MatchString(address) && (strings.Contains(address, "@-") || strings.Contains(address, ":-")) {
		return fmt.Errorf("%s could be taken as an option: for a path, start it with ./", key)
	}
	if !isURL(address) {
		return nil
	}
	u, err := parseURL(address)
	switch {
	case err != nil:
	case !slices.Contains(schemes, u.Scheme):
		err = fmt.Errorf("%s:// is not supported here: use one of %s", u.Scheme, strings.Join(schemes, ", "))
	case u.Host == "" && u.Scheme != "file":
		err = errors.New("the URL has no host")
	case strings.HasPrefix(u.Host, "-") || strings.HasSuffix(u.Scheme, "ssh") && strings.HasPrefix(u.User.Username(), "-"):
		err = errors.New("the URL's host or user could be taken as an option")
	default:
		err = fetch.RefusePlainHTTP(u)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

// validateKeys refuses keys that would have no effect.
func validateKeys(source config.Source, hasTag bool) error {
	isLocal := source.From != "" && source.From != clusterName && !isRemote(source.From)
	mayBeRepository := isLocal || looksLikeRepository(source.From)
	switch {
	case len(source.Set) > 0 && source.Chart == "":
		return errors.New("set is only for a chart")
	case len(source.Path) > 0 && !mayBeRepository && !isArchiveURL(source.From):
		return errors.New("path is only for a folder, a git repository or an archive (.tar.gz, .tgz, .zip)")
	case source.Releases != "" && source.From == clusterName:
		return errors.New("a cluster has no releases")
	case hasTag && !mayBeRepository && source.Releases == "":
		return errors.New("tag is only for a git repository, in from or releases")
	}
	return nil
}

func validateValues(source config.Source) error {
	// Monorepos have tags such as operator@1.2.3.
	if !isSafeWord(strings.ReplaceAll(source.Tag, "@", "_")) {
		return fmt.Errorf("tag %q must start with a letter or digit, and hold only those and . _ + - / @", source.Tag)
	}
	for _, pattern := range source.Path {
		if pattern == "" || archive.LeadsOutside(pattern) || !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("path %q must be a file, folder or glob inside the source", pattern)
		}
	}
	for i, value := range source.Set {
		// The value is not repeated, since it may be a secret.
		if name, _, ok := strings.Cut(value, "="); !ok || name == "" || strings.HasPrefix(name, "-") {
			return fmt.Errorf("value %d of set must have the form NAME=VALUE", i+1)
		}
	}
	if isURL(source.Chart) {
		_, err := locateChart(source.Chart, "")
		return err
	}
	return nil
}
