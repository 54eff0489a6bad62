package helm

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// To learn which line of a template wrote a line of the output, the chart is rendered once
// more with marks in its templates. A mark is a number between two private-use characters.
const markStart, markEnd = "\ue000", "\ue001"

var (
	markPattern = lazyregexp.New(markStart + `(\d+)` + markEnd)
	lineStart   = lazyregexp.New(`(?m)^[ \t]*(\S)`)
	yamlKey     = lazyregexp.New(`^(- +)?["']?[\w./-]+["']?:(\s|$)`)
	yamlLine    = lazyregexp.New(`(?m)^\s*(- +)?["']?[\w./-]+["']?:(\s|$)`)
)

// mark is a line of a template's text, or an action that prints.
type mark struct {
	span
	isAction bool
}

// marker marks the templates of one run.
type marker struct {
	marks []mark
	// helpers has named templates marked too. That can change what a chart does with their text.
	helpers bool
}

// editTemplates replaces each template of a chart and its subcharts. change returns false to drop one.
func editTemplates(c *chart.Chart, change func(name, text string) (string, bool)) {
	var kept []*common.File
	for _, file := range c.Templates {
		if text, keep := change(path.Join(c.ChartFullPath(), file.Name), string(file.Data)); keep {
			kept = append(kept, &common.File{Name: file.Name, ModTime: file.ModTime, Data: []byte(text)})
		}
	}
	c.Templates = kept
	for _, sub := range c.Dependencies() {
		editTemplates(sub, change)
	}
}

// marking marks one template, and the helpers if it is asked to.
func (m *marker) marking(template string) edit {
	return func(c *chart.Chart, _ map[string]any) {
		editTemplates(c, func(name, text string) (string, bool) {
			if name == template || m.helpers && strings.Contains(text, "define") {
				text = m.mark(name, text, name == template)
			}
			return text, true
		})
	}
}

func (m *marker) mark(name, text string, body bool) string {
	tree, trees := parse.New(name), map[string]*parse.Tree{}
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", trees); err != nil {
		return text
	}
	var found []mark
	for defined, tree := range trees {
		// A helper that gives a name or a number is left alone, since charts cut and compare those.
		if defined == name && body || defined != name && m.helpers && yamlLine().MatchString(tree.Root.String()) {
			found = append(found, marksIn(tree.Root, text)...)
		}
	}
	slices.SortFunc(found, func(a, b mark) int { return cmp.Compare(a.offset, b.offset) })
	var marked strings.Builder
	done := 0
	for _, at := range found {
		inserted := markStart + strconv.Itoa(len(m.marks)) + markEnd
		if at.isAction && strings.HasPrefix(text[at.offset:], "{{- ") {
			inserted = `{{- "` + inserted + `"}}`
		} else if at.isAction {
			inserted = `{{"` + inserted + `"}}`
		}
		marked.WriteString(text[done:at.offset] + inserted)
		at.file, done = name, at.offset
		m.marks = append(m.marks, at)
	}
	return marked.String() + text[done:]
}

// marksIn puts each mark before a character that is not a space, so that actions trim what they did before.
func marksIn(list *parse.ListNode, text string) (marks []mark) {
	if list == nil {
		return nil
	}
	action := func(node parse.Node) {
		start := max(strings.LastIndex(text[:node.Position()], "{{"), 0)
		marks = append(marks, mark{span{offset: start, width: strings.Index(text[start:], "}}") + len("}}")}, true})
	}
	branch := func(node parse.BranchNode) {
		marks = slices.Concat(marks, marksIn(node.List, text), marksIn(node.ElseList, text))
	}
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.TextNode:
			for _, at := range lineStart().FindAllSubmatchIndex(node.Text, -1) {
				marks = append(marks, mark{span: span{offset: int(node.Pos) + at[2]}})
			}
		case *parse.ActionNode:
			if len(node.Pipe.Decl) == 0 {
				action(node)
			}
		case *parse.TemplateNode:
			action(node)
		case *parse.IfNode:
			branch(node.BranchNode)
		case *parse.RangeNode:
			branch(node.BranchNode)
		case *parse.WithNode:
			branch(node.BranchNode)
		}
	}
	return marks
}

// segment is a part of an output line that one mark stands before.
type segment struct {
	mark
	// column is where it starts, in bytes from 0. It is -1 if that is on an earlier line.
	column int
}

// markedLine is a line of output, without its marks.
type markedLine struct {
	text     string
	segments []segment
}

// read takes the marks out of a run's output.
func (m *marker) read(output string) (lines []markedLine) {
	var carried []segment
	for text := range strings.SplitSeq(output, "\n") {
		line, done := markedLine{segments: carried}, 0
		for _, at := range markPattern().FindAllStringSubmatchIndex(text, -1) {
			line.text, done = line.text+text[done:at[0]], at[1]
			if i, err := strconv.Atoi(text[at[2]:at[3]]); err == nil && i < len(m.marks) {
				line.segments = append(line.segments, segment{m.marks[i], len(line.text)})
				carried = []segment{{m.marks[i], -1}}
			}
		}
		line.text += text[done:]
		lines = append(lines, line)
	}
	return lines
}

// sameLines reports whether a marked run gave the lines of the real one. A checksum of marked text may differ.
func sameLines(marked []markedLine, output string) bool {
	return slices.EqualFunc(marked, strings.Split(output, "\n"), func(m markedLine, line string) bool {
		key := yamlKey().FindString(strings.TrimSpace(line))
		return strings.TrimSpace(m.text) == strings.TrimSpace(line) || key != "" && key == yamlKey().FindString(strings.TrimSpace(m.text))
	})
}

// at returns the segment that holds a column.
func (l markedLine) at(column int) (found segment, ok bool) {
	for _, s := range l.segments {
		if s.column <= column {
			found, ok = s, true
		}
	}
	return found, ok
}
