package kustomize

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Kustomize would run helm and git for some entries. Instead the build stops at such an
// entry, crdkit renders or fetches it, and the build starts again with a stand-in.

// standIn is what kustomize reads in place of an entry. It is part of the build's cache key.
type standIn struct {
	// Path is a fetched folder or an in-memory file. If it is empty, the entry is left out.
	Path string
	Text []byte
	// Root is the top of the repository that holds a fetched folder.
	Root string
	// Missing says what is not available. It is empty if the entry failed.
	Missing string
}

func (e *entry) id() string { return fmt.Sprintf("%s.%s.%d", e.owner.path, e.key, e.index) }

// errNeedsStandIn is never reported: the build is repeated.
var errNeedsStandIn = unavailableError("it needs a stand-in")

// useStandIn gives an entry its stand-in, or asks for one.
func (b *builder) useStandIn(e *entry) error {
	s, known := b.standIns[e.id()]
	if e.standIn = s.Path; !known {
		b.wanted = append(b.wanted, e)
		return errNeedsStandIn
	} else if s.Path == "" {
		return unavailableError(s.Missing)
	}
	b.isResource[s.Path] = e.addsResources()
	return nil
}

// standInSet holds the stand-ins of one build, and what came up while they were made.
type standInSet struct {
	standIns map[string]standIn
	// nodes holds the documents of each in-memory file, by its path.
	nodes      map[string][]manifest.Node
	findings   []report.Finding
	secrets    []*report.Secrets
	notes      []string
	needsFetch bool
	// missing names the values that were not available for charts that rendered anyway.
	// incomplete marks the files that hold those charts' output.
	missing    []string
	incomplete map[string]bool
}

func newStandInSet() *standInSet {
	return &standInSet{standIns: map[string]standIn{}, nodes: map[string][]manifest.Node{}, incomplete: map[string]bool{}}
}

func (s *standInSet) add(ctx context.Context, o *origin, e *entry) (err error) {
	made := standIn{Path: e.id() + ".yaml"}
	var result app.Result
	if e.key == "helmCharts" {
		if result, err = o.renderChart(ctx, e); err == nil {
			made.Text = s.addRendered(made.Path, result, markAsHelmGenerated)
		}
	} else {
		result, err = s.fetch(ctx, o, e, &made)
	}
	if _, failed := result.FirstError(); len(result.Documents) == 0 && (failed || len(result.Missing) > 0) {
		made = standIn{Missing: report.FirstFew(result.Missing, 3)}
	} else if len(result.Missing) > 0 {
		s.missing, s.incomplete[made.Path] = append(s.missing, result.Missing...), true
	}
	s.notes, s.needsFetch = append(s.notes, result.Notes...), s.needsFetch || result.NeedsFetch
	s.standIns[e.id()], s.findings = made, append(s.findings, result.Findings...)
	return err
}

// addRendered joins another tool's output into one file. edit returns an object's text, or nil to leave it out.
// Kustomize could not parse an object whose text has a finding, so that is reported here, at its position.
func (s *standInSet) addRendered(path string, result app.Result, edit func(*manifest.Object) []byte) []byte {
	texts := [][]byte{nil}
	for _, document := range result.Split() {
		objects := document.Objects()
		broken := slices.IndexFunc(objects, func(o *manifest.Object) bool { return len(o.Findings) > 0 })
		if broken >= 0 {
			s.findings = append(s.findings, objects[broken].Findings...)
		} else if len(objects) > 0 && objects[0].Skip == "" {
			texts = append(texts, edit(objects[0]))
			for _, object := range objects {
				s.nodes[path] = append(s.nodes[path], object.Node())
			}
		}
	}
	s.secrets = append(s.secrets, result.Secrets)
	return append(bytes.Join(texts, []byte("\n---\n")), '\n')
}

// contents returns the in-memory files.
func (s *standInSet) contents() map[string][]byte {
	contents := map[string][]byte{}
	for _, made := range s.standIns {
		if made.Text != nil {
			contents[made.Path] = made.Text
		}
	}
	return contents
}

// withStandIn returns the key and the value under which kustomize is given an entry.
func (e *entry) withStandIn() (key string, value any) {
	if e.standIn == "" {
		return e.key, e.value
	}
	relative, _ := filepath.Rel(e.owner.folder(), e.standIn) // kustomize refuses an absolute folder
	relative = cmp.Or(relative, e.standIn)
	fields, isMap := e.value.(map[string]any)
	switch {
	case e.key == "helmCharts":
		return "resources", relative
	case isMap:
		fields = maps.Clone(fields)
		fields["path"] = relative
		return e.key, fields
	}
	return e.key, relative
}
