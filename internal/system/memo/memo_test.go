package memo

import (
	"context"
	"errors"
	"testing"
)

func TestKeysTellPartsApart(t *testing.T) {
	seen := map[Key]int{}
	for i, parts := range [][]any{
		{"ab"}, {"a", "b"}, {"b", "a"}, {"ab", ""}, {1}, {2}, {true}, {[]string{"a", "b"}}, {[]string{"a b"}}, {KeyOf("ab")},
		{map[string]any{}}, {map[string]any{"a": "b"}}, {map[string]any{"b": "a"}}, {map[string]any{"a": "1"}}, {map[string]any{"a": int64(1)}}, {map[string]any{"a": 1.0}},
		{map[string]any{"a": []any{}}}, {map[string]any{"a": map[string]any{}}}, {map[string]any{"a": []any{"a", "b"}}}, {map[string]any{"a": []any{"b", "a"}}},
	} {
		if earlier, ok := seen[KeyOf(parts...)]; ok {
			t.Errorf("cases %d and %d have one key", earlier, i)
		}
		seen[KeyOf(parts...)] = i
	}
}

func TestIncompletePassesKeepWhatIsNeededAndDoNotGrow(t *testing.T) {
	var table Table
	Put(&table, KeyOf("base"), "kept")
	table.Sweep()
	for i := range 1000 {
		Put(&table, KeyOf(i), i)
		table.SweepIncomplete()
	}
	if got, _ := Get[string](&table, KeyOf("base")); got != "kept" || len(table.entries) != 1+gracePasses {
		t.Errorf("got %q among %d entries", got, len(table.entries))
	}
	if _, ok := Get[int](&table, KeyOf("base")); ok {
		t.Error("a result of another type was found")
	}
	if table.Sweep(); len(table.entries) != 1 {
		t.Errorf("%d entries outlive a complete pass that used one", len(table.entries))
	}
}

func TestOnceKeepsAnErrorUnlessItIsRetriedOrCancelled(t *testing.T) {
	var once Once[string, int]
	calls, failure := 0, errors.New("it failed")
	work := func() (int, error) {
		calls++
		return 0, failure
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, _ = once.Get(cancelled, "key", work)
	_, _ = once.GetOrRetry(t.Context(), "key", work, func(error) bool { return true })
	_, _ = once.Get(t.Context(), "key", work)
	if _, err := once.Get(t.Context(), "key", work); !errors.Is(err, failure) || calls != 3 {
		t.Errorf("got %v after %d calls, want the error of the third", err, calls)
	}
}
