package helm

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Past either limit, the further findings of a release get rougher positions.
const (
	maxReruns    = 300
	maxRerunTime = 10 * time.Second
)

// maxProbeBytes bounds the output that is kept for other findings.
const maxProbeBytes = 4 << 20

// reruns renders a release again in order to trace its findings, and remembers the answers.
type reruns struct {
	*install
	out *output
	// ctx outlives the render, since findings are traced after it.
	ctx   context.Context
	count int
	spent time.Duration

	narrow     map[string]edit
	lines      map[string][]markedLine
	probes     map[[2]string][]manifest.Node
	probeBytes int
}

func newReruns(ctx context.Context, in *install, out *output) *reruns {
	return &reruns{
		install: in, out: out, ctx: context.WithoutCancel(ctx),
		narrow: map[string]edit{}, lines: map[string][]markedLine{}, probes: map[[2]string][]manifest.Node{},
	}
}

func (r *reruns) exhausted() bool { return r.count >= maxReruns || r.outOfTime() }

func (r *reruns) outOfTime() bool { return r.spent >= maxRerunTime }

// charge counts the time since start, in place of that of the runs within it.
func (r *reruns) charge(start time.Time, before time.Duration) { r.spent = before + time.Since(start) }

func (r *reruns) again(values map[string]any, edits ...edit) *output {
	if r.exhausted() {
		return &output{failure: context.DeadlineExceeded}
	}
	start := time.Now()
	out := r.run(r.ctx, values, edits...)
	r.count, r.spent = r.count+1, r.spent+time.Since(start)
	return out
}

// fewTemplates is how many are not worth a run to leave out.
const fewTemplates = 8

// onlyTemplate leaves out the templates that one does not need, provided that it then gives the same text.
func (r *reruns) onlyTemplate(template string) edit {
	if r.narrow[template] == nil {
		r.narrow[template] = func(*chart.Chart, map[string]any) {}
		narrow := keepTemplates(func(name, _ string) bool { return name == template })
		if len(r.out.texts) > fewTemplates && r.again(r.Values, narrow).texts[template] == r.out.texts[template] {
			r.narrow[template] = narrow
		}
	}
	return r.narrow[template]
}

// keepTemplates drops the templates that are not wanted, unless they define helpers or a kept one names them.
func keepTemplates(wanted func(name, text string) bool) edit {
	return func(c *chart.Chart, _ map[string]any) {
		needed := func(name, text string) bool {
			return wanted(name, text) || strings.HasPrefix(path.Base(name), "_") || strings.Contains(text, "define ")
		}
		var includers []string
		editTemplates(c, func(name, text string) (string, bool) {
			if needed(name, text) && strings.Contains(text, ".Template.") {
				includers = append(includers, text)
			}
			return text, true
		})
		editTemplates(c, func(name, text string) (string, bool) {
			return text, needed(name, text) || slices.ContainsFunc(includers, func(other string) bool { return strings.Contains(other, path.Base(name)) })
		})
	}
}

// linesOf returns the lines of a template's output with their marks, or nil.
func (r *reruns) linesOf(template string) []markedLine {
	if lines, known := r.lines[template]; known {
		return lines
	}
	r.lines[template] = nil
	for _, helpers := range []bool{true, false} {
		m := &marker{helpers: helpers}
		if lines := m.read(r.again(r.Values, r.onlyTemplate(template), m.marking(template)).texts[template]); sameLines(lines, r.out.texts[template]) {
			r.lines[template] = lines
			break
		}
	}
	return r.lines[template]
}

// probe returns a template's documents as they are with one value changed, or nil if that fails.
func (r *reruns) probe(template string, c candidate) []manifest.Node {
	key := [2]string{template, c.identity()}
	if documents, known := r.probes[key]; known {
		return documents
	}
	out := r.again(r.Values, r.onlyTemplate(template), func(_ *chart.Chart, values map[string]any) {
		changed, _ := asMap(replaced(values, c.path, c.changed))
		clear(values)
		maps.Copy(values, changed)
	})
	var documents []manifest.Node
	for _, d := range out.documents {
		if d.template == template && out.failure == nil {
			documents = append(documents, append(manifest.FromBytes(template, []byte(d.text)).Nodes(), manifest.Node{})[0])
		}
	}
	if r.probeBytes += len(out.texts[template]); r.probeBytes > maxProbeBytes {
		r.probeBytes = 0
		clear(r.probes)
	}
	r.probes[key] = documents
	return documents
}
