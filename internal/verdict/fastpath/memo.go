package fastpath

import (
	"maps"
	"os"
	"slices"
	"strconv"

	"k8s.io/utils/lru"
)

const (
	// memoEntries is for each version of a CRD.
	memoEntries = 1024
	// memoValueBytes keeps the memo to the small values that objects really share,
	// such as a defaulted path match or a reference to one Gateway.
	memoValueBytes = 512
)

// memo caches the values that passed a level's rules, with what that cost. The zero memo is off.
type memo struct{ costs *lru.Cache }

type memoKey struct {
	level *ruleNode
	value string
}

func newMemo() memo {
	if os.Getenv("CRDKIT_MEMO") == "off" {
		return memo{}
	}
	return memo{lru.New(memoEntries)}
}

func (m memo) run(level *ruleNode, value any, budget int64) (cost int64, hold bool) {
	if m.costs == nil {
		return level.own().run(value, budget)
	}
	encoded, small := appendValue(make([]byte, 0, 128), value)
	if !small {
		return level.own().run(value, budget)
	}
	key := memoKey{level, string(encoded)}
	if known, ok := m.costs.Get(key); ok {
		return known.(int64), true
	}
	if cost, hold = level.own().run(value, budget); hold {
		m.costs.Add(key, cost)
	}
	return cost, hold
}

// appendValue encodes a value as a cache key. Unlike JSON it tells 1 from
// 1.0, as CEL does, and gives up early on a large value.
func appendValue(text []byte, value any) (_ []byte, small bool) {
	small = true
	switch value := value.(type) {
	case nil:
		text = append(text, 'n')
	case bool:
		text = strconv.AppendBool(text, value)
	case int64:
		text = strconv.AppendInt(append(text, 'i'), value, 10)
	case float64:
		text = strconv.AppendFloat(append(text, 'd'), value, 'x', -1, 64)
	case string:
		if len(value) > memoValueBytes {
			return nil, false
		}
		text = appendString(text, value)
	case []any:
		text = append(text, '[')
		for i := 0; i < len(value) && small; i++ {
			text, small = appendValue(text, value[i])
		}
	case map[string]any:
		text = append(text, '{')
		names := slices.AppendSeq(make([]string, 0, 8), maps.Keys(value))
		slices.Sort(names)
		for i := 0; i < len(names) && small; i++ {
			text, small = appendValue(appendString(text, names[i]), value[names[i]])
		}
	default:
		return nil, false
	}
	return append(text, ';'), small && len(text) <= memoValueBytes
}

func appendString(text []byte, s string) []byte {
	return append(append(strconv.AppendInt(text, int64(len(s)), 10), ':'), s...)
}
