package helm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
)

// Texts executes untrusted templates that are no chart's, such as an ApplicationSet's. Together they have
// the budget of one chart, and its repeatable functions. It is not safe for concurrent use.
type Texts struct {
	sandbox *sandbox
	cancel  context.CancelCauseFunc
	base    *template.Template
	parsed  map[textKey]*parsedText
	// left is what remains of maxTime, and running is closed when the last template has ended.
	left    time.Duration
	running chan struct{}
	count   int
}

type textKey struct{ text, option string }

type parsedText struct {
	*template.Template
	source *instrumented
}

const textName = "base"

// NewTexts offers more functions, beside those of sprig that do not reach outside. The caller calls Close.
func NewTexts(ctx context.Context, more template.FuncMap) *Texts {
	ctx, cancel := context.WithCancelCause(ctx)
	s := &sandbox{ctx: ctx, tpls: map[string]*instrumented{}}
	all := sprig.TxtFuncMap()
	maps.Copy(all, s.functions())
	for name, function := range more {
		all[name] = s.wrap(name, reflect.ValueOf(function))
	}
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(all, name)
	}
	return &Texts{sandbox: s, cancel: cancel, base: template.New(textName).Funcs(all), parsed: map[textKey]*parsedText{}, left: maxTime}
}

// Execute runs one template. option must be one that text/template knows.
func (t *Texts) Execute(text, option string, data map[string]any) (string, error) {
	s := t.sandbox
	if err := t.ended(); err != nil {
		return "", err
	}
	t.count++
	// A template may change its data, which the caller goes on to use.
	s.watched, s.random.release = data, strconv.Itoa(t.count)
	started, done := time.Now(), make(chan struct{})
	t.running, s.clock = done, time.AfterFunc(t.left, func() { t.cancel(errTimeUp) })
	defer s.clock.Stop()
	var out strings.Builder
	var err error
	go func() {
		defer close(done)
		err = t.run(textKey{text, option}, data, &out)
	}()
	select {
	case <-done:
	case <-s.ctx.Done(): // the goroutine ends at its next step
	}
	if err := t.ended(); err != nil {
		return "", err
	}
	t.left = max(t.left-time.Since(started), time.Second) // the time may have gone in waiting for a chart
	return out.String(), err
}

func (t *Texts) ended() error {
	switch cause := context.Cause(t.sandbox.ctx); {
	case errors.Is(cause, errTimeUp):
		return &limitError{message: fmt.Sprintf("the templates run past the limit of %.0f seconds", maxTime.Seconds())}
	case cause != nil:
		return cause
	case t.sandbox.stopped != nil:
		return t.sandbox.stopped
	}
	return nil
}

func (t *Texts) run(key textKey, data map[string]any, out *strings.Builder) error {
	p := t.parsed[key]
	var err error
	if p == nil {
		t.sandbox.chargeParsing(key.text)
		t.sandbox.work(1000) // for the copy of the functions
		p = &parsedText{source: instrument(textName, key.text)}
		if p.Template, err = t.base.Clone(); err == nil {
			_, err = p.Option(key.option).Parse(p.source.text)
		}
	}
	if err == nil {
		t.parsed[key], err = p, p.Execute(out, data)
	}
	if err != nil {
		return errors.New(restore(err.Error(), map[string]*instrumented{textName: p.source}))
	}
	return nil
}

// Close lets other templates have the memory that these could take.
func (t *Texts) Close() {
	t.cancel(nil)
	if t.running != nil {
		go func() {
			<-t.running
			t.sandbox.release()
		}()
	}
}
