package helm

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"sort"
	"strings"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/text/spelling"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// maxCauseLength keeps a chart's own long message to a line or two.
const maxCauseLength = 300

// failure turns Helm's error into findings.
func (o *origin) failure() app.Result {
	err := o.out.failure
	if limit, ok := errors.AsType[*limitError](err); ok {
		return o.pastLimit(limit)
	}
	if broken, ok := errors.AsType[*fileError](err); ok {
		return o.brokenFile(broken)
	}
	if refused, ok := errors.AsType[*schemaError](err); ok {
		return o.schemaFailure(refused.violations)
	}
	switch {
	case o.top == nil:
		return app.Failure(o.Declared, err.Error(), "")
	case o.out.step == checkingVersion:
		return o.wrongVersion(err.Error())
	case o.out.step == executing:
		return o.templateFailure(upstream.HelmTemplate(err.Error()))
	case o.out.step == sorting:
		return o.yamlFailure(err.Error())
	}
	return o.failureWithoutFile(err.Error())
}

// failureWithoutFile is for an error that names no file.
func (o *origin) failureWithoutFile(message string) app.Result {
	at := o.Declared
	if path := o.causingValue(nil); path != nil {
		at = o.userValue(path)
	}
	return app.Failure(at, o.shorten(message), "")
}

func (o *origin) pastLimit(limit *limitError) app.Result {
	at := o.Declared
	if o.top != nil && o.top.source(limit.template) != "" {
		at = o.inChart(o.spanAt(limit.template, limit.line, 0))
	}
	return app.PastLimit(at, limit.message, "")
}

// shorten hides the secrets first, so that none is cut in two. A word that no template has came from the values.
func (o *origin) shorten(message string) string {
	return o.cut(o.out.secrets.HideWords(message, func(word string) bool { return o.top == nil || !o.top.templatesHold(word) }))
}

func (o *origin) cut(message string) string {
	message = strings.Join(strings.Fields(o.out.secrets.Hide(message, report.WordLength)), " ")
	if runes := []rune(message); len(runes) > maxCauseLength {
		return string(runes[:maxCauseLength]) + "..."
	}
	return message
}

func (p *part) templatesHold(word string) bool {
	for _, p := range p.all() {
		for _, template := range p.templates {
			if report.HoldsWord(string(template.Data), word) {
				return true
			}
		}
	}
	return false
}

// refuseKey returns an error at a key of one of the chart's files, or as near as there is one.
func (r *reader) refuseKey(name, key, message string) error {
	nodes := manifest.FromBytes("", r.file(name).Data).Nodes()
	if len(nodes) == 0 {
		return r.refuse(name, message)
	}
	return r.refuseAt(name, app.BuildError(nodes[0].Nearest(strings.Split(key, ".")...), message, ""))
}

func (o *origin) brokenFile(broken *fileError) app.Result {
	real := o.loaded.written[broken.name]
	if real == "" {
		return app.Failure(o.Declared, "the chart's "+o.shorten(broken.Error()), "")
	}
	at := report.Position{File: o.workspace.Display(real), Line: 1}
	if syntax, ok := errors.AsType[*json.SyntaxError](broken.err); ok {
		text := o.loaded.file(broken.name).Data
		at.Line += bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n"))
	}
	return app.Failure(manifest.NodeAt(at), o.shorten(broken.err.Error()), "")
}

func (o *origin) wrongVersion(message string) app.Result {
	before, _, _ := strings.Cut("\n"+string(o.top.file(manifest.ChartFile)), "\nkubeVersion")
	at, _ := o.position(span{file: o.top.name + "/" + manifest.ChartFile, offset: len(before)})
	if at.File == o.Declared.Position().File {
		return app.Failure(manifest.NodeAt(at), message, "")
	}
	return app.Failure(o.Declared.WithRelated(at, "the chart's kubeVersion"), message, "")
}

func (o *origin) schemaFailure(violations []violation) (result app.Result) {
	for _, v := range violations {
		content, _ := valueAt(o.out.values, v.path)
		own, _ := scalarText(content)
		message := o.out.secrets.HideWords(v.message, func(word string) bool { return word == own })
		if o.out.secrets.HasWord(own) {
			message = upstream.WithoutSchemaValue(message)
		}
		at := o.Declared
		if node := o.value(v.path); len(v.path) > 0 && node.Exists() && (o.isSet(v.path) || !v.missing) {
			at = node
		}
		schema, _ := o.position(span{file: o.top.owner(v.path).name + "/" + schemaFile})
		if o.top.owner(v.path).file(schemaFile) == nil {
			schema, _ = o.position(span{file: o.top.name + "/" + schemaFile})
		}
		found := app.BuildError(at.WithRelated(schema, "the chart's schema"), schemaFile+": "+o.cut(message), "")
		if found.Field = fieldOf(v.path); len(v.path) > 0 {
			key := v.path[len(v.path)-1]
			if keys, _ := defaultKeys(o.top, v.path[:len(v.path)-1]); !slices.Contains(keys, key) {
				found.Hint = spelling.Hint(key, keys)
			}
		}
		result.Findings = append(result.Findings, found)
	}
	return result
}

// builtIn matches an expression that starts at one of Helm's own objects. No value can be missing there.
var builtIn = lazyregexp.New(`^\$?\.[A-Z]`)

// usesMissingValue reports whether a template failed on a value that is not there, and returns the expression.
func usesMissingValue(out *output) (expression string, ok bool) {
	e := upstream.HelmTemplate(out.failure.Error())
	if out.step != executing || !e.Nil || len(e.Calls) == 0 {
		return "", false
	}
	expression = e.Calls[len(e.Calls)-1].Expression
	return expression, strings.Contains(expression, ".Values") || !builtIn().MatchString(expression)
}

func (o *origin) templateFailure(e upstream.HelmTemplateError) app.Result {
	// A string that tpl was given has no file.
	calls := slices.DeleteFunc(slices.Clone(e.Calls), func(c upstream.HelmCall) bool { return o.top.source(c.Template) == "" })
	cause := o.shorten(e.Cause)
	if len(calls) == 0 {
		return o.failureWithoutFile(e.Cause)
	}
	last := calls[len(calls)-1]
	at := o.spanAt(last.Template, last.Line, last.Column)
	if e.Parse {
		return app.Failure(o.inChart(at), "the template does not parse: "+cause, "")
	}
	expression := e.Calls[len(e.Calls)-1].Expression
	if e.Nil && len(calls) == len(e.Calls) && !strings.ContainsAny(expression, "\"`\n") {
		cause = expression + ": " + cause
	}
	if e.Refused {
		at = o.findRequiredOrFail(at, e.Cause)
	}
	// What the user cannot edit is reported where the user's own template calls it.
	for _, call := range slices.Backward(calls) {
		if _, editable := o.position(at); !editable {
			if _, editable = o.position(span{file: call.Template}); editable {
				at = o.spanAt(call.Template, call.Line, call.Column)
			}
		}
	}
	near := []span{at}
	if e.Refused {
		near = append(near, o.linesBefore(at)...)
	}
	named := o.referenced(calls[0].Template, near...)
	position := o.inChart(at)
	_, editable := o.position(at)
	if path := o.causingValue(named); path != nil && (e.Refused || !editable || overlaps(path, named) || len(calls) < len(e.Calls)) {
		position = o.usedAt(o.userValue(path), at)
	} else if first, _ := o.position(o.spanAt(calls[0].Template, calls[0].Line, calls[0].Column)); editable && calls[0].Template != at.file {
		position = position.WithRelated(first, "it is included here")
	}
	return app.Failure(position, cause, "")
}

// findRequiredOrFail finds the required or fail that has a message. Helm gives only the position where a helper was included.
func (o *origin) findRequiredOrFail(at span, message string) span {
	quoted := `"` + strings.TrimSpace(message[:min(len(message), 40)])
	if line, _ := lineAround(o.top.source(at.file), at.offset); strings.Contains(line, "required") || strings.Contains(line, "fail") || len(quoted) < 8 {
		return at
	}
	for _, p := range o.top.all() {
		for _, template := range p.templates {
			if text := string(template.Data); strings.Contains(text, "define") && strings.Contains(text, quoted) {
				return span{file: p.name + "/" + template.Name, offset: strings.Index(text, quoted)}
			}
		}
	}
	return at
}

func overlaps(path []string, others [][]string) bool {
	return slices.ContainsFunc(others, func(other []string) bool { return hasPrefix(path, other) || hasPrefix(other, path) })
}

// causingValue returns one of the user's values without which the run does not fail as it did. It tries the named ones first.
func (o *origin) causingValue(named [][]string) []string {
	var likely, others [][]string
	walkValues(o.Values, nil, func(path []string, content any) {
		if entries, _ := asMap(content); len(entries) > 0 || o.inList(path) {
			return
		}
		if overlaps(path, named) {
			likely = append(likely, path)
		} else {
			others = append(others, path)
		}
	})
	paths := append(likely, others...)
	fixesFailure := func(count int) bool {
		out := o.reruns.again(without(o.Values, paths[:count]...))
		return !o.reruns.exhausted() && (out.failure == nil || out.failure.Error() != o.out.failure.Error())
	}
	switch {
	case len(likely) > 0 && fixesFailure(len(likely)):
		paths = likely
	case len(others) == 0 || !fixesFailure(len(paths)):
		return nil
	}
	return paths[sort.Search(len(paths)-1, func(i int) bool { return fixesFailure(i + 1) })]
}

func (o *origin) inList(path []string) bool {
	for n := range path {
		if content, _ := valueAt(o.Values, path[:n]); isList(content) {
			return true
		}
	}
	return false
}

func (o *origin) yamlFailure(message string) app.Result {
	template := upstream.HelmNotYAML(message)
	field, cause := upstream.HelmDecoding(message)
	d, found := firstUnreadable(template, o.out.texts[template])
	if !found {
		return app.Failure(o.Declared, o.shorten(cause), "")
	}
	o.documents = []document{d}
	syntax := manifest.CheckSyntax([]byte(d.text))
	if syntax == nil {
		return o.objectFailure(d, field, cause)
	}
	w := o.writerOf(d, syntax.Line, manifest.Node{})
	if len(w.actions) > 0 {
		w.span = w.actions[len(w.actions)-1]
	}
	position, hint := o.inChart(w.span), ""
	// The parser may notice an error a line late.
	named := o.referenced(template, append(w.actions, o.writerOf(d, syntax.Line-1, manifest.Node{}).actions...)...)
	if path := o.causingValue(named); path != nil {
		content, _ := valueAt(o.Values, path)
		_, editable := o.position(w.span)
		if text, _ := content.(string); !editable || strings.TrimSpace(text) != "" && strings.Contains(d.text, strings.SplitN(strings.TrimSpace(text), "\n", 2)[0]) {
			position = o.usedAt(o.userValue(path), w.span)
		} else if overlaps(path, named) {
			position, hint = o.inTemplate(w.span, named[0]), "check the indent that it gives the value"
		}
	}
	result := app.Failure(position, "the template gives "+syntax.Message, hint)
	if mayMakeSecret(d.text) {
		result.Findings[0].Excerpt = ""
	}
	return result
}

// objectFailure is for YAML whose kind or metadata is of the wrong type, or that is no map.
func (o *origin) objectFailure(d document, field, cause string) app.Result {
	position := o.inChart(o.writerOf(d, 1, manifest.Node{}).span)
	documents, _ := manifest.Rendered(d.template, d.template, [][]byte{d.withSource()}, o).Documents() // they are in memory
	for _, object := range documents[len(documents)-1].Objects() {
		if node, found := object.Find(field); found && field != "" {
			position = node
		}
	}
	if field == "" {
		cause = "the template's output " + cause
	}
	result := app.Failure(position, o.shorten(cause), "")
	result.Findings[0].Field = field
	return result
}

// firstUnreadable reads a template's output as Helm does, which does not say in which document it failed.
func firstUnreadable(template, output string) (document, bool) {
	texts := releaseutil.SplitManifests(output)
	keys := sortedKeys(texts)
	sort.Sort(releaseutil.BySplitManifestsOrder(keys))
	for _, key := range keys {
		if yaml.Unmarshal([]byte(texts[key]), new(releaseutil.SimpleHead)) != nil {
			return document{template: template, text: texts[key]}, true
		}
	}
	return document{}, false
}
