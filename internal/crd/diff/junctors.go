package diff

import "slices"

func branchesOf(s *schema) []schema { return slices.Concat(s.AllOf, s.AnyOf, s.OneOf, negated(s)) }

func negated(s *schema) []schema {
	if s.Not == nil {
		return nil
	}
	return []schema{*s.Not}
}

func (c *comparison) junctors(n *node) {
	old, current := withoutIntOrStringAnyOf(*n.old), withoutIntOrStringAnyOf(*n.current)
	c.junctor(n, "allOf", old.AllOf, current.AllOf, func(_, gained []schema) bool { return all(gained, n.oldObjectsAlwaysMatch) })
	c.junctor(n, "anyOf", old.AnyOf, current.AnyOf, func(lost, gained []schema) bool {
		return len(old.AnyOf) > 0 && len(lost) == 0 || slices.ContainsFunc(gained, n.oldObjectsAlwaysMatch)
	})
	// An added branch does not loosen oneOf: an object may now match two.
	c.junctor(n, "oneOf", old.OneOf, current.OneOf, func(lost, gained []schema) bool {
		return len(old.OneOf) > 0 && len(lost) == 0 && all(gained, n.oldObjectsNeverMatch)
	})
	c.junctor(n, "not", negated(&old), negated(&current), func(_, gained []schema) bool { return all(gained, n.oldObjectsNeverMatch) })
}

func (c *comparison) junctor(n *node, keyword string, old, current []schema, harmless func(lost, gained []schema) bool) {
	lost, gained := subtractBranches(old, current), subtractBranches(current, old)
	if len(lost)+len(gained) == 0 {
		return
	}
	switch at, message := n.key(keyword), change(keyword, show(old), show(current)); {
	case len(current) == 0 || harmless(lost, gained):
		c.add(junctorLoosened, at, "%s", message)
	case len(old) == 0 || keyword == "allOf" && len(lost) == 0:
		c.add(junctorAdded, at, "%s", message)
	default:
		c.add(junctorChanged, at, "%s", message)
	}
}

// subtractBranches counts repeats, since they matter to oneOf.
func subtractBranches(branches, others []schema) (left []schema) {
	shown := showEach(others)
	for _, branch := range branches {
		if i := slices.Index(shown, show(branch)); i >= 0 {
			shown = slices.Delete(shown, i, i+1)
		} else {
			left = append(left, branch)
		}
	}
	return left
}

// withoutIntOrStringAnyOf drops the anyOf that only repeats x-kubernetes-int-or-string.
func withoutIntOrStringAnyOf(s schema) schema {
	const choice = `[{"type":"integer"},{"type":"string"}]`
	if s.XIntOrString && show(s.AnyOf) == choice {
		s.AnyOf = nil
	}
	if s.XIntOrString && len(s.AllOf) > 0 && show(s.AllOf[0]) == `{"anyOf":`+choice+`}` {
		s.AllOf = append([]schema(nil), s.AllOf[1:]...)
	}
	return s
}

// oldObjectsNeverMatch reports whether a branch asks for a field that no old object has.
func (n *node) oldObjectsNeverMatch(branch schema) bool {
	return n.old.Type == "object" && slices.ContainsFunc(branch.Required, n.isNewField)
}

// oldObjectsAlwaysMatch reports whether a branch only constrains fields that no old object has.
func (n *node) oldObjectsAlwaysMatch(branch schema) bool {
	for name := range branch.Properties {
		if !n.isNewField(name) {
			return false
		}
	}
	branch.Properties = nil
	if branch.Not != nil && n.oldObjectsNeverMatch(*branch.Not) {
		branch.Not = nil
	}
	return show(branch) == "{}"
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
