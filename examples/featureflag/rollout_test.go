package main

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	. "github.com/crdkit/crdkit/internal/testkit"
	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
)

func TestRaisingTheRolloutOnlyAddsUsers(t *testing.T) {
	c := startCluster(t, deployed())
	r := c.startReplica(t)
	// Changes arrive in order, so once a later flag shows, the rollout has too.
	markers := 0
	setRollout := func(name string, percent int) {
		Check(t, c.patchSpec(t.Context(), name, fmt.Sprintf(`{"rolloutPercent": %d}`, percent)))
		markers++
		marker := newFlag(fmt.Sprint("marker-", markers))
		Check(t, c.Create(t.Context(), marker))
		r.await(t, marker.Name, "InRollout")
	}

	rapid.Check(t, func(property *rapid.T) {
		flag := newFlag(rapid.StringMatching(`[a-z]{1,12}`).Draw(property, "flag"))
		users := rapid.SliceOfN(rapid.StringN(1, 20, -1), 10, 20).Draw(property, "users")
		low := rapid.IntRange(0, 99).Draw(property, "low")
		high := rapid.IntRange(low+1, 100).Draw(property, "high")
		Check(property, c.Create(t.Context(), flag))
		defer func() { Check(property, c.Delete(t.Context(), flag)) }()

		wasOn := map[string]bool{}
		for _, percent := range []int{low, high} {
			setRollout(flag.Name, percent)
			for _, user := range users {
				on := Must(r.ask(property, flag.Name, user))(property).On
				if on && percent == 0 || !on && (wasOn[user] || percent == 100) {
					property.Fatalf("at %d%%, on is %t for %q, and it was %t", percent, on, user, wasOn[user])
				}
				wasOn[user] = on
			}
		}
	})
}

// A change of hash would move users in and out of every rollout.
func TestBucketsAreStable(t *testing.T) {
	got := [...]int32{bucket("new-checkout", "user-1"), bucket("new-checkout", "user-2"), bucket("search", "user-1")}
	if want := [...]int32{37, 20, 6}; got != want {
		t.Errorf("the buckets are %v, want %v", got, want)
	}
}

func TestBucketsAreEven(t *testing.T) {
	var users [100]int
	for i := range 100_000 {
		users[bucket("search", fmt.Sprint("user-", i))]++
	}
	for i, count := range users {
		if count < 850 || count > 1150 {
			t.Errorf("bucket %d has %d users, want about 1000", i, count)
		}
	}
}
