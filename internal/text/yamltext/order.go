package yamltext

import (
	"cmp"
	"maps"
	"slices"
	"unicode"
)

// sortedKeys gives the order that the YAML library gives to a map. That order has
// cycles (v1beta < v2 < v10 < v1beta), so the library's result depends on Go's random
// map order. Starting from byte order makes it repeatable.
func sortedKeys(fields map[string]any) []string {
	keys := slices.Sorted(maps.Keys(fields))
	slices.SortStableFunc(keys, func(a, b string) int { return compareKeys([]rune(a), []rune(b)) })
	return keys
}

// compareKeys puts letters after other characters, and compares runs of digits as numbers.
func compareKeys(a, b []rune) int {
	i := 0
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	if i == len(a) || i == len(b) {
		return cmp.Compare(len(a), len(b))
	}
	switch aIsLetter, bIsLetter := unicode.IsLetter(a[i]), unicode.IsLetter(b[i]); {
	case aIsLetter && bIsLetter:
		return cmp.Compare(a[i], b[i])
	case aIsLetter:
		return 1
	case bIsLetter:
		return -1
	}
	// A zero in the middle of a number is not a leading zero.
	var start int64
	if a[i] == '0' || b[i] == '0' {
		for j := i - 1; j >= 0 && unicode.IsDigit(a[j]); j-- {
			if a[j] != '0' {
				start = 1
			}
		}
	}
	aNumber, aDigits := leadingNumber(start, a[i:])
	bNumber, bDigits := leadingNumber(start, b[i:])
	return cmp.Or(cmp.Compare(aNumber, bNumber), cmp.Compare(aDigits, bDigits), cmp.Compare(a[i], b[i]))
}

// leadingNumber appends the digits at the beginning of text to start.
func leadingNumber(start int64, text []rune) (number int64, digits int) {
	for number = start; digits < len(text) && unicode.IsDigit(text[digits]); digits++ {
		number = number*10 + int64(text[digits]-'0')
	}
	return number, digits
}
