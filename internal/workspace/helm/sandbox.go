package helm

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"text/template"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/text/upstream"
)

// A run of a chart's templates that passes one of these limits stops with a *limitError.
const (
	// maxSteps bounds the work. A step is about what one word of an action costs.
	// A large chart may take longer: each action in its files adds stepsPerAction.
	maxSteps, stepsPerAction = 25_000_000, 1000
	// maxAllocated bounds the bytes of all text, lists and dicts that are made, kept or not.
	maxAllocated = 384 << 20
	// maxValue bounds one of them, and maxOutput what all templates give together.
	maxValue, maxOutput = 32 << 20, 32 << 20
	// maxPrinted counts the text of a template again for each one that includes it.
	maxPrinted = 128 << 20
	// maxFrames bounds Go's stack. One include takes at least framesPerLevel.
	maxFrames, framesPerLevel = 10_000, 12
	// maxTime is for work that no step is charged for, such as the methods of .Files.
	maxTime = time.Minute
)

// heavy is held by the one run of the process that may allocate more than lightAllocation,
// so that charts in parallel do not add up to more than the machine has.
var heavy = make(chan struct{}, 1)

const lightAllocation = 24 << 20

// limitError stops a template that loops or grows without end.
type limitError struct {
	message string
	// template is Helm's name for the file that was being executed, and line counts from 1. Both may be unknown.
	template string
	line     int
}

func (e *limitError) Error() string { return e.message }

// IsLimit reports whether an error is that of templates which loop or grow past their budget.
func IsLimit(err error) bool {
	_, ok := errors.AsType[*limitError](err)
	return ok
}

// sandbox is the budget of one run. Helm's engine has none, so the templates' text
// and functions are changed to charge it: see instrument.go and functions.go.
type sandbox struct {
	ctx   context.Context
	clock *time.Timer

	steps, extraSteps, allocated, printed int
	isHeavy                               bool
	// largest and largestTpl are the sizes of the longest text so far, and of the longest that tpl was given.
	largest, largestTpl int
	// entered counts calls of templates, and topFrames is the depth of the stack at the top of a file.
	entered, topFrames int
	// template and line are where the last template to be entered begins.
	template string
	line     int
	// templates is how many there are. Each call of tpl copies them all.
	templates int
	// watched, if set, is measured after each change to a dict.
	watched any
	tpls    map[string]*instrumented
	lastTpl *instrumented
	random  random
	stopped *limitError
}

var errTimeUp = errors.New("time is up")

// execute runs a chart's templates. It changes their text.
func (in *install) execute(ctx context.Context, out *output, c *chart.Chart, top common.Values) (map[string]string, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s := &sandbox{ctx: ctx, tpls: map[string]*instrumented{}, random: random{release: in.Namespace + "/" + in.Name}}
	s.clock = time.AfterFunc(maxTime, func() { cancel(errTimeUp) })
	defer s.clock.Stop()
	if in.loaded.mentions(".YAML") {
		s.watched = top["Values"] // its method of that name cannot be guarded
	}
	var texts map[string]string
	var err error
	sources := map[string]*instrumented{}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer s.release()
		in.instrumentAll(s, c, sources)
		texts, err = engine.Engine{CustomTemplateFuncs: s.functions()}.RenderWithContext(ctx, c, top)
	}()
	select {
	case <-done:
	case <-ctx.Done(): // the goroutine ends at its next step
	}
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errTimeUp):
		return nil, &limitError{message: fmt.Sprintf("the templates run past the limit of %.0f seconds", maxTime.Seconds())}
	case cause != nil:
		return nil, cause
	case s.stopped != nil:
		s.stopped.locate(err, sources)
		return nil, s.stopped
	case err != nil:
		sources[tplName] = s.lastTpl
		err = errors.New(restore(err.Error(), sources))
		if message, ok := upstream.HelmAsked(err.Error()); ok {
			out.asked = &message
		}
		return nil, err
	}
	return texts, checkOutput(texts)
}

type instrumentKey struct{ template, file string }

func (in *install) instrumentAll(s *sandbox, c *chart.Chart, sources map[string]*instrumented) {
	for _, file := range in.loaded.files {
		s.largest = max(s.largest, len(file.Data))
	}
	eachTemplate(c, func(name string, file *common.File) {
		s.template, s.line = name, 1
		text := string(file.Data)
		s.chargeParsing(text)
		s.extraSteps = min(s.extraSteps+stepsPerAction*strings.Count(text, "{{"), 4*maxSteps)
		var source *instrumented
		if own := in.loaded.nameOf(file.Data); own != "" {
			source = once(in.loaded, instrumentKey{name, own}, func() *instrumented { return instrument(name, text) })
		}
		if source == nil || source.original != text {
			source = instrument(name, text)
		}
		sources[name], file.Data, s.templates = source, []byte(source.text), s.templates+source.templates
	})
}

func checkOutput(texts map[string]string) error {
	total, longest := 0, ""
	for name, text := range texts {
		if total += len(text); len(text) > len(texts[longest]) || len(text) == len(texts[longest]) && name < longest {
			longest = name
		}
	}
	if total > maxOutput {
		return &limitError{fmt.Sprintf("the templates give more text than the limit of %d MiB", maxOutput>>20), longest, 1}
	}
	return nil
}

// positionInError matches where text/template says that it was: a name, a line and perhaps a column.
var positionInError = lazyregexp.New(`([^\s"(]+?):(\d+)(?::(\d+))?`)

// locate takes the innermost position that the engine's error names.
func (e *limitError) locate(err error, sources map[string]*instrumented) {
	if err == nil {
		return
	}
	for _, match := range positionInError().FindAllStringSubmatch(err.Error(), -1) {
		if sources[match[1]] != nil {
			e.template = match[1]
			e.line, _ = strconv.Atoi(match[2])
		}
	}
}

// stop ends the run. It does not return.
func (s *sandbox) stop(format string, args ...any) {
	s.stopped = &limitError{fmt.Sprintf(format, args...), s.template, s.line}
	// text/template turns a function's panic into an error with its position. But each level
	// above quotes that error in full, and the engine is not running until a file is entered.
	if s.topFrames > 0 && !deeperThan(20*framesPerLevel) {
		panic(s.stopped)
	}
	runtime.Goexit()
}

func deeperThan(frames int) bool {
	var one [1]uintptr
	return runtime.Callers(frames, one[:]) > 0
}

// work charges steps.
func (s *sandbox) work(steps int) {
	limit := maxSteps + s.extraSteps
	if s.steps += min(steps, limit+1); s.steps > limit {
		s.stop("the templates loop too long: past the limit of %d million steps", limit/1_000_000)
	}
	select {
	case <-s.ctx.Done():
		runtime.Goexit()
	default:
	}
}

// expect refuses a value that would be too large, before it is made.
func (s *sandbox) expect(bytes int) {
	if bytes > maxValue {
		s.stop("a text, list or dict grows past the limit of %d MiB", maxValue>>20)
	}
	s.reserve(s.allocated + 4*bytes)
	if bytes > 2*s.largest {
		s.largest = bytes
		s.checkDepth()
	}
}

// allocate charges bytes.
func (s *sandbox) allocate(bytes int) {
	if s.allocated += min(bytes, maxAllocated+1); s.allocated > maxAllocated {
		s.stop("the templates make more text, lists and dicts than the limit of %d MiB", maxAllocated>>20)
	}
	s.reserve(s.allocated)
	s.work(bytes / 64)
}

// print charges bytes of output.
func (s *sandbox) print(bytes int) {
	if s.printed += min(bytes, maxPrinted+1); s.printed > maxPrinted {
		s.stop("the templates give more text than the limit of %d MiB", maxOutput>>20)
	}
	s.allocate(2 * bytes) // the buffer grows by copying
}

// reserve waits until the run may hold so many bytes. The clock does not run meanwhile.
func (s *sandbox) reserve(bytes int) {
	if s.isHeavy || bytes <= lightAllocation {
		return
	}
	s.clock.Stop()
	select {
	case heavy <- struct{}{}:
		s.isHeavy = true
		s.clock.Reset(maxTime)
	case <-s.ctx.Done():
		runtime.Goexit()
	}
}

func (s *sandbox) release() {
	if s.isHeavy {
		if s.stopped != nil {
			runtime.GC() // or the next run would add to this one's garbage
		}
		<-heavy
	}
}

// checkDepth stops recursion. Long texts lower the limit, since an error
// may quote one at each level, and each level of tpl adds its own.
func (s *sandbox) checkDepth() {
	levels := maxFrames / framesPerLevel
	for levels > 30 && s.largest*levels+s.largestTpl*levels*levels > maxAllocated {
		levels /= 2
	}
	if deeperThan(levels * framesPerLevel) {
		s.stop("templates include each other too deeply: past the limit of about %d levels", levels)
	}
}

// chargeParsing comes before a text is parsed, which recurses as deeply as its actions nest.
func (s *sandbox) chargeParsing(text string) {
	const maxActions = 100_000
	actions := strings.Count(text, "{{")
	if actions > maxActions || len(text) > maxValue {
		s.stop("a template is too large: past the limit of %d actions or %d MiB", maxActions, maxValue>>20)
	}
	s.allocate(len(text) + 256*actions)
	s.work(10 * actions)
}

// guards returns the functions whose calls instrument inserts. Their numbers are unsigned, since a chart could call them too.
func (s *sandbox) guards() template.FuncMap {
	step := func(steps, bytes uint32) string {
		s.work(int(min(steps, maxSteps)) + 12)
		s.print(int(min(bytes, maxPrinted)))
		return ""
	}
	enter := func(steps, bytes uint32, name string, line int) string {
		if name != "" {
			s.template, s.line = name, line
		}
		if s.entered++; s.entered%8 == 0 || steps > 1000 {
			s.checkDepth()
		}
		s.work(16)
		return step(steps, bytes)
	}
	decode := func(text string, _ ...int) string {
		if checkLimits([]byte(text)) != nil {
			s.stop("a text that is read as YAML is too large, or its aliases expand too far")
		}
		values := strings.Count(text, "\n") + strings.Count(text, ",") + strings.Count(text, ":")
		s.work(40 + 8*values + len(text)/8)
		s.expect(len(text) + 64*values)
		s.allocate(len(text) + 64*values)
		return text
	}
	return template.FuncMap{
		guardStep:  step,
		guardEnter: enter,
		guardFile: func(steps, bytes uint32, name string, line int) string {
			for s.entered == 0 && deeperThan(s.topFrames) {
				s.topFrames++
			}
			if !deeperThan(s.topFrames) {
				s.random.begin(name)
			}
			return enter(steps, bytes, name, line)
		},
		guardPrint: func(v reflect.Value) reflect.Value {
			s.print(s.measure(v).bytes)
			return v
		},
		guardCompare: func(v reflect.Value, _ ...int) reflect.Value {
			s.measure(v)
			return v
		},
		guardEncode: func(v reflect.Value, _ ...int) reflect.Value {
			size := s.measure(v)
			s.work(40 + 12*size.values + size.bytes/8)
			s.expect(size.bytes + 64*size.values)
			s.allocate(2 * size.bytes)
			return v
		},
		guardDecode: decode,
		guardDecodePiped: func(v reflect.Value) reflect.Value {
			if v.Kind() == reflect.String {
				decode(v.String())
			}
			return v
		},
		guardTpl: func(text string, _ ...int) string {
			s.chargeParsing(text)
			s.work(300 + s.templates)
			if len(text) > s.largestTpl && strings.Contains(text, "{{") {
				s.largestTpl = len(text)
				s.checkDepth()
			}
			source := s.tpls[text]
			if source == nil {
				source = instrument("", text)
				s.tpls[text] = source
			}
			s.lastTpl = source
			return source.text
		},
	}
}
