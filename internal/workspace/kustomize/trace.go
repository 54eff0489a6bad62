package kustomize

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Place is a position in one of the user's files.
type Place struct {
	File                string
	Line, Column, Width int
	Excerpt             string
}

// step is one level of the way to a field of a built object.
type step struct {
	// key is a map's key, or a list's index.
	key string
	// node is what the built object has there.
	node *yaml.Node
}

// Trace finds where the field at a position of the output was written. Kustomize
// keeps no such record, so it is worked out from what each patch holds. message
// helps to choose when the fault lies in a whole map.
func (b *Build) Trace(line, column int, message string) Place {
	object := b.objectAt(line)
	documents := parseAll(object.text)
	if len(documents) == 0 {
		return Place{File: b.Name(), Line: 1}
	}
	final := documents[0]
	var path []step
	if line > object.line || column > 1 { // else it is the object as a whole
		path, _ = pathTo(final, line-object.line+1, column)
	}
	if len(path) > 0 {
		final = path[len(path)-1].node
	}

	var whole []reach
	deepest := reach{depth: -1}
	for _, l := range b.layers(object, documents[0]) {
		r := l.follow(path)
		if r.depth == len(path) {
			whole = append(whole, r)
		} else if r.depth > deepest.depth && l.pointer == nil {
			deepest = r
		}
	}
	if chosen, ok := b.choose(whole, final, message); ok {
		return b.place(chosen)
	}
	if deepest.depth >= 0 {
		return b.place(deepest.spot)
	}
	return Place{File: b.Name(), Line: 1}
}

// reach is how far down a path a layer goes.
type reach struct {
	// spot is the last key or item that it has.
	spot
	depth int
	value *yaml.Node
	// child is set for a JSON patch that writes just beneath the path's end.
	child string
}

func (b *Build) choose(whole []reach, final *yaml.Node, message string) (spot, bool) {
	if final.Kind == yaml.ScalarNode {
		for _, r := range slices.Backward(whole) {
			if r.value.Value == final.Value {
				return r.spot, true
			}
		}
		// A namespace, a label or a count of replicas may come from a kustomization itself.
		for _, k := range slices.Backward(b.settings()) {
			if found := findSetting(k.node, final.Value); found != nil {
				return k.at(found), true
			}
		}
		slices.Reverse(whole)
	}
	// A rule on a map usually names the fields that it is about.
	for i, r := range slices.Backward(whole) {
		if r.child != "" && names(message, r.child) {
			return r.spot, true
		}
		for pair := range slices.Chunk(r.value.Content, 2) {
			if i > 0 && r.child == "" && r.value.Kind == yaml.MappingNode && names(message, pair[0].Value) && introduces(whole[:i], pair[0].Value, pair[1]) {
				return r.at(pair[0]), true
			}
		}
	}
	for _, r := range whole {
		if r.child == "" {
			return r.spot, true
		}
	}
	return spot{}, false
}

// introduces says whether a patch's field is its own doing, not the way to one further down.
func introduces(earlier []reach, key string, val *yaml.Node) bool {
	return val.Kind == yaml.ScalarNode || !slices.ContainsFunc(earlier, func(r reach) bool { return value(r.value, key) != nil })
}

func names(message, field string) bool {
	return regexp.MustCompile(`(?i)(^|\W)` + regexp.QuoteMeta(strings.ToValidUTF8(field, "")) + `($|\W)`).MatchString(message)
}

// findSetting looks for a value among those that a kustomization sets.
func findSetting(node *yaml.Node, wanted string) *yaml.Node {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && (i%2 == 0 || slices.Contains([]string{"target", "resources", "name", "kind", "apiVersion", "path"}, node.Content[i-1].Value)) {
			continue
		}
		if child.Kind == yaml.ScalarNode && child.Value == wanted && wanted != "" {
			return child
		}
		if found := findSetting(child, wanted); found != nil {
			return found
		}
	}
	return nil
}

func (b *Build) objectAt(line int) built {
	after, _ := slices.BinarySearchFunc(b.objects, line+1, func(o built, line int) int { return o.line - line })
	return b.objects[max(after-1, 0)]
}

// pathTo finds the key, or else the list item, at a position.
func pathTo(node *yaml.Node, line, column int) ([]step, bool) {
	for i, child := range node.Content {
		next, marker := step{strconv.Itoa(i), child}, child
		if node.Kind == yaml.MappingNode {
			if i%2 == 0 {
				continue
			}
			next.key, marker = node.Content[i-1].Value, node.Content[i-1]
		}
		if rest, found := pathTo(child, line, column); found {
			return append([]step{next}, rest...), true
		}
		if marker.Line == line && (marker.Column == column || node.Kind == yaml.SequenceNode) {
			return []step{next}, true
		}
	}
	return nil, false
}

func (l layer) follow(path []step) reach {
	r := reach{spot: l.spot, value: l.node}
	if l.pointer != nil {
		r.spot = l.at(l.written)
		for i, part := range l.pointer {
			if i == len(path) {
				r.child = part
				return r
			}
			if part != path[i].key && part != "-" {
				return r
			}
			r.depth++
		}
	}
	for _, next := range path[r.depth:] {
		marker, child := entry(r.value, next.key)
		if r.value.Kind == yaml.SequenceNode {
			marker = sameItem(r.value.Content, next)
			child = resolved(marker)
		}
		if marker == nil {
			break
		}
		r = reach{spot: l.at(marker), depth: r.depth + 1, value: child}
	}
	return r
}

// mergeKeys are those by which patches most often match a list's items.
var mergeKeys = []string{"mountPath", "containerPort", "name", "port", "type"}

// sameItem finds a list's item in a layer, where a merge may have moved it.
func sameItem(list []*yaml.Node, wanted step) *yaml.Node {
	for _, key := range mergeKeys {
		if identity := text(wanted.node, key); identity != "" {
			if i := slices.IndexFunc(list, func(item *yaml.Node) bool { return text(item, key) == identity }); i >= 0 {
				return list[i]
			}
			if key != "name" {
				break
			}
			// The name may have been changed to follow the object that it refers to.
			if i := slices.IndexFunc(list, func(item *yaml.Node) bool {
				return strings.Contains(identity, text(item, key)) || strings.Contains(text(item, key), "${")
			}); i >= 0 {
				return list[i]
			}
			return nil
		}
	}
	if i, err := strconv.Atoi(wanted.key); err == nil && i < len(list) {
		return list[i]
	}
	return nil
}

// maxExcerpt is the longest line that is shown.
const maxExcerpt = 2 << 10

// mayHoldSecret matches a line in flow style that has a Secret beside the field.
var mayHoldSecret = regexp.MustCompile(`literals|stringData|kind\W+Secret\b`)

func (b *Build) place(s spot) Place {
	p := Place{File: b.display(s.file.path), Line: s.node.Line + s.lines, Column: s.node.Column + s.columns, Width: max(utf8.RuneCountInString(s.node.Value), 1)}
	if p.Line >= 1 && p.Line <= len(s.file.lines) && len(s.file.lines[p.Line-1]) <= maxExcerpt && !mayHoldSecret.MatchString(s.file.lines[p.Line-1]) {
		p.Excerpt = s.file.lines[p.Line-1]
	}
	return p
}
