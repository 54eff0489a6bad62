package blockyaml

import (
	"bytes"
	"errors"
	"hash/maphash"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Classes of bytes. The first two also say where a plain scalar stands, and mark what may end it there.
const (
	inBlock = 1 << iota
	inFlow
	indicator // begins something other than a plain scalar
	numeric   // can be part of a number
)

var classes = func() (table [256]uint8) {
	for class, members := range map[uint8]string{
		inBlock: "\n\t:#", inFlow: "\n\t:#,?[]{}", indicator: "\n\t -?:,[]{}#&*!|>'\"%@`", numeric: "0123456789abcdefABCDEFxXoO_.+-",
	} {
		for _, c := range members {
			table[c] |= class
		}
	}
	return table
}()

// key reads a key and its colon, or else stays where it is.
func (s *scanner) key(place uint8) (_ string, ok bool) {
	start := s.pos
	var key any
	if c := s.text[start]; c == '"' || c == '\'' {
		text := s.quoted(0)
		s.pos = s.afterSpaces(s.pos)
		if ok = s.text[s.pos] == ':' && (place == inFlow || s.isBlank(s.pos+1)) && bytes.IndexByte(s.text[start:s.pos], '\n') < 0; ok {
			key = s.intern(text)
		}
	} else if s.atPlain(place) {
		text := s.plainLine(place)
		if ok = s.text[s.pos] == ':'; ok {
			key = s.resolve(text)
		}
	}
	name, isString := key.(string)
	if ok && (!isString || name == "<<" || s.pos-start > maxKeyBytes) {
		s.giveUp()
	}
	if s.gaveUp {
		return "", false
	} else if ok {
		s.pos++
	} else {
		s.pos = start
	}
	return name, ok
}

func (s *scanner) atPlain(place uint8) bool {
	c := s.text[s.pos]
	return classes[c]&indicator == 0 || (c == '-' || place == inBlock && (c == '?' || c == ':')) && !s.isBlank(s.pos+1)
}

// plainLine reads one line of a plain scalar. It stops at a tab too, which no caller accepts.
func (s *scanner) plainLine(place uint8) []byte {
	text, start, i := s.text, s.pos, s.pos
	for ; ; i++ {
		if c := text[i]; classes[c]&place != 0 && (c != ':' || s.isBlank(i+1)) && (c != '#' || text[i-1] == ' ') {
			break
		}
	}
	for s.pos = i; i > start && text[i-1] == ' '; {
		i--
	}
	return text[start:i]
}

func (s *scanner) plain(parent int) any {
	if !s.atPlain(inBlock) {
		s.giveUp()
	}
	text := s.plainLine(inBlock)
	for lines := 1; ; lines++ {
		end := s.pos
		if s.nextLine(); s.indent <= parent || bytes.IndexByte(s.text[end:s.pos], '#') >= 0 {
			return s.resolve(text)
		}
		if lines == 1 {
			text = append(s.buffer[:0], text...)
		}
		text = fold(text, bytes.Count(s.text[end:s.pos], []byte("\n")))
		text = append(text, s.plainLine(inBlock)...)
		s.buffer = text
	}
}

// fold makes a space of one line break, and drops the first of several.
func fold(text []byte, breaks int) []byte {
	if breaks == 1 {
		return append(text, ' ')
	}
	return appendBreaks(text, breaks-1)
}

func appendBreaks(text []byte, breaks int) []byte {
	for range breaks {
		text = append(text, '\n')
	}
	return text
}

// quoted returns a quoted scalar's text, which is valid until the next scalar is read.
func (s *scanner) quoted(parent int) []byte {
	quote, text := s.text[s.pos], s.buffer[:0]
	for s.pos++; !s.gaveUp; {
		start, i := s.pos, s.pos
		for s.text[i] != quote && s.text[i] != '\n' && (s.text[i] != '\\' || quote == '\'') {
			i++
		}
		piece := s.text[start:i]
		switch s.pos = i + 1; {
		case s.text[i] == '\n':
			text = fold(append(text, bytes.TrimRight(piece, " \t")...), s.quotedBreaks(parent))
		case s.text[i] == '\\':
			text = s.escape(append(text, piece...), parent)
		case quote == '\'' && s.text[s.pos] == '\'':
			text = append(text, s.text[start:s.pos]...)
			s.pos++
		default:
			s.buffer = append(text, piece...)
			return s.buffer
		}
	}
	return nil
}

// quotedBreaks moves from the start of a line to more of the scalar, and counts the line breaks before that.
func (s *scanner) quotedBreaks(parent int) int {
	for breaks := 1; s.pos < len(s.text); breaks++ {
		line := s.pos
		if s.pos = s.afterSpaces(line); s.text[s.pos] == '\n' {
			s.pos++
		} else if s.pos-line > max(parent, 0) && s.text[s.pos] != '\t' {
			return breaks
		} else {
			break
		}
	}
	s.giveUp()
	return 0
}

// escape reads what follows a backslash.
func (s *scanner) escape(text []byte, parent int) []byte {
	c := s.text[s.pos]
	s.pos++
	if c == '\n' {
		return appendBreaks(text, s.quotedBreaks(parent)-1)
	} else if i := strings.IndexByte(`nrt "\`, c); i >= 0 {
		return append(text, "\n\r\t \"\\"[i])
	} else if i = strings.IndexByte("xuU", c); i >= 0 && s.pos+2<<i < len(s.text) {
		digits := s.text[s.pos:][:2<<i]
		if code, err := strconv.ParseUint(string(digits), 16, 31); err == nil && utf8.ValidRune(rune(code)) {
			s.pos += len(digits)
			return utf8.AppendRune(text, rune(code))
		}
	}
	s.giveUp()
	return nil
}

func (s *scanner) blockScalar(parent int) any {
	isFolded, chomping, indent := s.text[s.pos] == '>', byte(0), 0
	for s.pos++; ; s.pos++ {
		if c := s.text[s.pos]; chomping == 0 && (c == '+' || c == '-') {
			chomping = c
		} else if indent == 0 && '1' <= c && c <= '9' {
			indent = max(parent, 0) + int(c-'0')
		} else {
			break
		}
	}
	if !s.atLineEnd() {
		s.giveUp()
	}
	text, breaks, leastIndent, lastFolds := s.buffer[:0], 0, max(parent+1, 1), false
	line := s.lineEnd(s.pos) + 1
	for ; line < len(s.text); breaks++ {
		spaces, end := s.afterSpaces(line)-line, s.lineEnd(line)
		if indent == 0 {
			if leastIndent = max(leastIndent, spaces); s.text[line+spaces] == '\t' {
				s.giveUp()
				return nil
			} else if line+spaces < end {
				indent = leastIndent
			}
		}
		if line+spaces < end && spaces < indent {
			break
		}
		if indent > 0 && line+indent < end {
			content := s.text[line+indent : end]
			folds := isFolded && content[0] != ' ' && content[0] != '\t'
			if folds && lastFolds {
				text = fold(text, breaks)
			} else {
				text = appendBreaks(text, breaks)
			}
			text, breaks, lastFolds = append(text, content...), 0, folds
		}
		line = end + 1
	}
	if chomping == '+' {
		text = appendBreaks(text, breaks)
	} else if chomping == 0 && len(text) > 0 {
		text = append(text, '\n')
	}
	s.buffer = text
	s.findContent(line)
	return s.intern(text)
}

// resolve gives a plain scalar its type, by the rules of YAML 1.1 as kubectl's parser has them.
func (s *scanner) resolve(text []byte) any {
	switch string(text) {
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	case "", "~", "null", "Null", "NULL":
		return nil
	}
	if c := text[0]; c <= '9' && classes[c]&numeric != 0 {
		return s.number(text)
	}
	return s.intern(text)
}

// number resolves a scalar that begins with a digit, a sign or a dot.
func (s *scanner) number(text []byte) any {
	unsigned := bytes.TrimLeft(text, "+-")
	if bytes.EqualFold(unsigned, []byte(".inf")) || bytes.EqualFold(unsigned, []byte(".nan")) {
		s.giveUp()
	}
	for _, c := range text {
		if classes[c]&numeric == 0 {
			return s.intern(text)
		}
	}
	if bytes.IndexByte(text, '_') >= 0 || bytes.HasPrefix(unsigned, []byte("0b")) {
		s.giveUp()
	}
	integer, err := strconv.ParseInt(string(text), 0, 64)
	if err == nil {
		return integer
	}
	float, notFloat := strconv.ParseFloat(string(text), 64)
	switch {
	case errors.Is(err, strconv.ErrRange), notFloat == nil && math.Abs(float) >= 1<<53:
		s.giveUp()
	case notFloat != nil:
		return s.intern(text)
	case float == math.Trunc(float): // JSON is written without the fraction
		return int64(float)
	}
	return float
}

var seed = maphash.MakeSeed()

// intern returns text as a string. Keys and short values recur, so most need no allocation.
// No string points into the document, since a name that is kept would keep all of that.
func (s *scanner) intern(text []byte) any {
	const longestShared = 64
	if len(text) > longestShared {
		return string(text)
	}
	slot := &s.recent[maphash.Bytes(seed, text)%uint64(len(s.recent))]
	if known, ok := (*slot).(string); !ok || known != string(text) {
		*slot = string(text)
	}
	return *slot
}
