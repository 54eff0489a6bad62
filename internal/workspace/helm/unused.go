package helm

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/text/spelling"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// RuleUnusedValue is the rule of a key that a chart ignores.
const RuleUnusedValue = "unused-value"

// maxUnusedRuns bounds the runs that tell which of the suspected keys change the output.
const maxUnusedRuns = 12

// unusedValue is a key that the user set, and that the chart neither has nor reads.
type unusedValue struct {
	path []string
	// nearest is the chart's key that was probably meant, or "".
	nearest string
}

// findUnused does no work if the chart's values have every key.
func (in *install) findUnused(ctx context.Context, out *output) []unusedValue {
	unknown := unknownKeys(out.parts, in.Values, nil)
	if len(unknown) == 0 {
		return nil
	}
	r := readsOf(out.parts, in.Values)
	var suspects []unusedValue
	for _, path := range unknown {
		owner, key, parent := out.parts.owner(path), path[len(path)-1], path[:len(path)-1]
		known, _ := defaultKeys(out.parts, parent)
		read, scope := path, owner.scope
		if isGlobal(owner, path) {
			read, scope = path[len(scope):], nil
		}
		u := unusedValue{path, spelling.Nearest(key, append(known, r.keysBelow(read[:len(read)-1])...))}
		named, printed := r.reach(read, scope)
		if !isGlobal(owner, path) && owner.parent != nil && !named {
			named, _ = r.reach(path, nil) // a parent can read its subchart's values
		}
		content, _ := valueAt(in.Values, path)
		// These are often meant, unless the key looks like a typo.
		mayBeIntended := printed || content == nil || strings.HasPrefix(key, "x-") || strings.HasPrefix(key, ".") || strings.HasPrefix(key, "_")
		if !named && (!mayBeIntended || u.nearest != "") && !documented(owner, path) {
			suspects = append(suspects, u)
		}
	}
	runs := 0
	var confirm func([]unusedValue) []unusedValue
	confirm = func(some []unusedValue) []unusedValue {
		if runs++; len(some) == 0 || runs > maxUnusedRuns {
			return nil
		}
		values := in.Values
		for _, u := range some {
			values = without(values, u.path)
		}
		if again := in.run(ctx, values); again.failure == nil && maps.Equal(again.texts, out.texts) {
			return some
		}
		if len(some) == 1 {
			return nil
		}
		return slices.Concat(confirm(some[:len(some)/2]), confirm(some[len(some)/2:]))
	}
	return confirm(suspects)
}

func isGlobal(owner *part, path []string) bool {
	return len(path) > len(owner.scope) && path[len(owner.scope)] == "global"
}

// unknownKeys lists the topmost keys that the charts' values lack, where those say which keys there are.
func unknownKeys(top *part, values map[string]any, path []string) (unknown [][]string) {
	known, free := defaultKeys(top, path)
	if free {
		return nil
	}
	for _, key := range sortedKeys(values) {
		if !slices.Contains(known, key) {
			unknown = append(unknown, below(path, key))
		} else if entries, ok := asMap(values[key]); ok {
			unknown = append(unknown, unknownKeys(top, entries, below(path, key))...)
		}
	}
	return unknown
}

// defaultKeys lists the keys that the charts give a map. It is free if its owner leaves it empty, for the user to fill.
func defaultKeys(top *part, path []string) (keys []string, free bool) {
	owner := top.owner(path)
	add := func(defaults map[string]any, path []string) (count int, found bool) {
		content, found := valueAt(defaults, path)
		entries, _ := asMap(content)
		keys = slices.AppendSeq(keys, maps.Keys(entries))
		return len(entries), found
	}
	for p := owner; p != nil; p = p.parent {
		rest := path[len(p.scope):]
		if count, found := add(p.defaults, rest); found && count == 0 && len(rest) > 0 && len(path) > len(owner.scope) {
			free = true
		}
		keys = append(keys, p.dependencyKeys(rest)...)
	}
	if isGlobal(owner, path) {
		for _, p := range top.all() {
			if count, found := add(p.defaults, path[len(owner.scope):]); found && count == 0 {
				free = true
			}
		}
	}
	if len(path) == len(owner.scope) {
		return slices.Concat(keys, sortedKeys(owner.subcharts), []string{"global"}), false
	}
	return keys, free || len(keys) == 0
}

// dependencyKeys lists the keys that a Chart.yaml gives a map: conditions, tags and imported values.
func (p *part) dependencyKeys(path []string) (keys []string) {
	add := func(full ...string) {
		if len(full) > len(path) && hasPrefix(full, path) {
			keys = append(keys, full[len(path)])
		}
	}
	for _, dependency := range p.dependencies {
		for condition := range strings.SplitSeq(dependency.Condition, ",") {
			add(strings.Split(strings.TrimSpace(condition), ".")...)
		}
		for _, imported := range dependency.ImportValues {
			from, to := []string{"exports"}, []string(nil)
			if name, ok := imported.(string); ok {
				from = append(from, name)
			} else if pair, ok := asMap(imported); ok {
				child, _ := pair["child"].(string)
				parent, _ := pair["parent"].(string)
				from, to = strings.Split(child, "."), strings.FieldsFunc(parent, func(r rune) bool { return r == '.' })
			}
			add(to...)
			for _, sub := range p.subcharts {
				content, _ := valueAt(sub.defaults, from)
				walkValues(content, to, func(path []string, _ any) { add(path...) })
			}
		}
	}
	for _, sub := range p.all() {
		for _, dependency := range sub.dependencies {
			for _, tag := range dependency.Tags {
				add("tags", tag)
			}
		}
	}
	return keys
}

// readsOf covers the values and files that tpl may be given too.
func readsOf(top *part, values map[string]any) *reads {
	r := newReads()
	for _, p := range top.all() {
		// A helper reads the values of whichever chart calls it.
		for caller := p; caller != nil; caller = caller.parent {
			for _, file := range p.raw {
				text := string(file.Data)
				if !strings.HasPrefix(file.Name, "charts/") && !strings.HasSuffix(file.Name, ".md") && !strings.HasSuffix(file.Name, ".gotmpl") && !strings.HasPrefix(file.Name, "ci/") &&
					(strings.HasPrefix(file.Name, "templates/") || strings.Contains(text, ".Values")) && (caller == p || strings.Contains(text, "define")) {
					r.add(text, caller.scope)
				}
			}
		}
	}
	walkValues(values, nil, func(path []string, content any) {
		if text, _ := content.(string); strings.Contains(text, "{{") {
			r.add(text, top.owner(path).scope)
		}
	})
	return r
}

// documented reports whether a chart's schema, or a comment in its values, has a key.
func documented(owner *part, path []string) bool {
	for p := owner; p != nil; p = p.parent {
		var schema any
		_ = json.Unmarshal(p.file(schemaFile), &schema) // most charts have none
		if rest := path[len(p.scope):]; inSchema(schema, schema, rest, 0) || inComment(string(p.file(valuesFile)), rest) {
			return true
		}
	}
	return false
}

func inSchema(root, schema any, path []string, references int) bool {
	entries, ok := asMap(schema)
	if len(path) == 0 || !ok || references > 4 {
		return len(path) == 0 && schema != nil && schema != false
	}
	property, _ := valueAt(entries, []string{"properties", path[0]})
	next := []any{property}
	if _, typed := asMap(entries["additionalProperties"]); typed && property == nil {
		next = append(next, entries["additionalProperties"])
	}
	patterns, _ := asMap(entries["patternProperties"])
	for pattern, schema := range patterns {
		if matches, _ := regexp.MatchString(pattern, path[0]); matches {
			next = append(next, schema)
		}
	}
	alternatives := []any{entries["then"], entries["else"]}
	for _, key := range []string{"allOf", "anyOf", "oneOf"} {
		list, _ := entries[key].([]any)
		alternatives = append(alternatives, list...)
	}
	reference, _ := entries["$ref"].(string)
	if pointer, local := strings.CutPrefix(reference, "#/"); local {
		if target, _ := valueAt(root, strings.Split(pointer, "/")); inSchema(root, target, path, references+1) {
			return true
		}
	}
	return slices.ContainsFunc(next, func(s any) bool { return inSchema(root, s, path[1:], references) }) ||
		slices.ContainsFunc(alternatives, func(s any) bool { return inSchema(root, s, path, references) })
}

var (
	keyLine       = lazyregexp.New(`^( *)([\w./-]+):`)
	commentedLine = lazyregexp.New(`^( *)#+ ?( *)([\w./-]+):(\s|$)`)
)

// inComment looks for a key that is commented out in its map.
func inComment(values string, path []string) bool {
	type level struct {
		key    string
		indent int
	}
	var open []level
	for line := range strings.SplitSeq(values, "\n") {
		match, indent := keyLine().FindStringSubmatch(line), 0
		comment := commentedLine().FindStringSubmatch(line)
		switch {
		case match != nil:
			indent = len(match[1])
			open = append(slices.DeleteFunc(open, func(l level) bool { return l.indent >= indent }), level{match[2], indent})
		case comment != nil && comment[3] == path[len(path)-1]:
			// Comments are indented loosely, so any that is within the map counts, if it is not deep inside another key.
			parent := path[:len(path)-1]
			within := len(open) >= len(parent) && slices.EqualFunc(open[:len(parent)], parent, func(l level, key string) bool { return l.key == key })
			if indent = len(comment[1]) + len(comment[2]); within && indent <= 2*len(path)+len(parent)*2-1 {
				return true
			}
		}
	}
	return false
}

// unusedFindings leaves out the keys that only hold a YAML anchor.
func (p positions) unusedFindings(unused []unusedValue) (findings []report.Finding) {
	for _, u := range unused {
		if node := p.userValue(u.path).Written(""); !slices.ContainsFunc(slices.Collect(node.All()), manifest.Node.HasAnchor) || u.nearest != "" && !node.HasAnchor() {
			findings = append(findings, report.Finding{
				Severity: report.Warning, Rule: RuleUnusedValue, Field: fieldOf(u.path),
				Message: "the chart has no such value, and it changes nothing", Hint: spelling.Ask(u.nearest),
			}.At(node.Position()))
		}
	}
	return findings
}
