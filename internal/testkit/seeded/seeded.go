// Package seeded makes the property tests of a package that imports it
// repeatable. Pass -rapid.seed=0 to explore with a random seed.
package seeded

import (
	"flag"

	_ "pgregory.net/rapid" // defines the flags
)

func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
}
