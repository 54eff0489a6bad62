package manifest

import (
	"bytes"
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// outline is what can be seen of a document without a parser. Unlike blockyaml it never gives up,
// so it serves text that is broken, too large, or perhaps not YAML at all.
type outline struct {
	apiVersion, kind, namespace, name             string
	hasAPIVersion, hasKind, hasMetadata, hasItems bool
	firstKey                                      string // empty if the text does not begin with a key
}

var flowMapStart = lazyregexp.New(`^\{([^{%#]|$)`) // and not a template's {{, {% or {#

func outlineOf(text []byte) outline {
	var o outline
	text = bytes.TrimPrefix(withoutNULs(text), []byte(separator+" "))
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	if content := text[contentOffset(text):]; flowMapStart().Match(content) {
		o.scanFlow(content, "")
	} else {
		o.scanBlock(text)
	}
	return o
}

// contentOffset skips blank lines, comments and indentation.
func contentOffset(text []byte) int {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case ' ', '\t', '\r', '\n':
		case '#':
			end := bytes.IndexAny(text[i:], "\r\n")
			if end < 0 {
				return len(text)
			}
			i += end
		default:
			return i
		}
	}
	return len(text)
}

// note records a key of the top level (parent "") or of metadata.
func (o *outline) note(parent, key string, value []byte) {
	switch parent + "." + key {
	case ".apiVersion":
		o.apiVersion, o.hasAPIVersion = firstWord(value), true
	case ".kind":
		o.kind, o.hasKind = firstWord(value), true
	case ".metadata":
		o.hasMetadata = true
	case ".items":
		o.hasItems = true
	case "metadata.name":
		o.name = firstWord(value)
	case "metadata.namespace":
		o.namespace = firstWord(value)
	}
}

func (o *outline) scanBlock(text []byte) {
	topIndent, metadataIndent, section := -1, -1, ""
	for line := range bytes.Lines(text) {
		if topIndent == 0 && line[0] == ' ' && section != "metadata" { // most lines
			continue
		}
		content := bytes.TrimLeft(line, " \t")
		if len(content) == 0 || content[0] == '\n' || content[0] == '#' {
			continue
		}
		indent, first := len(line)-len(content), topIndent < 0
		if first || indent <= topIndent {
			key, value := cutKey(content)
			if first {
				o.firstKey = key
			}
			topIndent, metadataIndent, section = indent, -1, key
			o.note("", key, value)
			if key == "metadata" && flowMapStart().Match(value) {
				o.scanFlow(value, key)
			}
		} else if section == "metadata" && (metadataIndent < 0 || indent == metadataIndent) {
			metadataIndent = indent
			key, value := cutKey(content)
			o.note(section, key, value)
		}
	}
}

func cutKey(line []byte) (key string, value []byte) {
	before, after, found := bytes.Cut(line, []byte(":"))
	if before = bytes.Trim(before, `"' `); !found || bytes.ContainsAny(before, " \t") {
		return "", nil
	}
	return string(before), bytes.TrimSpace(after)
}

// scanFlow reads JSON or a flow map, which is the value of parent.
func (o *outline) scanFlow(text []byte, parent string) {
	depth, section := 0, ""
	for i := 0; i < len(text); {
		switch text[i] {
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return
			}
		case ' ', '\t', '\n', ',', ':':
		default:
			token := text[i : i+flowTokenLength(text[i:])]
			i += len(token)
			value, isKey := bytes.CutPrefix(bytes.TrimLeft(text[i:], " \t\n"), []byte(":"))
			if isKey && depth == 1 {
				section = string(bytes.Trim(token, `"'`))
				if parent == "" && o.firstKey == "" {
					o.firstKey = section
				}
				o.note(parent, section, value)
			} else if isKey && depth == 2 && parent == "" && section == "metadata" {
				o.note(section, string(bytes.Trim(token, `"'`)), value)
			}
			continue
		}
		i++
	}
}

// flowTokenLength measures a string, a word or a comment. None passes the end of its line,
// so that a missing quote hides no more than that.
func flowTokenLength(text []byte) int {
	opener := text[0]
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n':
			return i
		case opener == '#':
		case opener == '"' && c == '\\':
			i++
		case opener == '"' || opener == '\'':
			if c == opener {
				return i + 1
			}
		case strings.IndexByte("{}[],: \t", c) >= 0:
			return i
		}
	}
	return len(text)
}

var leadingWord = lazyregexp.New(`^\s*["']?([\w./:-]+)(?:["'\s,}]|$)`)

func firstWord(value []byte) string {
	const longestName = 253
	if match := leadingWord().FindSubmatch(value); match != nil && len(match[1]) <= longestName {
		return string(match[1])
	}
	return ""
}

// claimsToBeManifest is the rule for documents in a folder.
func (o outline) claimsToBeManifest() bool {
	return o.hasAPIVersion && o.hasKind || o.hasMetadata && (o.hasAPIVersion || o.hasKind)
}

// outlineOfContent gives the exact outline of a document that did parse.
func outlineOfContent(content map[string]any) outline {
	var o outline
	_, o.hasAPIVersion = content["apiVersion"]
	_, o.hasKind = content["kind"]
	_, o.hasMetadata = content["metadata"]
	_, o.hasItems = content["items"]
	o.apiVersion, _ = content["apiVersion"].(string)
	o.kind, _ = content["kind"].(string)
	metadata, _ := content["metadata"].(map[string]any)
	o.name, _ = metadata["name"].(string)
	o.namespace, _ = metadata["namespace"].(string)
	return o
}
