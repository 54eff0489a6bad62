package manifest

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

var globSyntax = lazyregexp.New(`[*?\[\]{}\\]`)

// QuoteGlob makes a path a glob for Options.Exclude that matches only itself.
func QuoteGlob(name string) string { return globSyntax().ReplaceAllString(name, `\$0`) }

type exclusion struct {
	given, glob string
	byName      bool
}

type exclusions []exclusion

func newExclusions(patterns []string) (exclusions, error) {
	var all exclusions
	for _, given := range patterns {
		glob := strings.TrimSuffix(filepath.ToSlash(given), "/")
		if glob == "" || !doublestar.ValidatePattern(glob) {
			return nil, fmt.Errorf("exclude pattern %q is not a valid glob", given)
		}
		all = append(all, exclusion{given, strings.TrimPrefix(glob, "./"), !strings.Contains(glob, "/")})
	}
	return all, nil
}

// match says why an entry of a folder is excluded, or nothing.
func (all exclusions) match(reached, relative, absolute string) string {
	for _, e := range all {
		if e.byName && e.matches(path.Base(reached)) || !e.byName && (e.matches(reached) || e.matches(relative) || e.matches(absolute)) {
			return e.reason()
		}
	}
	return ""
}

// matchArgument also tries the folders on the way to an argument, so that a list of files from a hook
// is excluded as their folder would be. The names above an absolute path say where the project is kept,
// not what is in it, and are left alone.
func (all exclusions) matchArgument(argument, inFull string) string {
	for _, e := range all {
		if !e.byName && filepath.IsAbs(e.given) && doublestar.MatchUnvalidated(e.glob+"{,/**}", inFull) {
			return e.reason()
		}
	}
	absolute := filepath.IsAbs(argument)
	for at := argument; at != path.Dir(at) && path.Base(at) != ".."; at = path.Dir(at) {
		for _, e := range all {
			if e.byName && (at == argument || !absolute) && e.matches(path.Base(at)) || !e.byName && e.matches(at) {
				return e.reason()
			}
		}
	}
	return ""
}

func (e exclusion) matches(name string) bool { return doublestar.MatchUnvalidated(e.glob, name) }

func (e exclusion) reason() string { return "excluded by " + e.given }
