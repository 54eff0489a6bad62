package workspace

import (
	"bytes"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/helm"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Postponement makes --changed faster: neither side of a comparison renders a top-level app whose files are
// unchanged, unless their text mentions something that the check needs. A nil one postpones nothing.
type Postponement struct {
	now, before files.Source
	trees       sync.Map // of func() *comparedTree, by path

	// needs apply to the workspaces that are open now. asked holds the new ones, which Widen adds to needs.
	needs []need
	mutex sync.Mutex
	asked map[need]bool
	// postponed holds the inputs of the apps that were postponed since the last call of Widen.
	postponed map[*app.App][]string
}

// need is a reason to render an app. The zero need is a reason to render all.
type need struct {
	// kind and word must both be in one of its files.
	kind, word string
	// file must be among its inputs.
	file string
}

// Postponement returns one for a comparison with the current files, or nil if the sides have different paths.
func (p *Previous) Postponement(now files.Source) *Postponement {
	if !p.samePaths {
		return nil
	}
	x := &Postponement{now: files.OrDisk(now), before: p.Files, asked: map[need]bool{}, postponed: map[*app.App][]string{}}
	for _, renderer := range renderers {
		for _, kind := range renderer.Kinds() { // what it declares may read any file
			x.needs = append(x.needs, need{kind: kind.Kind, word: kind.Group + "/v"})
		}
	}
	return x
}

// NeedAll asks for every app.
func (x *Postponement) NeedAll() { x.ask(need{}) }

// NeedCRDs asks for the apps that may have a CRD of a group or, if that is empty, of any.
func (x *Postponement) NeedCRDs(group string) { x.ask(need{kind: manifest.CRDKind.Kind, word: group}) }

// NeedMentions asks for the apps whose files have a word.
func (x *Postponement) NeedMentions(word string) { x.ask(need{word: word}) }

// NeedReaders asks for the apps that may read the file at a real path.
func (x *Postponement) NeedReaders(file string) { x.ask(need{file: file}) }

func (x *Postponement) ask(n need) {
	if x != nil {
		x.mutex.Lock()
		defer x.mutex.Unlock()
		x.asked[n] = true
	}
}

// Widen applies the needs that were asked for. It reports whether they concern
// an app that was postponed, in which case both sides must be opened again.
func (x *Postponement) Widen() (again bool) {
	if x == nil {
		return false
	}
	asked := slices.Collect(maps.Keys(x.asked))
	for a, inputs := range x.postponed {
		again = again || x.isNeeded(a, inputs, asked)
	}
	x.needs = append(x.needs, asked...)
	clear(x.asked)
	clear(x.postponed)
	return again
}

// tryPostpone postpones an app if its inputs are unchanged and it is not needed, and reports whether it did.
func (x *Postponement) tryPostpone(a *app.App, inputs []string) bool {
	if len(inputs) == 0 || slices.ContainsFunc(inputs, func(path string) bool { return x.treeAt(path).differs }) || x.isNeeded(a, inputs, x.needs) {
		return false
	}
	x.mutex.Lock()
	defer x.mutex.Unlock()
	x.postponed[a] = inputs
	return true
}

func (x *Postponement) isNeeded(a *app.App, inputs []string, needs []need) bool {
	return slices.ContainsFunc(needs, func(n need) bool {
		return slices.ContainsFunc(inputs, func(path string) bool {
			if n.file != "" {
				return files.Within(path, n.file)
			}
			return x.treeAt(path).mayHave(n, a.Kind == helm.Kind)
		})
	})
}

// comparedTree is a file, or a folder with all that is beneath it.
type comparedTree struct {
	// differs is also set for what is hard to compare, such as a symbolic link. The other fields are then incomplete.
	differs bool
	// isArchive is set for a packaged chart, whose text cannot be searched.
	isArchive bool
	text      []byte
	children  []*comparedTree
	answers   sync.Map // of bool, by question
}

func (x *Postponement) treeAt(path string) *comparedTree {
	once, _ := x.trees.LoadOrStore(path, sync.OnceValue(func() *comparedTree { return x.compare(path) }))
	return once.(func() *comparedTree)()
}

// maxComparedBytes bounds a file that is kept in memory.
const maxComparedBytes = 16 << 20

func (x *Postponement) compare(path string) *comparedTree {
	info, err := x.now.Stat(path)
	if err != nil || info.Size() > maxComparedBytes {
		return &comparedTree{differs: true}
	}
	if !info.IsDir() {
		text, err := files.Read(x.now, path)
		old, oldErr := files.Read(x.before, path)
		return &comparedTree{differs: err != nil || oldErr != nil || !bytes.Equal(text, old), isArchive: strings.HasSuffix(path, ".tgz"), text: manifest.DecodeText(text)}
	}
	entries, err := x.now.ReadDir(path)
	old, oldErr := x.before.ReadDir(path)
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".git" })
	t := &comparedTree{differs: err != nil || oldErr != nil || !slices.EqualFunc(entries, old, func(a, b fs.DirEntry) bool {
		return a.Name() == b.Name() && a.Type() == b.Type() && a.Type()&fs.ModeSymlink == 0
	})}
	for i := 0; i < len(entries) && !t.differs; i++ {
		child := x.treeAt(filepath.Join(path, entries[i].Name()))
		t.differs, t.children = child.differs, append(t.children, child)
	}
	return t
}

// mayHave reports whether one file has a need's kind and word. In a chart, any template action may print the word.
func (t *comparedTree) mayHave(n need, inChart bool) bool {
	type question struct {
		need
		inChart bool
	}
	answer, known := t.answers.Load(question{n, inChart})
	if !known {
		has := func(word string) bool { return bytes.Contains(t.text, []byte(word)) }
		answer = t.isArchive || has(n.kind) && (has(n.word) || inChart && has("{{")) ||
			slices.ContainsFunc(t.children, func(child *comparedTree) bool { return child.mayHave(n, inChart) })
		t.answers.Store(question{n, inChart}, answer)
	}
	return answer.(bool)
}
