package lsp

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"go.lsp.dev/uri"
	"pgregory.net/rapid"

	"github.com/crdkit/crdkit/check"
	"github.com/crdkit/crdkit/internal/crd/lint"
	"github.com/crdkit/crdkit/internal/report"
	. "github.com/crdkit/crdkit/internal/testkit"
	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

// otherTexts lists what files of foundry, and some new ones, may come to hold.
var otherTexts = map[string][]string{
	"crd.yaml": {
		furnaceCRD(9), furnaceCRD(1), furnaceCRD(9) + lostColumn, "# é😀\n\n" + furnaceCRD(9) + lostColumn,
		strings.Replace(furnaceCRD(9), "Namespaced", "Nowhere", 1),
	},
	"crdkit.yaml":                  {"", "rules: {printer-column: error}\n", "rules: {printer-column: off}\n", "check: {skip: ConfigMap}\n"},
	"plain.yaml":                   {goodMap, badMap, "\uFEFF" + strings.ReplaceAll(badMap, "\n", "\r\n"), furnace("20") + "---\n" + badMap},
	"new/more.yaml":                {furnace("5"), furnace("😀"), "services: {}\n"},
	"base/furnace.yaml":            {furnace("1"), furnace("20"), furnace("1") + "fuel: coal\n"},
	"base/kustomization.yaml":      {"resources: [furnace.yaml]\n", "resources: [furnace.yaml, gone.yaml]\n", "resources: [furnace.yaml, ../crd.yaml]\n"},
	"east/kustomization.yaml":      {"resources: [../base]\npatches: [{path: heat.yaml}]\n", "resources: [../base]\npatches: [{path: heat.yaml, target: {name: eats}}]\n"},
	"east/heat.yaml":               {furnace("5"), furnace("20"), "\n\n" + furnace("hot")},
	"chart/values.yaml":            {"heat: 2\n", "heat: 20\n", "# é\nheat: 2\nhaet: 3\n"},
	"chart/templates/furnace.yaml": {furnace("{{ .Values.heat }}"), furnace("{{ .Values.heat | quote }}"), furnace("{{ .Values.a.b }}")},
}

// model is an editor with its own record of the text on disk and in its buffers.
type model struct {
	*editor
	disk, buffers map[string]string
}

func (m *model) step(t *rapid.T) {
	name := rapid.SampledFrom(slices.Sorted(maps.Keys(otherTexts))).Draw(t, "file")
	text := rapid.SampledFrom(otherTexts[name]).Draw(t, "text")
	buffer, isOpen := m.buffers[name]
	switch action := rapid.SampledFrom([]string{"change", "type", "write", "change", "save", "close", "delete"}).Draw(t, "action"); {
	case action == "write":
		m.disk[name] = text
		WriteFile(t, filepath.Join(m.root, name), text)
		m.changedOnDisk(name)
	case action == "delete":
		delete(m.disk, name)
		Check(t, os.RemoveAll(filepath.Join(m.root, name)))
		m.changedOnDisk(name)
	case !isOpen:
		m.buffers[name] = text
		m.open(name, text)
	case action == "save":
		m.disk[name] = buffer
		m.save(name, buffer)
	case action == "close":
		delete(m.buffers, name)
		m.close(name)
	case action == "type" && name != "crdkit.yaml":
		runes := []rune(buffer)
		i := rapid.IntRange(0, len(runes)).Draw(t, "offset")
		m.edit(name, string(runes[:i])+rapid.SampledFrom([]string{"x", "\n", " ", "[", "😀", "{{"}).Draw(t, "key")+string(runes[i:]))
	default:
		m.edit(name, text)
	}
}

// edit sends only the part of a text that differs.
func (m *model) edit(name, text string) {
	before, after := []rune(m.buffers[name]), []rune(text)
	inCRLF := func(i int) bool { return i > 0 && i < len(before) && before[i-1] == '\r' && before[i] == '\n' }
	start, end, newEnd := 0, len(before), len(after)
	for start < min(end, newEnd) && before[start] == after[start] {
		start++
	}
	for start < min(end, newEnd) && before[end-1] == after[newEnd-1] {
		end, newEnd = end-1, newEnd-1
	}
	position := func(i int) fields {
		lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(before[:i])), "\n")
		return fields{"line": len(lines) - 1, "character": len(utf16.Encode([]rune(lines[len(lines)-1])))}
	}
	if m.buffers[name] = text; inCRLF(start) || inCRLF(end) { // no position names that place
		m.replace(name, text)
		return
	}
	m.change(name, fields{"range": fields{"start": position(start), "end": position(end)}, "text": string(after[start:newEnd])})
}

// shown describes each diagnostic as fresh does a finding.
func (m *model) shown() (all []string) {
	for address, diagnostics := range m.settle() {
		for _, d := range diagnostics {
			message, _, _ := strings.Cut(fmt.Sprint(d.Message), "\nbuilt in ")
			all = append(all, fmt.Sprintf("%s:%d %d %v %q", m.name(address), d.Range.Start.Line+1, d.Severity, d.Code, message))
		}
	}
	slices.Sort(all)
	return all
}

// fresh saves all text in the working folder, and runs check and lint there as their commands do.
func (m *model) fresh(t *rapid.T) (all []string) {
	for _, entry := range Must(os.ReadDir("."))(t) {
		Check(t, os.RemoveAll(entry.Name()))
	}
	files.Walk(files.Disk, m.root, func(name string, entry fs.DirEntry) bool { // deleting a file leaves its folder
		if entry.IsDir() {
			Check(t, os.Mkdir(m.name(uri.File(name)), 0o700))
		}
		return true
	})
	contents := maps.Clone(m.disk)
	maps.Copy(contents, m.buffers)
	for name, text := range contents {
		WriteFile(t, name, text)
	}
	options := Must(check.LoadOptions(nil, check.Options{}))(t)
	checked := Must(check.Run(context.Background(), []string{"."}, options))(t)
	linted, _, err := lint.Run(context.Background(), []string{"."}, lint.Options{Levels: options.Rules})
	if err != nil && !errors.Is(err, workspace.ErrNoCRD) {
		// lint refuses a workspace with an app that fails, where the server still lints the CRDs that there are.
		all = append(all, lintRefused)
	}
	said := map[string]bool{}
	for i, object := range slices.Concat(checked.Objects, linted) {
		fromLint := i >= len(checked.Objects)
		if fromLint {
			object = report.Levels(options.Rules).Apply(object, true)
		}
		for _, f := range object.Findings {
			position := fmt.Sprintf("%s:%d", cmp.Or(f.File, object.File), max(f.Line, 1))
			// Where both commands find the same mistake, check's words are shown.
			if fromLint && (f.Rule == "unreadable" || said[position+f.Sentence()]) {
				continue
			}
			said[position+f.Sentence()] = said[position+f.Sentence()] || !fromLint
			all = append(all, fmt.Sprintf("%s %d %s %q", position, severityOf(f.Severity), f.Rule, strings.TrimSuffix(f.Sentence()+"\n"+f.Hint, "\n")))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

const lintRefused = "lint refused"

func TestDiagnosticsEqualAFreshRunAfterAnyEdits(t *testing.T) {
	roots := files.Real(files.Disk, t.TempDir())
	t.Chdir(t.TempDir())
	rapid.Check(t, func(t *rapid.T) {
		m := &model{connect(t, Must(os.MkdirTemp(roots, ""))(t)), foundry(), map[string]string{}}
		for name, text := range m.disk {
			WriteFile(t, filepath.Join(m.root, name), text)
		}
		m.initialize(nil)
		for range 3 {
			for range rapid.IntRange(1, 8).Draw(t, "steps") {
				m.step(t)
			}
			got, want := m.shown(), m.fresh(t)
			if i := slices.Index(want, lintRefused); i >= 0 {
				want = slices.Delete(want, i, i+1)
				got = slices.DeleteFunc(got, func(line string) bool {
					return !slices.Contains(want, line) && slices.ContainsFunc(lint.Rules(), func(r report.Rule) bool { return strings.Fields(line)[2] == r.Name })
				})
			}
			if !slices.Equal(got, want) {
				t.Fatalf("the editor shows\n%s\nand a fresh run finds\n%s\nmessages: %q", strings.Join(got, "\n"), strings.Join(want, "\n"), m.messages(&m.editor.shown))
			}
		}
	})
}

var memoryEdits = flag.Int("edits", 200, "how many edits TestMemoryStaysFlat makes")

func TestMemoryStaysFlat(t *testing.T) {
	e := startEditor(t, foundry())
	names := []string{"plain.yaml", "east/heat.yaml", "chart/values.yaml", "chart/templates/furnace.yaml", "crd.yaml"}
	for _, name := range names {
		e.open(name, foundry()[name])
	}
	// Each text is new and large, so that keeping it would show.
	padding := "# " + strings.Repeat("x", 32<<10) + "\n"
	var heaps []uint64
	for i := range *memoryEdits {
		n := fmt.Sprint(i + 10)
		texts := []string{furnace(n), furnace(n), "heat: " + n + "\n", furnace("{{ .Values.heat }}") + "f" + n + ": 1\n", furnaceCRD(i) + lostColumn}
		e.replace(names[i%len(names)], texts[i%len(names)]+padding)
		if len(e.settle()) == 0 {
			t.Fatalf("edit %d gave no diagnostic", i)
		}
		if e.history = nil; (i+1)%(*memoryEdits/5) == 0 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.GC() // empties the pools
			runtime.ReadMemStats(&stats)
			heaps = append(heaps, stats.HeapAlloc)
			t.Logf("after %d edits: %d KiB live, %d goroutines", i+1, stats.HeapAlloc>>10, runtime.NumGoroutine())
		}
	}
	if first, last := heaps[0], heaps[len(heaps)-1]; last > first+1<<20 {
		t.Errorf("the live heap grew from %d KiB to %d KiB", first>>10, last>>10)
	}
}
