// Package spelling finds the name that a misspelt one was meant to be.
package spelling

import (
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/crdkit/crdkit/internal/text/hint"
)

// Nearest returns the name that is closest to typed, or "" if none is close.
// Case is no distance, and the order of names does not matter.
func Nearest(typed string, names []string) string {
	limit := min(max(len(typed)/3, 2), len(typed)/2, 4)
	nearest, least := "", limit+1
	for _, name := range names {
		if name == typed || len(typed) > len(name)+limit {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name))
		if distance < least || distance == least && name < nearest {
			nearest, least = name, distance
		}
	}
	return nearest
}

// Hint offers the Nearest name as a question, or is "".
func Hint(typed string, names []string) string {
	return Ask(Nearest(typed, names))
}

// Ask offers a name as a question. It is "" for no name.
func Ask(name string) string {
	if name == "" {
		return ""
	}
	return hint.DidYouMean(name)
}
