package blockyaml

import (
	"bytes"
	"slices"
	"strings"
)

// node reads a value in a place where a block map or list may begin.
func (s *scanner) node(parent int, fields Fields) (value any) {
	if s.depth++; s.depth > maxDepth {
		s.giveUp()
	} else if s.atDash() {
		value = s.blockList(fields)
	} else if key, ok := s.key(inBlock); ok {
		value = s.blockMap(key, fields)
	} else {
		value = s.inline(parent)
	}
	s.depth--
	return value
}

// inline reads a value that may stand on the line of its key.
func (s *scanner) inline(parent int) any {
	switch s.text[s.pos] {
	case '|', '>':
		return s.blockScalar(parent)
	case '"', '\'', '[', '{':
		value := s.flow(parent)
		s.nextLine()
		return value
	}
	return s.plain(parent)
}

func (s *scanner) blockMap(key string, fields Fields) map[string]any {
	entries, indent := map[string]any{}, s.indent
	for {
		if inner, wanted := fields[key]; wanted || fields == nil {
			s.set(entries, key, s.entryValue(indent, inner))
		} else if !s.skipValue(indent) {
			s.entryValue(indent, nil)
		}
		if s.indent != indent {
			return entries
		}
		var ok bool
		if key, ok = s.key(inBlock); !ok {
			s.giveUp()
			return nil
		}
	}
}

func (s *scanner) set(entries map[string]any, key string, value any) {
	before := len(entries)
	if entries[key] = value; len(entries) == before {
		s.giveUp()
	}
}

func (s *scanner) entryValue(parent int, fields Fields) any {
	if !s.atLineEnd() {
		return s.inline(parent)
	}
	if s.nextLine(); s.indent > parent || s.indent == parent && s.atDash() {
		return s.node(parent, fields)
	}
	return nil
}

func (s *scanner) blockList(fields Fields) []any {
	first, indent := len(s.items), s.indent
	for s.indent == indent && s.atDash() {
		dash := s.pos
		if s.pos++; s.atLineEnd() {
			s.nextLine()
		} else {
			s.indent += s.pos - dash
		}
		var item any
		if s.indent > indent {
			item = s.node(indent, fields)
		}
		s.items = append(s.items, item)
	}
	return s.closeList(first)
}

func (s *scanner) closeList(first int) []any {
	list := append([]any{}, s.items[first:]...)
	s.items = slices.Delete(s.items, first, len(s.items))
	return list
}

// flow reads a value as it is written between brackets, and stops right after it.
func (s *scanner) flow(parent int) (value any) {
	switch s.text[s.pos] {
	case '"', '\'':
		return s.intern(s.quoted(parent))
	case '[':
		first := len(s.items)
		s.flowEntries(parent, ']', func() {
			item := s.flow(parent)
			s.items = append(s.items, item)
		})
		return s.closeList(first)
	case '{':
		entries := map[string]any{}
		s.flowEntries(parent, '}', func() {
			key, ok := s.key(inFlow)
			if !ok {
				s.giveUp()
			}
			s.flowSpace(parent)
			s.set(entries, key, s.flow(parent))
		})
		return entries
	}
	if !s.atPlain(inFlow) {
		s.giveUp()
	}
	return s.resolve(s.plainLine(inFlow))
}

func (s *scanner) flowEntries(parent int, closer byte, readEntry func()) {
	s.pos++
	if s.depth++; s.depth > maxDepth {
		s.giveUp()
	}
	for s.flowSpace(parent); !s.gaveUp && s.text[s.pos] != closer; s.flowSpace(parent) {
		readEntry()
		if s.flowSpace(parent); s.text[s.pos] == ',' {
			s.pos++
		} else if s.text[s.pos] != closer {
			s.giveUp()
		}
	}
	if s.depth--; !s.gaveUp {
		s.pos++
	}
}

func (s *scanner) atCloser() bool { return s.text[s.pos] == ']' || s.text[s.pos] == '}' }

// flowSpace skips spaces, comments and line breaks between brackets.
func (s *scanner) flowSpace(parent int) {
	if s.atLineEnd() {
		if s.nextLine(); s.indent < 0 || s.indent <= parent && !s.atCloser() {
			s.giveUp()
		}
	}
}

// skipValue skips the lines of an entry's value. The parser lets quotes and brackets
// go on at any indentation, so if one may still be open and more text follows, skipValue stays and returns false.
func (s *scanner) skipValue(parent int) bool {
	start, end := s.pos, 0
	for more := true; more; more = s.indent > parent || s.indent == parent && s.atDash() || s.atCloser() {
		end = s.lineEnd(s.pos)
		s.findContent(end + 1)
	}
	last := bytes.TrimRight(s.text[start-1:end], " ")
	if s.indent < 0 || strings.IndexByte(",[{", last[len(last)-1]) < 0 && !mayEndInQuotes(s.text[start-1:end]) {
		return true
	}
	s.pos = start
	return false
}

// mayEndInQuotes reports whether the last quote of either kind that is not escaped stands where a scalar can begin.
func mayEndInQuotes(text []byte) bool {
	for _, quote := range []byte(`"'`) {
		for i := bytes.LastIndexByte(text, quote); i > 0; i = bytes.LastIndexByte(text[:i-1], quote) {
			if before := text[i-1]; strings.IndexByte(" \t\n[{,:?", before) >= 0 {
				return true
			} else if quote == '"' && before != '\\' || quote == '\'' && before != '\'' {
				break
			}
		}
	}
	return false
}
