package fix

import (
	"fmt"
	"strings"

	"github.com/crdkit/crdkit/internal/text/hint"
	"github.com/crdkit/crdkit/internal/verdict/reference"
)

// changeReference corrects a selector's label, a key or a port, or an object's name.
func (p fixer) changeReference(meant string) []Fix {
	if !p.isLiteral() {
		return nil
	}
	if key, value, isLabel := strings.Cut(meant, "="); isLabel {
		return changeTo(meant, p.changeLabel(key, value))
	}
	typed, isPart := p.lastQuoted()
	if !isPart {
		absent, _ := hint.LeadingObject(p.Message)
		typed, meant = absent.Name, asWritten(meant, absent.Name)
	}
	if typed != p.node.Value {
		return nil
	}
	return changeTo(meant, p.rewrite(p.node.ValueSpan, meant))
}

// asWritten returns the words of a rendered name that are nearest to what was typed. Kustomize adds its
// prefix, suffix and hash to a reference itself, and only if that has the name without them.
func asWritten(rendered, typed string) string {
	words, best := strings.Split(rendered, "-"), rendered
	for count := len(words) - 1; count > 0; count-- {
		for start := 0; start+count <= len(words); start++ {
			if name := strings.Join(words[start:start+count], "-"); name != typed && distance(name, typed) < distance(best, typed) {
				best = name
			}
		}
	}
	return best
}

func (p fixer) changeLabel(key, value string) []Edit {
	switch {
	case !p.isNamedByField() || !strings.Contains(p.Message, p.node.Key+"="+p.node.Value):
		return nil
	case key == p.node.Key:
		return p.rewrite(p.node.ValueSpan, value)
	case value == p.node.Value:
		return p.renameKey(key)
	}
	return nil
}

// referToObject corrects the kind or the namespace that stands beside a reference's name.
func (p fixer) referToObject(meant hint.Object) []Fix {
	absent, _ := hint.LeadingObject(p.Message)
	if !p.isNamedByField() || p.node.Value != absent.Name {
		return nil
	}
	var edits []Edit
	switch kind, namespace := p.node.Parent.Get("kind"), p.node.Parent.Get("namespace"); {
	case meant.Kind != absent.Kind:
		if kind != nil && kind.Value == absent.Kind {
			edits = p.rewrite(kind.ValueSpan, meant.Kind)
		} else if kind == nil && p.node.Parent.Key == "scaleTargetRef" {
			edits = p.addField(p.node, "kind", meant.Kind) // KEDA's default is Deployment
		}
	case meant.Namespace == "" || !reference.MayNameNamespace(p.Field):
	case namespace == nil:
		edits = p.addField(p.node, "namespace", meant.Namespace)
	case namespace.Value == absent.Namespace:
		edits = p.rewrite(namespace.ValueSpan, meant.Namespace)
	}
	return []Fix{{fmt.Sprintf("Refer to %s", meant), edits}}
}
