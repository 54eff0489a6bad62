// Package spelling finds the name that a misspelt one was meant to be.
package spelling

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/crdkit/crdkit/internal/text/hint"
)

// Nearest returns the name that is closest to typed, or "" if none is close.
// Case is ignored, and the order of names does not matter. Of two that are as close,
// one with the same letters wins, so "nmae" is "name" and not "image".
func Nearest(typed string, names []string) string {
	limit := min(max(len(typed)/3, 2), len(typed)/2, 4)
	nearest, least := "", 2*limit+1
	for _, name := range names {
		if name == typed || len(typed) > len(name)+limit {
			continue
		}
		cost := 2 * levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name))
		if cost <= 2*limit && slices.Equal(letters(typed), letters(name)) {
			cost--
		}
		if cost < least || cost == least && name < nearest {
			nearest, least = name, cost
		}
	}
	return nearest
}

func letters(word string) []rune { return slices.Sorted(slices.Values([]rune(strings.ToLower(word)))) }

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
