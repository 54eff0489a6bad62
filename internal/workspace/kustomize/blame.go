package kustomize

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Kustomize's errors seldom say which line caused them. So the build is tried again with
// fewer entries, until the one entry is found that makes the difference.

// leaveOutCause records a failure. It returns false if there is nothing to leave out and try again without.
func (b *builder) leaveOutCause(ctx context.Context, failure error) bool {
	top := b.load(b.request.Folder)
	var cause *entry
	if limit, ok := errors.AsType[limitError](failure); top != nil && len(b.problems) < maxProblems && (!ok || limit.file != "") {
		s := b.searchFor(ctx, failure)
		// The message names the innermost base, which saves most of the runs in a large build.
		if base := b.loaded[upstream.KustomizeFailedFolder(failure.Error())]; base != nil && s.fails(base) {
			cause = s.blame(base, base)
		}
		if cause == nil {
			cause = s.blame(top, top)
		}
	}
	if cause == nil {
		b.problems = append(b.problems, b.describe(problem{}, failure, top))
		return false
	}
	b.leaveOut(cause, b.asUnavailable(cause, failure))
	return true
}

// leaveOutPatchesWithoutTarget builds alone each base that lacks a part and patches objects. Its patches are
// likely to fail, and to find each of them by a run of the whole build would take much longer.
func (b *builder) leaveOutPatchesWithoutTarget(ctx context.Context) {
	for _, k := range b.chain(b.request.Folder) {
		if k == b.load(b.request.Folder) || k.isComponent() ||
			!slices.ContainsFunc(k.entries, func(e *entry) bool { return e.leftOut }) || !slices.ContainsFunc(k.entries, (*entry).isPatch) {
			continue
		}
		for len(b.problems) < maxProblems {
			_, err := b.run(ctx, k.folder())
			if err == nil || !upstream.KustomizeLacksTarget(err.Error()) {
				break
			}
			cause := b.searchFor(ctx, err).blame(k, k)
			if cause == nil || !cause.isPatch() { // a var may find its object in an overlay
				break
			}
			b.leaveOut(cause, err)
		}
	}
}

func (b *builder) searchFor(ctx context.Context, failure error) search {
	return search{builder: b, ctx: ctx, failure: upstream.KustomizeCause(failure.Error()), visited: map[*kustomization]bool{}}
}

type search struct {
	*builder
	ctx     context.Context
	failure string
	visited map[*kustomization]bool
}

// fails reports whether a build of top has the failure that is being looked for.
func (s search) fails(top *kustomization) bool {
	if s.bytesRead > maxTrialBytes {
		return false
	}
	_, err := s.run(s.ctx, top.folder())
	return err != nil && upstream.KustomizeCause(err.Error()) == s.failure
}

// blame returns the entry, of k or beneath it, that makes the build of top fail. It is nil if that is k itself.
func (s search) blame(top, k *kustomization) *entry {
	s.visited[k] = true
	entries := slices.DeleteFunc(slices.Clone(k.entries), func(e *entry) bool { return e.leftOut })
	keepFirst := func(count int) {
		for i, e := range entries {
			e.hidden = i >= count
		}
	}
	defer keepFirst(len(entries))
	count := sort.Search(len(entries), func(count int) bool {
		keepFirst(count)
		return s.fails(top)
	})
	if count == 0 || s.bytesRead > maxTrialBytes {
		return nil
	}
	keepFirst(count)
	cause := entries[count-1]
	switch inner := s.included(cause); {
	case inner == nil || s.visited[inner]:
	case cause.key == "components": // it cannot be built alone
		return cmp.Or(s.blame(top, inner), cause)
	case s.fails(inner):
		return cmp.Or(s.blame(inner, inner), cause)
	}
	return cause
}

func (b *builder) leaveOut(e *entry, failure error) {
	p := problem{entry: e}
	_, isLimit := errors.AsType[limitError](failure)
	switch unavailable, ok := errors.AsType[unavailableError](failure); {
	case ok:
		p.missing, p.message = true, string(unavailable)
	case errors.Is(failure, errMissingFile):
		p.rule, p.message = app.RuleBuild, failure.Error()
		p.missingFile = e.resolve(strings.TrimSuffix(p.message, " "+errMissingFile.Error()))
	case !isLimit && upstream.KustomizeLacksTarget(failure.Error()) && b.lacksObjects(e.owner):
		p.missing = true // it may be for an object of the part that is missing, which is already named
	default:
		p = b.describe(p, failure, b.included(e))
	}
	e.leftOut = true
	// A broken file is reported once, however many entries name it.
	p.repeated = p.file != "" && slices.ContainsFunc(b.problems, func(other problem) bool { return other.file == p.file && other.message == p.message })
	b.problems = append(b.problems, p)
}

// lacksObjects reports whether objects that a kustomization could act on were left out.
func (b *builder) lacksObjects(k *kustomization) bool {
	return slices.ContainsFunc(b.reachOf(k), func(other *kustomization) bool {
		return slices.ContainsFunc(other.entries, func(e *entry) bool {
			return e.leftOut && (e.key == "components" || slices.Contains(sourceKeys, e.key))
		})
	})
}

// reachOf returns the kustomizations whose objects k acts on. A component acts on those of its user.
func (b *builder) reachOf(k *kustomization) []*kustomization {
	if k.isComponent() {
		return b.chain(b.request.Folder)
	}
	return b.chain(k.folder())
}

// filesReachedBy marks the origins of the objects that a kustomization may act on.
func (b *builder) filesReachedBy(owner *kustomization) map[string]bool {
	reached := map[string]bool{"": true}
	for _, k := range b.reachOf(owner) {
		reached[k.path] = true
		for _, other := range k.entries {
			for _, path := range other.paths() {
				reached[other.resolve(path)], reached[files.Real(b.source, other.resolve(path))] = true, true
			}
		}
	}
	return reached
}

// describe turns a failure into a problem. inner is the kustomization that may not parse.
func (b *builder) describe(p problem, failure error, inner *kustomization) problem {
	if limit, ok := errors.AsType[limitError](failure); ok {
		p.file, p.line, p.rule, p.message = limit.file, limit.line, cmp.Or(limit.rule, manifest.RuleLimit), limit.message
		return p
	}
	_, p.missing = errors.AsType[unavailableError](failure)
	p.rule, p.message = app.RuleBuild, b.secrets().Hide(upstream.KustomizeCause(failure.Error()), report.WordLength)
	if inner != nil && !b.request.AsFlux && !b.request.Unrestricted && !files.Within(inner.folder(), files.Real(b.source, inner.path)) {
		p.hint = "the kustomization file is a symbolic link, and kustomize does not follow one out of its folder"
	}
	suspect := ""
	if inner != nil && (inner.fields == nil || p.entry == nil) {
		suspect, p.file, p.line, p.invalid = inner.path, inner.path, 1, inner.invalidEntry()
	} else if inner == nil && p.entry != nil && !p.entry.isGenerator() && len(p.entry.paths()) == 1 {
		suspect = p.entry.resolve(p.entry.paths()[0])
	}
	// Our own reading has the line, and quotes nothing.
	if content, err := files.Read(b.source, suspect); err == nil && upstream.KustomizeCannotParse(failure.Error()) {
		needsType := inner == nil && slices.Contains(sourceKeys, p.entry.key)
		if finding := manifest.CheckText(content, needsType); finding != nil {
			p.file, p.line, p.message = suspect, finding.Line, strings.TrimPrefix(finding.Field+": "+finding.Message, ": ")
			if finding.Rule == manifest.RuleMissingType {
				p.message = b.mention(suspect) + " is not a Kubernetes manifest: " + finding.Message
			}
		} else if inner == nil {
			p.file, p.line = suspect, 1
		}
	}
	return p
}

// markUncertain marks the objects that an entry might have changed, had it not been left out.
func (b *builder) markUncertain(objects []object) {
	for _, p := range b.problems {
		e := p.entry
		if e == nil || e.key == "validators" || slices.Contains(sourceKeys, e.key) {
			continue
		}
		// A single patch that found no target would have changed nothing that is here.
		if p.missing && p.message == "" && e.isPatch() && len(b.documentsOf(e)) == 1 {
			continue
		}
		reached := b.filesReachedBy(e.owner)
		fields, _ := e.value.(map[string]any)
		target, _ := fields["target"].(map[string]any)
		kind, _ := target["kind"].(string)
		for i, o := range objects {
			objects[i].uncertain = o.uncertain || reached[o.origin] && matches(kind, o.kind)
		}
	}
}
