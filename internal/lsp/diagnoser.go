package lsp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/crdkit/crdkit/internal/release"
	"github.com/crdkit/crdkit/internal/system/bug"
)

// diagnoser checks the latest view and publishes what has changed. It begins at once, with
// no pause for more typing, and a later edit cancels it.
type diagnoser struct {
	out  *sender
	wake chan struct{}

	// mutex also makes cancelling and publishing take turns, so nothing is published for a text that has changed.
	mutex sync.Mutex
	// next is the view that waits to be checked.
	next   *view
	cancel context.CancelFunc
	// settled is closed when no view is left to check, and is nil from then on.
	settled chan struct{}
	last    *results
	// diskChanges counts those since the last results.
	diskChanges int

	// These belong to run.
	checks    map[scope]*checks
	published map[uri.URI]*protocol.PublishDiagnosticsParams
	// linted has the files in which lint found something last time.
	linted map[string]bool
}

// results are a view's problems, by real path.
type results struct {
	view     *view
	problems map[string][]problem
}

func newDiagnoser(out *sender) *diagnoser {
	return &diagnoser{
		out: out, wake: make(chan struct{}, 1), cancel: func() {},
		checks: map[scope]*checks{}, published: map[uri.URI]*protocol.PublishDiagnosticsParams{},
	}
}

// maxRestarts is how many changes on disk in a row cancel a check. Past it the check
// finishes before the next begins, or a program that keeps writing files would stop all diagnostics.
const maxRestarts = 10

// check has a view checked in place of any earlier one.
func (d *diagnoser) check(v *view) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if v.cause == watched {
		d.diskChanges++
	}
	if v.cause != watched || d.diskChanges <= maxRestarts {
		d.cancel()
	}
	if d.next = v; d.settled == nil {
		d.settled = make(chan struct{})
	}
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// stop drops all work. Nothing is published after it.
func (d *diagnoser) stop() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.next = nil
	d.cancel()
}

// wait returns the latest results, once they are published. They are nil before the first check.
func (d *diagnoser) wait(ctx context.Context) (*results, error) {
	d.mutex.Lock()
	settled := d.settled
	d.mutex.Unlock()
	if settled != nil {
		select {
		case <-settled:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.last, nil
}

// problemsIn waits for the check of a document. It fails if the document has changed since the view.
func (v *view) problemsIn(ctx context.Context, doc *document) ([]problem, error) {
	r, err := v.diagnoser.wait(ctx)
	if err != nil {
		return nil, err
	}
	if r == nil || r.view.document(doc.uri) != doc {
		return nil, jsonrpc2.NewError(jsonrpc2.Code(protocol.LSPErrorCodesContentModified), "the document has changed")
	}
	if r.view.documentAt(doc.path) != doc { // the text under another name was checked
		return nil, nil
	}
	return r.problems[doc.path], nil
}

func (d *diagnoser) run(ctx context.Context) {
	for ctx.Err() == nil {
		current, cancel := context.WithCancel(ctx)
		if v := d.take(cancel); v == nil {
			select {
			case <-d.wake:
			case <-ctx.Done():
			}
		} else if err := d.diagnose(current, v); err != nil {
			d.out.show(protocol.MessageTypeError, err.Error())
		}
		cancel()
	}
}

func (d *diagnoser) take(cancel context.CancelFunc) *view {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	v := d.next
	d.next, d.cancel = nil, cancel
	if v == nil && d.settled != nil {
		close(d.settled)
		d.settled = nil
	}
	return v
}

func (d *diagnoser) diagnose(ctx context.Context, v *view) (err error) {
	defer bug.Recover(&err)
	maps.DeleteFunc(d.checks, func(at scope, _ *checks) bool { return v.projects[at] == nil })
	outcomes := make([]outcome, len(v.scopes))
	// Lint takes longer, so only the files in which it is likely to find something wait for it.
	awaitLint := map[uri.URI]bool{}
	for i, at := range v.scopes {
		if d.checks[at] == nil {
			d.checks[at] = new(checks)
		}
		if outcomes[i] = d.checks[at].check(ctx, v.projects[at], v.settings); ctx.Err() != nil {
			return nil
		}
		for _, name := range outcomes[i].crdFiles {
			awaitLint[v.uriOf(v.projects[at].Abs(name))] = true
		}
	}
	if len(awaitLint) > 0 {
		for path := range d.linted {
			awaitLint[v.uriOf(path)] = true
		}
		problems, _ := v.problemsOf(outcomes)
		d.unlessCancelled(ctx, func() { d.publish(v, problems, awaitLint) })
	}
	for i, at := range v.scopes {
		if o := &outcomes[i]; len(o.crdFiles) > 0 && ctx.Err() == nil {
			o.linted, o.err = d.checks[at].lint(ctx, v.projects[at])
		}
	}
	problems, withoutFile := v.problemsOf(outcomes)
	d.unlessCancelled(ctx, func() {
		d.publish(v, problems, nil)
		d.last, d.linted, d.diskChanges = &results{v, problems}, map[string]bool{}, 0
		for path, list := range problems {
			if slices.ContainsFunc(list, func(p problem) bool { return p.fromLint }) {
				d.linted[path] = true
			}
		}
		for i, at := range v.scopes {
			d.showFailure(at, outcomes[i].err, v.cause)
			d.logReviews(at, append(outcomes[i].reviews, withoutFile[i]...))
		}
	})
	return nil
}

func (d *diagnoser) unlessCancelled(ctx context.Context, tell func()) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if ctx.Err() == nil {
		tell()
	}
}

// publish sends the diagnostics of each file for which they, or its version, have changed.
func (d *diagnoser) publish(v *view, problems map[string][]problem, except map[uri.URI]bool) {
	now := map[uri.URI]*protocol.PublishDiagnosticsParams{}
	for address := range d.published {
		now[address] = &protocol.PublishDiagnosticsParams{URI: address, Diagnostics: []protocol.Diagnostic{}}
	}
	for path, list := range problems {
		params := &protocol.PublishDiagnosticsParams{URI: v.uriOf(path)}
		for _, p := range list {
			params.Diagnostics = append(params.Diagnostics, p.diagnostic)
		}
		now[params.URI] = params
	}
	// Empty lists go first, since the editor may take two spellings of a URI for one file.
	for _, params := range slices.SortedFunc(maps.Values(now), func(a, b *protocol.PublishDiagnosticsParams) int {
		return cmp.Or(cmp.Compare(len(a.Diagnostics), len(b.Diagnostics)), cmp.Compare(a.URI, b.URI))
	}) {
		address := params.URI
		if doc := v.document(address); doc != nil {
			params.Version = protocol.NewOptional(doc.version)
		}
		if except[address] || reflect.DeepEqual(params, d.published[address]) {
			continue
		}
		d.out.notify("textDocument/publishDiagnostics", params)
		if d.published[address] = params; len(params.Diagnostics) == 0 {
			delete(d.published, address)
		}
	}
}

// showFailure shows an error once. While the user types, each key may change it, so those changes are only logged.
func (d *diagnoser) showFailure(at scope, err error, why cause) {
	c := d.checks[at]
	if err == nil {
		c.failure, c.shown = "", ""
		return
	}
	message := fmt.Sprintf("crdkit cannot check %s: %v", at.path, err)
	needsRestart := errors.Is(err, release.ErrGlobal)
	if needsRestart {
		message = fmt.Sprintf("crdkit cannot check %s: its Kubernetes version or feature gates differ from those that the language server began with. Restart the server; folders that differ need one each.", at.path)
	}
	if message != c.shown && (c.shown == "" || why != typed || needsRestart) {
		c.shown = message
		d.out.show(protocol.MessageTypeError, message)
	} else if message != c.failure {
		d.out.log(protocol.MessageTypeError, message)
	}
	c.failure = message
}

// logReviews names what was not checked, when that is new.
func (d *diagnoser) logReviews(at scope, reviews []string) {
	c := d.checks[at]
	for _, review := range reviews {
		if !slices.Contains(c.reviews, review) {
			d.out.log(protocol.MessageTypeInfo, fmt.Sprintf("%s: %s", at.path, review))
		}
	}
	c.reviews = reviews
}
