package helm

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// maxCandidates bounds the runs for one finding.
const maxCandidates = 8

// value is one of the values that the templates saw.
type value struct {
	path    []string
	content any
}

// candidate is a value that may have made a field. A run with it changed tells.
type candidate struct {
	value
	changed any
	// exact is set if the field has the value's content, and nothing else.
	exact bool
	// line is set if the value is a string of YAML that holds the field. It is the field's text there.
	line  string
	score int
}

func (c candidate) identity() string { return fmt.Sprintf("%q %#v", c.path, c.changed) }

// explains compares a field with the document that a run gave with the value changed.
func (c candidate) explains(field, document manifest.Node) bool {
	path := pathOf(field)
	after := follow(document, path)
	if gone := c.changed == (removed{}) || c.changed == (renamed{}); !after.Exists() {
		// A switch that takes the field out did not write it.
		return document.Exists() && (gone || c.line != "")
	}
	return !sameNode(field, after, 0)
}

// oddCharacter is one that few fields allow in a name, a label or an image.
var oddCharacter = lazyregexp.New(`[^a-z0-9./:-]`)

// isMisused reports whether the value is valid, and the template that prints it causes the error.
func (c candidate) isMisused(field manifest.Node, message string, isSet bool) bool {
	text, isScalar := scalarText(c.content)
	if !isScalar || !field.IsScalar() {
		return false
	}
	if upstream.WrongType(message) {
		_, isString := c.content.(string)
		// Quotes in the values file do not reach the output, so only the template can add or drop them.
		return upstream.WantsString(message) && !upstream.GotNull(message) || !isString && c.content != nil && field.IsQuoted()
	}
	rest := strings.Replace(field.Text(), text, "", 1)
	return rest != field.Text() && rest != "" && !oddCharacter().MatchString(text) && (oddCharacter().MatchString(rest) || !isSet && text != "")
}

type readsKey string

// candidates lists the values that may have made a field, the likeliest first.
func (o *origin) candidates(template string, field manifest.Node, w writer, message string) (found []candidate) {
	if w.literal && len(w.actions) == 0 {
		return nil
	}
	if o.values == nil {
		walkValues(o.out.values, nil, func(path []string, content any) { o.values = append(o.values, value{path, content}) })
	}
	holder, _ := o.top.holder(template)
	named, path, text := o.referenced(template, w.actions...), pathOf(field), field.Text()
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && slices.Contains(path, "data") {
		text += "\n" + string(decoded)
	}
	line := ""
	if steps := field.Path(); len(steps) > 1 && steps[len(steps)-2].IsMap() && !w.literal {
		line = field.Key() + ":"
	}
	nearby := o.referenced(template, o.linesBefore(w.span)...)
	inFile := once(o.loaded, readsKey(template), func() *reads {
		r := newReads()
		r.add(o.top.source(template), holder.scope)
		return r
	})
	lower, blamesKey := strings.ToLower(text), upstream.BlamesKey(message)
	for _, v := range o.values {
		if !hasPrefix(v.path, holder.scope) {
			continue
		}
		c, shared := candidate{value: v, changed: removed{}}, sharedSuffix(v.path, path)
		own, isScalar := scalarText(v.content)
		isNamed := slices.ContainsFunc(named, func(p []string) bool { return slices.Equal(p, v.path) })
		c.exact = sameValue(field, v.content, 0) && (own != "" || !isScalar || shared > 0 || isNamed)
		switch {
		case blamesKey && shared > 0:
			c.score, c.changed = 40, renamed{}
		case line != "" && strings.Contains(own, line) && strings.Contains(own, field.Text()):
			c.score, c.line, c.changed = 20, line, strings.ReplaceAll(own, line, "x"+line)
			if whole := line + " " + field.Text(); strings.Contains(own, whole) {
				c.line = whole
			}
		case blamesKey && own != field.Key():
			continue
		case blamesKey, isScalar && c.exact:
			c.score, c.changed = 30, different(v.content)
		case c.exact:
			c.score = 30
		case isScalar && field.IsScalar() && (isNamed || shared > 0 || len(own) > 1 && strings.Contains(lower, strings.ToLower(own))):
			if c.score, c.changed = 5+min(len(own)/8, 4), different(v.content); strings.Contains(text, own) && oddCharacter().MatchString(own) {
				c.score += 12
			}
		case !isScalar && (isNamed && field.IsScalar() || !w.literal && shared > 0 && field.IsList() == isList(v.content)):
			c.score = 5
		default:
			continue
		}
		if c.score += 4 * min(shared, 5); isNamed || slices.ContainsFunc(named, func(p []string) bool { return hasPrefix(v.path, p) }) {
			c.score += 10
		}
		// Large charts repeat a block for each component, with the same defaults.
		if overlaps(v.path, nearby) {
			c.score += 6
		} else if inFile.paths[strings.Join(v.path[:min(len(v.path), len(holder.scope)+2)], ".")] {
			c.score += 3
		}
		if o.isSet(v.path) {
			c.score += 11
		}
		found = append(found, c)
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	return found[:min(len(found), maxCandidates)]
}

func isList(content any) bool {
	_, ok := content.([]any)
	return ok
}

// sharedSuffix counts the keys that two paths end in. Lists' indexes need not be equal, and do not count.
func sharedSuffix(a, b []string) (count int) {
	for i := 1; i <= min(len(a), len(b)); i++ {
		x, y := a[len(a)-i], b[len(b)-i]
		if isIndex(x) && isIndex(y) {
			continue
		}
		if x != y {
			break
		}
		count++
	}
	return count
}

func isIndex(key string) bool { return key != "" && strings.Trim(key, "0123456789") == "" }

// scalarText is a value as a template prints it, but for a large number.
func scalarText(content any) (text string, isScalar bool) {
	if _, isMap := asMap(content); isMap || isList(content) {
		return "", false
	}
	switch content := content.(type) {
	case nil:
		return "", true
	case string:
		return content, true
	case float64:
		return strconv.FormatFloat(content, 'f', -1, 64), true
	}
	return fmt.Sprint(content), true
}

// different returns a value that a template is likely to take in the place of another.
func different(content any) any {
	switch content := content.(type) {
	case bool:
		return !content
	case float64:
		return content + max(content/1e6-1, 0) + 1
	case int64:
		return content + 1
	case int:
		return content + 1
	}
	text, _ := scalarText(content)
	if first := text[:min(len(text), 1)]; isIndex(first) {
		return "1" + text
	}
	return "x" + text
}

func sameValue(node manifest.Node, content any, depth int) bool {
	if text, isScalar := scalarText(content); isScalar {
		return node.IsScalar() && (node.Text() == text || content == nil && node.Text() == "null" || isLargeNumber(content) && node.Text() == fmt.Sprint(content))
	}
	if depth > maxValueDepth {
		return false
	}
	if items, ok := content.([]any); ok {
		return node.IsList() && !node.Item(len(items)).Exists() && (len(items) == 0 || node.Item(len(items)-1).Exists()) &&
			slices.EqualFunc(node.Items(), items, func(n manifest.Node, item any) bool { return sameValue(n, item, depth+1) })
	}
	entries, _ := asMap(content)
	for key, entry := range entries {
		if !sameValue(node.Get(key), entry, depth+1) {
			return false
		}
	}
	return node.IsMap() && len(node.Fields()) == len(entries)
}

// isLargeNumber picks out what a template prints with an exponent.
func isLargeNumber(content any) bool {
	number, _ := content.(float64)
	return number >= 1e6
}

func sameNode(a, b manifest.Node, depth int) bool {
	same := func(a, b manifest.Node) bool { return a.Key() == b.Key() && sameNode(a, b, depth+1) }
	return depth > maxValueDepth || a.Text() == b.Text() && slices.EqualFunc(a.Fields(), b.Fields(), same) && slices.EqualFunc(a.Items(), b.Items(), same)
}
