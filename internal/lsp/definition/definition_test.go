package definition_test

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/crdkit/crdkit/internal/lsp/definition"
	"github.com/crdkit/crdkit/internal/lsp/project"
	. "github.com/crdkit/crdkit/internal/testkit"
)

func TestEachCursorLeadsToItsMarks(t *testing.T) {
	for name, lineBreak := range map[string]string{"LF": "\n", "CRLF": "\r\n"} {
		t.Run(name, func(t *testing.T) { testMarks(t, lineBreak) })
	}
}

func testMarks(t *testing.T, lineBreak string) {
	type question struct {
		mark, path string
		offset     int
	}
	var questions []question
	root, texts, marks := Must(filepath.EvalSymlinks(t.TempDir()))(t), map[string][]byte{}, map[string][]definition.Target{}
	mark := regexp.MustCompile(`([‹«])(.*?)[›»]`)
	for _, file := range Must(txtar.ParseFile("testdata/project.txtar"))(t).Files {
		path, text := filepath.Join(root, file.Name), strings.ReplaceAll(string(file.Data), "\n", lineBreak)
		for m := mark.FindStringSubmatchIndex(text); m != nil; m = mark.FindStringSubmatchIndex(text) {
			before, name := text[:m[0]], text[m[4]:m[5]]
			if text[m[2]:m[3]] == "‹" {
				questions = append(questions, question{name, path, m[0]})
			} else {
				column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
				marks[name] = append(marks[name], definition.Target{Path: path, Line: strings.Count(before, "\n") + 1, Column: column})
			}
			text = before + text[m[1]:]
		}
		WriteFile(t, path, text)
		texts[path] = []byte(text)
	}
	p := project.New(root, nil)
	for _, q := range questions {
		got := Must(definition.Find(t.Context(), p, q.path, texts[q.path], q.offset))(t)
		slices.SortFunc(got, func(a, b definition.Target) int { return cmp.Compare(a.Path, b.Path) })
		if !slices.Equal(got, marks[q.mark]) {
			t.Errorf("‹%s› in %s leads to %v, not %v", q.mark, q.path, got, marks[q.mark])
		}
	}
}
