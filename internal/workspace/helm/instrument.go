package helm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// The functions that instrument inserts calls of. Each prints nothing, or returns what it is given.
const (
	guardFile    = "crdkitFile"
	guardEnter   = "crdkitEnter"
	guardStep    = "crdkitStep"
	guardPrint   = "crdkitPrint"
	guardCompare = "crdkitCompare"
	guardEncode  = "crdkitEncode"
	guardDecode  = "crdkitDecode"
	guardTpl     = "crdkitTpl"
	// guardDecodePiped takes any value, so that one of the wrong type is refused under the name of the chart's own function.
	guardDecodePiped = "crdkitDecodePiped"

	// endOfGuard closes a call around an argument, in a way that restore can tell from the chart's own text.
	endOfGuard = " 0xC4D)"
)

// guarded lists the functions that Helm and text/template do not export. They cannot be wrapped, so their arguments are.
var guarded = map[string]string{
	"tpl": guardTpl,
	"eq":  guardCompare, "ne": guardCompare, // their errors print both values
	"toYaml": guardEncode, "mustToYaml": guardEncode, "toYamlPretty": guardEncode,
	"toJson": guardEncode, "mustToJson": guardEncode, "toToml": guardEncode, "mustToToml": guardEncode,
	"fromYaml": guardDecode, "fromYamlArray": guardDecode, "fromJson": guardDecode, "fromJsonArray": guardDecode, "fromToml": guardDecode,
}

// instrumented is a template's text with calls that charge a sandbox. Its lines and its output are the same as before.
type instrumented struct {
	original, text string
	insertions     []insertion
	// templates is how many the text defines.
	templates int
}

type insertion struct {
	offset int
	text   string
}

// tplName is Helm's name for each string that tpl is given.
const tplName = "gotpl"

// instrument takes Helm's name for a file, or "" for a string that tpl is given.
func instrument(name, text string) *instrumented {
	t := &instrumented{original: text, text: text}
	trees := map[string]*parse.Tree{}
	top := parse.New(cmp.Or(name, tplName))
	top.Mode = parse.SkipFuncCheck
	if _, err := top.Parse(text, "", "", trees); err != nil {
		return t // Helm reports it, and executes nothing
	}
	line, counted := 1, 0
	for _, tree := range slices.SortedFunc(maps.Values(trees), func(a, b *parse.Tree) int { return int(a.Root.Pos - b.Root.Pos) }) {
		// An empty template must stay so, or it would replace another of its name.
		if t.templates++; parse.IsEmptyTree(tree.Root) {
			continue
		}
		guard := guardEnter
		if tree == top && name != "" {
			guard = guardFile
		}
		line, counted = line+strings.Count(text[counted:tree.Root.Pos], "\n"), int(tree.Root.Pos)
		t.charge(tree.Root, guard, fmt.Sprintf(" %q %d", name, line))
	}
	slices.SortStableFunc(t.insertions, func(a, b insertion) int { return a.offset - b.offset })
	var result strings.Builder
	copied := 0
	for _, i := range t.insertions {
		result.WriteString(text[copied:i.offset])
		result.WriteString(i.text)
		copied = i.offset
	}
	t.text = result.String() + text[copied:]
	return t
}

func (t *instrumented) insert(offset int, text string) {
	t.insertions = append(t.insertions, insertion{offset, text})
}

// cost is the most that one pass through some nodes takes, apart from what is charged within them.
type cost struct{ steps, bytes int }

// charge has a list pay for itself each time it starts.
func (t *instrumented) charge(list *parse.ListNode, guard, arguments string) {
	var c cost
	t.walk(list, &c)
	opening := "{{"
	if trimsLeft().MatchString(t.original[list.Pos:min(int(list.Pos)+4, len(t.original))]) {
		opening = "{{- " // it takes over the trimming of the action that it comes before
	}
	t.insert(int(list.Pos), fmt.Sprintf("%s%s %d %d%s}}", opening, guard, c.steps, c.bytes, arguments))
}

var trimsLeft = lazyregexp.New(`^\{\{-[ \t\r\n]`)

// longText is the length from which a text pays when it is reached, so that a branch that is not taken costs little.
const longText = 1024

func (t *instrumented) walk(node parse.Node, c *cost) {
	c.steps++
	switch n := node.(type) {
	case *parse.ListNode:
		if n != nil {
			for _, child := range n.Nodes {
				t.walk(child, c)
			}
		}
	case *parse.TextNode:
		if len(n.Text) < longText {
			c.bytes += len(n.Text)
		} else {
			t.insert(int(n.Pos), fmt.Sprintf("{{%s 0 %d}}", guardStep, len(n.Text)))
		}
	case *parse.ActionNode:
		if t.walk(n.Pipe, c); len(n.Pipe.Decl) == 0 {
			end, pipe := t.endOfAction(int(n.Pipe.Pos)), "|"
			if t.original[end-1] == '|' {
				pipe = "" // the parser allows one at the end
			}
			t.insert(end, pipe+guardPrint)
		}
	case *parse.IfNode:
		t.walkAll(c, n.Pipe, n.List, n.ElseList)
	case *parse.WithNode:
		t.walkAll(c, n.Pipe, n.List, n.ElseList)
	case *parse.RangeNode:
		t.walkAll(c, n.Pipe, n.ElseList)
		t.charge(n.List, guardStep, "")
	case *parse.TemplateNode:
		if n.Pipe != nil {
			t.walk(n.Pipe, c)
		}
	case *parse.ChainNode:
		t.walk(n.Node, c)
	case *parse.PipeNode:
		for i, command := range n.Cmds {
			t.guard(command, i > 0)
			t.walkAll(c, command.Args...)
		}
	}
}

func (t *instrumented) walkAll(c *cost, nodes ...parse.Node) {
	for _, node := range nodes {
		t.walk(node, c)
	}
}

// guard passes the arguments of a call through its guard, if it has one.
func (t *instrumented) guard(command *parse.CommandNode, isPiped bool) {
	function, ok := command.Args[0].(*parse.IdentifierNode)
	if !ok || guarded[function.Ident] == "" {
		return
	}
	guard, arguments := guarded[function.Ident], command.Args[1:]
	switch {
	case guard == guardTpl:
		arguments, isPiped = arguments[:min(len(arguments), 1)], false
	case guard == guardCompare && !isPiped && len(arguments) > 0 && (isConstant(arguments[0]) || !slices.ContainsFunc(arguments[1:], isVariable)):
		return
	}
	if isPiped && guard == guardDecode {
		t.insert(int(function.Pos), guardDecodePiped+"|")
	} else if isPiped {
		t.insert(int(function.Pos), guard+"|")
	}
	end := int(function.Pos) + len(function.Ident)
	for _, argument := range arguments {
		start := len(t.original) - len(strings.TrimLeft(t.original[end:], spaces))
		if end = t.endOfOperand(start); isVariable(argument) || argument.Type() == parse.NodeString {
			t.insert(start, "("+guard+" ")
			t.insert(end, endOfGuard)
		}
	}
}

func isConstant(node parse.Node) bool {
	return slices.Contains([]parse.NodeType{parse.NodeString, parse.NodeNumber, parse.NodeBool, parse.NodeNil}, node.Type())
}

func isVariable(node parse.Node) bool { return !isConstant(node) }

const spaces = " \t\r\n"

// next returns the offset after one byte or quoted constant. The parser keeps where nodes start, but not where they end.
func (t *instrumented) next(offset int) int {
	quote := t.original[offset]
	if quote == '"' || quote == '\'' || quote == '`' {
		for offset++; t.original[offset] != quote; offset++ {
			if t.original[offset] == '\\' && quote != '`' {
				offset++
			}
		}
	}
	return offset + 1
}

func (t *instrumented) endOfOperand(offset int) int {
	for depth := 0; depth > 0 || !strings.ContainsRune(spaces+"|)}", rune(t.original[offset])); offset = t.next(offset) {
		switch t.original[offset] {
		case '(':
			depth++
		case ')':
			depth--
		}
	}
	return offset
}

// endOfAction returns the offset after an action's last word.
func (t *instrumented) endOfAction(offset int) int {
	for t.original[offset] != '}' {
		offset = t.next(offset)
	}
	if t.original[offset-1] == '-' && strings.ContainsRune(spaces, rune(t.original[offset-2])) {
		offset--
	}
	return len(strings.TrimRight(t.original[:offset], spaces))
}

// inserted matches the insertions, as they are written and as the engine prints them.
var inserted = lazyregexp.New(`\{\{(- )?crdkit[A-Z][^}]*\}\}|\(crdkit[A-Z]\w+ | 0xC4D\)|( \| |\|)?crdkitPrint|crdkit[A-Z]\w+( \| |\|)`)

// restore turns an error about instrumented templates into the one that Helm gives.
func restore(message string, sources map[string]*instrumented) string {
	return positionInError().ReplaceAllStringFunc(inserted().ReplaceAllString(message, ""), func(at string) string {
		match := positionInError().FindStringSubmatch(at)
		line, _ := strconv.Atoi(match[2])
		if column, err := strconv.Atoi(match[3]); err == nil && sources[match[1]] != nil {
			return fmt.Sprintf("%s:%d:%d", match[1], line, sources[match[1]].originalColumn(line, column))
		}
		return at
	})
}

// originalColumn takes a line that counts from 1, and a column that counts bytes from 0.
func (t *instrumented) originalColumn(line, column int) int {
	start := 0
	for text := range strings.Lines(t.original) {
		if line--; line <= 0 {
			break
		}
		start += len(text)
	}
	for _, i := range t.insertions {
		if i.offset >= start && i.offset-start < column {
			column = max(column-len(i.text), i.offset-start)
		}
	}
	return column
}
