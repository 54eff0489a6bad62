package helm

import (
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// chain is a run of field names in a template, such as .Values.image.tag or $item.name.
type chain struct {
	keys []string
	// absolute is set if the keys follow .Values.
	absolute bool
	// end is the offset that follows it.
	end int
}

var (
	actionPattern = lazyregexp.New(`(?s)\{\{.*?\}\}`)
	chainPattern  = lazyregexp.New(`(?:\)*\.[\pL_][\pL\d_]*)+`)
	quotedWords   = lazyregexp.New("[\"`]([^\"`\\s]+)[\"`]")
	// asCondition is an action that only tests values. asScope makes one the dot.
	asCondition = lazyregexp.New(`^\{\{-?\s*(else\s+)?if\s`)
	asScope     = lazyregexp.New(`^\{\{-?\s*(else\s+)?with\s`)
	// wholeDot is a use of the dot itself, and not of one of its fields.
	wholeDot = lazyregexp.New(`[\s(]\.[\s)|}]`)
)

func chainsIn(action string) (chains []chain) {
	for _, at := range chainPattern().FindAllStringIndex(action, -1) {
		c := chain{keys: strings.Split(strings.ReplaceAll(action[at[0]:at[1]], ")", ""), ".")[1:], end: at[1]}
		if i := slices.Index(c.keys, "Values"); i >= 0 {
			c.keys, c.absolute = c.keys[i+1:], true
		}
		chains = append(chains, c)
	}
	return chains
}

// reads is what a chart's templates may read, whichever conditions hold. It errs towards too much.
type reads struct {
	// paths holds each absolute chain and its prefixes, joined with dots.
	paths map[string]bool
	// names holds the keys of the other chains, and quoted words, as index and get take them.
	names map[string]bool
	// entered holds the ends of chains whose fields may be read by other chains, and whole
	// those that may be printed as they are. One that is not absolute is known by "*." and its last key.
	entered, whole map[string]bool
}

func newReads() *reads {
	return &reads{paths: map[string]bool{}, names: map[string]bool{}, entered: map[string]bool{}, whole: map[string]bool{}}
}

// scopeReach is how many actions after a with are searched for a use of the whole dot.
const scopeReach = 3

// add notes what a template reads. scope is the path of its .Values.
func (r *reads) add(text string, scope []string) {
	actions := actionPattern().FindAllString(text, -1)
	for i, action := range actions {
		if strings.HasPrefix(strings.TrimLeft(action, "{- "), "/*") {
			continue
		}
		isCondition, isWhole := asCondition().MatchString(action), true
		if asScope().MatchString(action) {
			isWhole = slices.ContainsFunc(actions[i+1:min(i+1+scopeReach, len(actions))], wholeDot().MatchString)
		}
		end := func(id string) {
			r.entered[id], r.whole[id] = true, r.whole[id] || isWhole && !isCondition
		}
		for _, c := range chainsIn(action) {
			if !c.absolute {
				for _, key := range c.keys {
					r.names[key] = true
				}
				end("*." + c.keys[len(c.keys)-1])
				continue
			}
			path := below(scope, c.keys...)
			if len(c.keys) > 0 && c.keys[0] == "global" {
				path = c.keys
			}
			for n := range path {
				r.paths[strings.Join(path[:n+1], ".")] = true
			}
			if !isCondition || strings.Contains(action, `"`) || strings.Contains(action[c.end:], ").") {
				end(strings.Join(path, "."))
			}
		}
		for _, match := range quotedWords().FindAllStringSubmatch(action, -1) {
			for _, word := range append(strings.Split(match[1], "."), match[1]) {
				r.names[word] = true
			}
			end("*." + match[1])
		}
	}
}

// reach says whether a template may read a key by its name, and whether one may print a map that holds it.
// The values of a whole chart, which lie at scope, are passed around too often for that to count.
func (r *reads) reach(path, scope []string) (named, printed bool) {
	entered := false
	for n := len(scope); n < len(path); n++ {
		id := strings.Join(path[:n], ".")
		if n > len(scope) {
			// Only a map that was entered can have its fields read by other chains.
			entered = entered && r.names[path[n-1]]
			printed = printed || r.whole[id] || entered && r.whole["*."+path[n-1]]
		}
		entered = entered || r.entered[id]
	}
	return r.paths[strings.Join(path, ".")] || entered && r.names[path[len(path)-1]], printed
}

// keysBelow lists the keys that absolute chains read in a map.
func (r *reads) keysBelow(path []string) (keys []string) {
	prefix := strings.Join(below(path, ""), ".")
	for read := range r.paths {
		if key, ok := strings.CutPrefix(read, prefix); ok && !strings.Contains(key, ".") {
			keys = append(keys, key)
		}
	}
	return keys
}
