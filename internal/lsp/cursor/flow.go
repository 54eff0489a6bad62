package cursor

// maxFlowDepth bounds the recursion. The rest of a line that nests deeper is passed over.
const maxFlowDepth = 200

func (r *reader) startsFlow(at int) bool {
	return hasPrefix(r.text, at, "[") || hasPrefix(r.text, at, "{") && !hasPrefix(r.text, at, "{{")
}

// readFlow reads the collection that opens at an offset, and returns its end. One that is not closed
// ends before the first line that is indented by no more than indent.
func (r *reader) readFlow(node *Node, at, indent, depth int) int {
	if depth > maxFlowDepth {
		return lineAt(r.text, at).end
	}
	isList := r.text[at] == '['
	at++
	for afterComma := true; ; {
		next, atCursor, goesOn := r.skipGap(at, indent)
		if atCursor && afterComma && (!goesOn || r.offset < next || r.endsEntry(next)) {
			if isList {
				r.setValue(node.add(&Node{IsItem: true}), r.emptyAtCursor(), true)
			} else {
				r.addKey(node, r.emptyAtCursor(), true)
			}
		}
		if !goesOn {
			return next
		}
		afterComma = r.text[next] == ','
		switch {
		case afterComma:
			at = next + 1
		case r.endsEntry(next):
			return next + 1
		case isList:
			at = r.readFlowValue(node.add(&Node{IsItem: true}), next, indent, depth)
		case r.startsFlow(next):
			at = r.readFlow(node.add(&Node{Bare: true}), next, indent, depth+1)
		default:
			s := r.scan(next, true, true)
			field := r.addKey(node, s, true)
			if at = s.end; s.colon >= 0 {
				at = r.readFlowValue(field, s.colon+1, indent, depth)
			}
		}
	}
}

func (r *reader) readFlowValue(node *Node, from, indent, depth int) int {
	at := r.skipProperties(skipSpace(r.text, from))
	if r.startsFlow(at) {
		return r.readFlow(node, at, indent, depth+1)
	}
	s := r.scan(at, true, false)
	if s.end > at {
		r.setValue(node, s, true)
	} else if (Span{from, at}).Touches(r.offset) {
		r.setValue(node, r.emptyAtCursor(), true)
	}
	return s.end
}

func (r *reader) endsEntry(at int) bool {
	return r.text[at] == ',' || r.text[at] == ']' || r.text[at] == '}'
}

// skipGap passes over white space and comments, and reports whether the cursor is in that white space.
// If the collection does not go on, next is the end of its last line.
func (r *reader) skipGap(at, indent int) (next int, atCursor, goesOn bool) {
	for end := -1; ; {
		content := skipSpace(r.text, at)
		isEmpty := content == len(r.text) || isBreak(r.text[content]) || r.text[content] == '#'
		if end >= 0 && !isEmpty && content-at <= indent && !r.endsEntry(content) {
			return end, atCursor, false
		}
		atCursor = atCursor || Span{at, content}.Touches(r.offset)
		if !isEmpty {
			return content, atCursor, true
		}
		end = lineAt(r.text, content).end
		if at = after(r.text, end); at > len(r.text) {
			return end, atCursor, false
		}
	}
}
