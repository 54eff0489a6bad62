package cursor

import "bytes"

// reader builds one document's nodes, and notes the one at the cursor as it passes.
type reader struct {
	// text ends with the document.
	text   []byte
	offset int
	// open holds the nodes that a later line may belong to, outermost first.
	open     []level
	found    Cursor
	inAction bool
}

type level struct {
	node   *Node
	indent int
}

func read(text []byte, document Span, offset int) Cursor {
	root := &Node{}
	r := &reader{text: text[:document.End], offset: offset, open: []level{{root, -1}}}
	for at := document.Start; at <= len(r.text); {
		at = after(r.text, lineAt(r.text, r.readLine(lineAt(r.text, at))).end)
	}
	if r.inAction {
		r.found = Cursor{}
	}
	r.found.Document, r.found.text, r.found.offset = root, text, offset
	return r.found
}

// readLine reads a line and those that continue it, and returns an offset in the last of them.
func (r *reader) readLine(l line) int {
	switch {
	case l.isBlank():
		if (Span{l.start, l.end}).Touches(r.offset) {
			r.addKey(r.parentAt(r.offset-l.start, false).node, r.emptyAtCursor(), false)
		}
		return l.end
	case r.text[l.content] == '#':
		return l.end
	case hasPrefix(r.text, l.content, "{{") && r.scan(l.content, false, true).colon < 0:
		return r.endOfActions(l)
	}

	var item *Node
	at, from := l.content, l.content
	for hasPrefix(r.text, at, "-") && endsWord(r.text, at+1) {
		item = r.push(at-l.start, true, func(parent *Node) *Node { return parent.add(&Node{IsItem: true}) })
		from, at = at+1, skipSpace(r.text, at+1)
	}
	column := at - l.start
	at = r.skipProperties(at)
	s := r.scan(at, false, true)
	switch {
	case s.colon >= 0 && !r.startsFlow(at):
		field := r.push(column, false, func(parent *Node) *Node { return r.addKey(parent, s, false) })
		return r.readValue(level{field, column}, s.colon+1)
	case item != nil:
		return r.readValue(r.open[len(r.open)-1], from)
	case r.startsFlow(at):
		parent := r.parentAt(column, false)
		return r.readFlow(parent.node, at, parent.indent, 0)
	}
	// A bare word leaves the open nodes as they are, so that it does not take the lines below from their parent.
	parent := r.parentAt(column, false).node
	if parent.Parent != nil && !parent.IsItem && len(parent.Children) == 0 {
		parent.Value, parent.ValueSpan = r.textOf(s.span), s.span // or it is a value on a line of its own
	}
	r.addKey(parent, s, false)
	return l.end
}

// depthAt returns the index in open of the node that a key or a dash in a column belongs to.
func (r *reader) depthAt(column int, isDash bool) int {
	i := len(r.open) - 1
	// A list may start in the column of its key.
	for r.open[i].indent > column || r.open[i].indent == column && (!isDash || r.open[i].node.IsItem) {
		i--
	}
	return i
}

func (r *reader) parentAt(column int, isDash bool) level { return r.open[r.depthAt(column, isDash)] }

func (r *reader) push(column int, isDash bool, add func(parent *Node) *Node) *Node {
	depth := r.depthAt(column, isDash)
	node := add(r.open[depth].node)
	r.open = append(r.open[:depth+1], level{node, column})
	return node
}

func (r *reader) addKey(parent *Node, s scalar, inFlow bool) *Node {
	field := parent.add(&Node{Key: r.textOf(s.span), KeySpan: s.span, Bare: s.colon < 0})
	r.note(Key, field, s, inFlow)
	return field
}

func (r *reader) setValue(node *Node, s scalar, inFlow bool) {
	node.Value, node.ValueSpan = r.textOf(s.span), s.span
	r.note(Value, node, s, inFlow)
}

func (r *reader) note(role Role, node *Node, s scalar, inFlow bool) {
	if s.span.Touches(r.offset) {
		r.found = Cursor{Role: role, Node: node, Span: s.span, Text: r.textOf(s.span), Quoted: s.quoted, InFlow: inFlow}
	}
}

func (r *reader) emptyAtCursor() scalar {
	return scalar{span: Span{r.offset, r.offset}, end: r.offset, colon: -1}
}

// readValue reads what follows a colon or a dash.
func (r *reader) readValue(owner level, from int) int {
	at := r.skipProperties(skipSpace(r.text, from))
	switch {
	case r.startsFlow(at):
		return r.readFlow(owner.node, at, owner.indent, 0)
	case hasPrefix(r.text, at, "|"), hasPrefix(r.text, at, ">"):
		return r.readBlockScalar(owner, lineAt(r.text, at).end)
	}
	s := r.scan(at, false, false)
	if s.end == at {
		if (Span{from, skipSpace(r.text, from)}).Touches(r.offset) {
			r.setValue(owner.node, r.emptyAtCursor(), false)
		}
		return at
	}
	r.setValue(owner.node, s, false)
	if owner.node.IsItem && !s.quoted {
		return at // it may be the item's first key, with the others below it
	}
	return r.endOfDeeper(owner.indent, lineAt(r.text, at).end)
}

func (r *reader) readBlockScalar(owner level, headerEnd int) int {
	end := r.endOfDeeper(owner.indent, headerEnd)
	if end > headerEnd {
		span := Span{after(r.text, headerEnd), end}
		owner.node.Value, owner.node.ValueSpan = r.textOf(span), span
		r.note(Block, owner.node, scalar{span: span}, false)
	}
	return end
}

// endOfDeeper returns the end of the lines after end that are indented by more than indent.
// An empty line counts as indented up to the cursor.
func (r *reader) endOfDeeper(indent, end int) int {
	for at := after(r.text, end); at <= len(r.text); {
		l := lineAt(r.text, at)
		switch {
		case l.isBlank():
			if r.offset > l.start+indent && r.offset <= l.end {
				end = l.end
			}
		case l.indent() > indent:
			end = l.end
		case !hasPrefix(r.text, l.content, "{{"): // a template's actions are indented as its author likes
			return end
		}
		at = after(r.text, l.end)
	}
	return end
}

// endOfActions passes over a line of template actions, the last of which may go on for several lines.
func (r *reader) endOfActions(l line) int {
	last := l.content + bytes.LastIndex(r.text[l.content:l.end], []byte("{{"))
	rest, closer := r.text[last+2:], "}}"
	if bytes.HasPrefix(bytes.TrimLeft(rest, "- "), []byte("/*")) {
		closer = "*/"
	} else if next := bytes.Index(rest, []byte("{{")); next >= 0 {
		rest = rest[:next]
	}
	if i := bytes.Index(rest, []byte(closer)); i >= 0 {
		return last + 2 + i
	} else if closer == "*/" {
		return len(r.text)
	}
	return l.end
}
