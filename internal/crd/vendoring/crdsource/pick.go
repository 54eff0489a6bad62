package crdsource

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

func isManifest(name string) bool {
	// macOS puts a binary ._NAME beside each file that it archives.
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))) &&
		!strings.HasPrefix(path.Base(name), "._")
}

// pick returns, sorted, the manifests among names that the patterns choose, or
// all if there are none. A pattern may leave out top, a prefix of every name.
func pick(names, patterns []string, top string) ([]string, error) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isManifest(name) })
	if len(patterns) == 0 {
		if len(names) == 0 {
			return nil, errors.New("it has no .yaml, .yml or .json file")
		}
		patterns = []string{"."}
	}
	var picked []string
	for _, pattern := range patterns {
		found := matching(names, pattern, top)
		if len(found) == 0 && top != "" {
			found = matching(names, pattern, "")
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("path %q matches no .yaml, .yml or .json file", pattern)
		}
		picked = append(picked, found...)
	}
	slices.Sort(picked)
	return slices.Compact(picked), nil
}

// matching returns the names that match after prefix, or lie in a folder that does.
func matching(names []string, pattern, prefix string) (found []string) {
	pattern = path.Clean(pattern)
	for _, name := range names {
		for part := strings.TrimPrefix(name, prefix); part != "." && part != "/"; part = path.Dir(part) {
			if pattern == "." || pattern == part || doublestar.MatchUnvalidated(pattern, part) {
				found = append(found, name)
				break
			}
		}
	}
	return found
}
