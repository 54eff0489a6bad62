package manifest

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v3"
)

// maxRepeatsReported is for each object; the server stops at the same number.
const maxRepeatsReported = 100

// reportRepeatedKeys gives each repeated key to the object that it is written in.
// Those of an enclosing list go to its first item. Overriding a merged key is no repeat.
func (s *source) reportRepeatedKeys(objects []*Object) {
	if len(objects) == 0 {
		return
	}
	if s.tree() == nil {
		// The two parsers disagree about this text, so the key cannot be named.
		if !bytes.Contains(s.text, []byte("<<")) {
			objects[0].Findings = append(objects[0].Findings, *errorAt(s.start(), RuleDuplicateKey, "duplicate field", ""))
		}
		return
	}
	finder := repeatFinder{source: s, owners: map[*yaml.Node]*Object{}}
	for _, o := range objects {
		finder.owners[o.Node().value] = o
	}
	finder.walk(s.tree(), objects[0], nil)
}

type repeatFinder struct {
	source *source
	owners map[*yaml.Node]*Object
}

func (f *repeatFinder) walk(node *yaml.Node, owner *Object, steps []string) {
	if o := f.owners[node]; o != nil {
		owner, steps = o, nil
	}
	if node.Kind == yaml.SequenceNode {
		for i, item := range node.Content {
			f.walk(item, owner, append(steps, indexStep(i)))
		}
		return
	}
	seen := map[string]*yaml.Node{}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if isMergeKey(key) {
			f.walk(value, owner, steps)
			continue
		}
		name, _ := keyName(key)
		steps := append(steps, "."+name)
		if first := seen[name]; first != nil {
			f.report(owner, steps, first, key)
		} else {
			seen[name] = key
		}
		f.walk(value, owner, steps)
	}
}

func (f *repeatFinder) report(owner *Object, steps []string, first, again *yaml.Node) {
	if owner.Skip != "" || len(owner.Findings) >= maxRepeatsReported {
		return
	}
	field := joinSteps(steps)
	hint := fmt.Sprintf("first set on line %d; keep one of the two", f.source.line(first.Line).number)
	if field == "apiVersion" || field == "kind" {
		hint = fmt.Sprintf(`first set on line %d; is a "---" missing between two objects?`, f.source.line(first.Line).number)
	}
	owner.addError(f.source.at(again), RuleDuplicateKey, field, "duplicate field", hint)
}

func indexStep(i int) string { return "[" + strconv.Itoa(i) + "]" }

func joinSteps(steps []string) string { return strings.TrimPrefix(strings.Join(steps, ""), ".") }
