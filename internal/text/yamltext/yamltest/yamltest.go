// Package yamltest generates JSON values that are hard to write as YAML, for property tests.
package yamltest

import (
	"math"
	"strings"

	"pgregory.net/rapid"

	_ "github.com/crdkit/crdkit/internal/testkit/seeded" // fixes the seed
)

// Strings mean something else in some YAML, or need an escape.
var Strings = []string{
	"", "<<", "<<:", "<<: *a", "=", "~", "null", "y", "No", "on", "true", "017", "0o17", "0x1F", "0b11", "1_000", "1:30", "1e3", ".5", "-0", ".inf", ".NaN",
	"2030-01-31", "2030-01-31T10:00:00Z", "---", "...", "-", "- ", "?", "? ", ":", ": ", "#", " #", "&a", "*a", "!!str", "|", ">", "%", "@", "`", "{", "}", "[", "]", ",",
	"'", `"`, `\`, `\0`, " ", "  ", "\t", "\n", "\n\n", "\r", "\r\n", "\n---\n", "# end of backup: 1 documents\n",
	"\x00", "\x1b", "\x7f", "\u0080", "\u0085", "\u009f", "\u00a0", "\u2028", "\u2029", "\ufeff", "\ufffd", "\ufffe", "\uffff", "é", "😀", "\U0010ffff",
	"word", strings.Repeat("k", 1100), strings.Repeat("some words ", 12),
}

var text = rapid.OneOf(
	rapid.SampledFrom(Strings),
	rapid.Map(rapid.SliceOfN(rapid.SampledFrom(Strings), 2, 5), func(parts []string) string { return strings.Join(parts, "") }),
	rapid.String(),
)

var scalar = rapid.OneOf(
	text.AsAny(),
	text.AsAny(),
	rapid.Int64().AsAny(),
	rapid.Float64().Filter(func(f float64) bool { return f != 0 }).AsAny(), // Kubernetes reads -0 as 0
	rapid.SampledFrom([]any{nil, true, false, int64(math.MaxInt64), int64(math.MinInt64), int64(1<<53 + 1), 1e19, 1e21, 1e-7, math.MaxFloat64, math.SmallestNonzeroFloat64}),
)

// Object generates a JSON object of any content.
func Object() *rapid.Generator[map[string]any] { return rapid.MapOfN(text, value(3), 0, 6) }

func value(depth int) *rapid.Generator[any] {
	if depth == 0 {
		return scalar
	}
	child := value(depth - 1)
	return rapid.OneOf(scalar, rapid.SliceOfN(child, 0, 4).AsAny(), rapid.MapOfN(text, child, 0, 4).AsAny())
}
