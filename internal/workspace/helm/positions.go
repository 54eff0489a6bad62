package helm

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// positions finds where a release's values and templates are written.
type positions struct {
	*install
	workspace app.Workspace
	top       *part
}

// written returns the real path of a part's file, or "" if the user cannot edit it.
func (p positions) written(of *part, name string) string {
	return p.loaded.written[p.loaded.nameOf(of.file(name))]
}

// span is a range of text in one of the chart's files.
type span struct {
	// file is Helm's name for it.
	file string
	// offset and width count bytes. With no width, the span is the rest of the line.
	offset, width int
}

// spanAt takes a line from 1, and a column in bytes from 0.
func (p positions) spanAt(file string, line, column int) span {
	text, offset := p.top.source(file), 0
	for range line - 1 {
		if next := offset + strings.IndexByte(text[offset:], '\n') + 1; next < len(text) {
			offset = next
		}
	}
	offset = min(offset+column, len(text))
	return span{file: file, offset: len(text) - len(strings.TrimLeft(text[offset:], " \t"))}
}

// linesBefore returns the few lines in which the if, with or range around a span is likely to be.
func (p positions) linesBefore(s span) (lines []span) {
	text := p.top.source(s.file)
	for _, start := lineAround(text, min(s.offset, len(text))); start > 0 && len(lines) < 3; {
		_, start = lineAround(text, start-1)
		lines = append(lines, span{file: s.file, offset: start})
	}
	return lines
}

// lineAround returns the line that holds an offset, and where it starts.
func lineAround(text string, offset int) (line string, start int) {
	start = strings.LastIndexByte(text[:offset], '\n') + 1
	line, _, _ = strings.Cut(text[start:], "\n")
	return strings.TrimSuffix(line, "\r"), start
}

const maxExcerptBytes = 2048

// position names a file that the user cannot edit as Helm does.
func (p positions) position(s span) (_ report.Position, editable bool) {
	holder, name := p.top.holder(s.file)
	text, real := string(holder.file(name)), p.written(holder, name)
	offset := min(s.offset, len(text))
	line, start := lineAround(text, offset)
	rest := line[min(offset-start, len(line)):]
	if s.width > 0 {
		rest = rest[:min(s.width, len(rest))]
	}
	at := report.Position{
		File: s.file, Line: strings.Count(text[:start], "\n") + 1,
		Column: utf8.RuneCountInString(text[start:offset]) + 1, Width: max(utf8.RuneCountInString(rest), 1),
	}
	if len(line) <= maxExcerptBytes && utf8.ValidString(line) && !mayMakeSecret(text) {
		at.Excerpt = line
	}
	if real != "" {
		at.File = p.workspace.Display(real)
	}
	return at, real != ""
}

// inChart is the position of an error in one of the chart's files. If the user cannot edit that, it is the release.
func (p positions) inChart(s span) manifest.Node {
	at, editable := p.position(s)
	if editable {
		return manifest.NodeAt(at)
	}
	return p.Declared.WithRelated(at, "in the chart")
}

// usedAt adds the template that uses a value to the value's position.
func (p positions) usedAt(value manifest.Node, s span) manifest.Node {
	at, _ := p.position(s)
	return value.WithRelated(at, "the template uses the value here")
}

// inTemplate is the position of an error in a template that involves a value. It names the value's
// default where there is one, so that the finding is the same for every set of values.
func (p positions) inTemplate(s span, path []string) manifest.Node {
	at, editable := p.position(s)
	value := p.value(path)
	switch {
	case !value.Exists():
		return p.inChart(s)
	case !editable:
		return p.usedAt(value, s)
	}
	if first := p.defaultValue(path); first.Exists() {
		value = first
	}
	return manifest.NodeAt(at).WithRelated(value.Position(), "it prints the value of "+fieldOf(path))
}

// equivalentPaths lists the paths that can set a value, strongest first. A parent's global overrides a subchart's.
func (p positions) equivalentPaths(path []string) (paths [][]string) {
	owner := p.top.owner(path)
	rest := path[len(owner.scope):]
	if len(rest) == 0 || rest[0] != "global" {
		return [][]string{path}
	}
	for depth := range len(owner.scope) + 1 {
		paths = append(paths, below(owner.scope[:depth], rest...))
	}
	return paths
}

// value returns where the value that counts is written, if that is in one of the user's files.
func (p positions) value(path []string) manifest.Node {
	for _, path := range p.equivalentPaths(path) {
		if _, set := valueAt(p.Values, path); set {
			return p.userValue(path)
		}
		if node := p.inDefaults(path); node.Exists() {
			return node
		}
	}
	return manifest.Node{}
}

func (p positions) defaultValue(path []string) manifest.Node {
	for _, path := range p.equivalentPaths(path) {
		if node := p.inDefaults(path); node.Exists() {
			return node
		}
	}
	return manifest.Node{}
}

func (p positions) isSet(path []string) bool {
	return slices.ContainsFunc(p.equivalentPaths(path), func(path []string) bool {
		_, set := valueAt(p.Values, path)
		return set
	})
}

// userValue is the position of one of the release's Values.
func (p positions) userValue(path []string) manifest.Node {
	for _, source := range slices.Backward(p.Sources) {
		if hasPrefix(source.Path, path) || len(source.Path) > 0 && hasPrefix(path, source.Path) && source.Node.IsScalar() {
			return source.Node
		}
		if hasPrefix(path, source.Path) {
			if node := follow(source.Node, path[len(source.Path):]); node.Exists() {
				return node
			}
		}
	}
	return p.Declared
}

// inDefaults looks in the values.yaml of each chart on the way to a value, the outermost first.
func (p positions) inDefaults(path []string) manifest.Node {
	for depth := range len(p.top.owner(path).scope) + 1 {
		owner, names := p.top.owner(path[:depth]), []string{valuesFile}
		if depth == 0 && len(p.DefaultsFrom) > 0 {
			names = p.DefaultsFrom
		} else if depth == 0 && p.Defaults != nil {
			names = nil
			for _, source := range slices.Backward(p.DefaultSources) {
				if node := follow(source.Node, path); node.Exists() {
					return node
				}
			}
		}
		for _, name := range slices.Backward(names) {
			for _, document := range slices.Backward(p.nodes(p.written(owner, filepath.ToSlash(filepath.Clean(name))))) {
				if node := follow(document, path[depth:]); node.Exists() {
					return node
				}
			}
		}
	}
	return manifest.Node{}
}

func (p positions) nodes(real string) []manifest.Node {
	if real == "" {
		return nil
	}
	return p.workspace.Nodes(real)
}

func follow(node manifest.Node, path []string) manifest.Node {
	for _, key := range path {
		if i, err := strconv.Atoi(key); err == nil && node.IsList() {
			node = node.Item(i)
		} else {
			node = node.Get(key)
		}
	}
	return node
}

func pathOf(node manifest.Node) (path []string) {
	for _, step := range node.Path()[1:] {
		path = append(path, step.Key())
	}
	return path
}

// fieldOf writes a path as a finding's field.
func fieldOf(path []string) (field string) {
	for _, key := range path {
		if _, err := strconv.Atoi(key); err == nil {
			field += "[" + key + "]"
		} else {
			field += "." + key
		}
	}
	return strings.TrimPrefix(field, ".")
}
