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

// Postponement spares both sides of a comparison from rendering the top-level apps whose files are the same,
// unless their text shows that they may have something that is needed. A nil one postpones nothing.
type Postponement struct {
	now, before files.Source
	trees       sync.Map // of func() *tree, by path

	// needs are in force. asked are those that have come up since, for Widen.
	needs []need
	mutex sync.Mutex
	asked map[need]bool
	// postponed holds the inputs of the apps that have been postponed since.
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

// HasCRDs reports whether no app that may have a CRD of a group is postponed.
func (x *Postponement) HasCRDs(group string) bool {
	for a, inputs := range x.postponed {
		if x.isNeeded(a, inputs, []need{{kind: manifest.CRDKind.Kind, word: group}}) {
			return false
		}
	}
	return true
}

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

// Widen puts into force what was asked for. It reports whether that concerns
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

// picks reports whether an app is postponed.
func (x *Postponement) picks(a *app.App, inputs []string) bool {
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

// tree is a file, or a folder with all that is beneath it.
type tree struct {
	// differs is also set for what is hard to compare, such as a symbolic link. The rest is then of no use.
	differs bool
	// isPacked is set for a file whose content is not its text.
	isPacked bool
	text     []byte
	children []*tree
	answers  sync.Map // of bool, by question
}

func (x *Postponement) treeAt(path string) *tree {
	once, _ := x.trees.LoadOrStore(path, sync.OnceValue(func() *tree { return x.compare(path) }))
	return once.(func() *tree)()
}

// maxComparedBytes bounds a file that is kept in memory.
const maxComparedBytes = 16 << 20

func (x *Postponement) compare(path string) *tree {
	info, err := x.now.Stat(path)
	if err != nil || info.Size() > maxComparedBytes {
		return &tree{differs: true}
	}
	if !info.IsDir() {
		text, err := files.Read(x.now, path)
		old, oldErr := files.Read(x.before, path)
		return &tree{differs: err != nil || oldErr != nil || !bytes.Equal(text, old), isPacked: strings.HasSuffix(path, ".tgz"), text: manifest.DecodeText(text)}
	}
	entries, err := x.now.ReadDir(path)
	old, oldErr := x.before.ReadDir(path)
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".git" })
	t := &tree{differs: err != nil || oldErr != nil || !slices.EqualFunc(entries, old, func(a, b fs.DirEntry) bool {
		return a.Name() == b.Name() && a.Type() == b.Type() && a.Type()&fs.ModeSymlink == 0
	})}
	for i := 0; i < len(entries) && !t.differs; i++ {
		child := x.treeAt(filepath.Join(path, entries[i].Name()))
		t.differs, t.children = child.differs, append(t.children, child)
	}
	return t
}

// mayHave looks for a need's words. In a chart, a template's action may give the second one.
func (t *tree) mayHave(n need, inChart bool) bool {
	type question struct {
		need
		inChart bool
	}
	answer, known := t.answers.Load(question{n, inChart})
	if !known {
		has := func(word string) bool { return bytes.Contains(t.text, []byte(word)) }
		answer = t.isPacked || has(n.kind) && (has(n.word) || inChart && has("{{")) ||
			slices.ContainsFunc(t.children, func(child *tree) bool { return child.mayHave(n, inChart) })
		t.answers.Store(question{n, inChart}, answer)
	}
	return answer.(bool)
}
