package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/system/memo"
	"github.com/crdkit/crdkit/internal/text/spelling"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/verdict/finding"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// verdict is an Object on its way into the report.
type verdict struct {
	Object
	// reviews are what the check of this object left out.
	reviews []review
	// templated is set if its errors come from a template's placeholders.
	templated bool
	// usedSchemas is set if a JSON Schema was looked for.
	usedSchemas bool
	// answerKey is that of the server's answer in the cache, if it was asked.
	answerKey memo.Key
}

const kindSkipped = "its kind is skipped"

// judged is the verdicts on one document.
type judged struct {
	document manifest.Document
	verdicts []verdict
}

// judge works out one verdict.
type judge struct {
	*run
	verdict
	source  *manifest.Object
	cluster *cluster
	// app is nil for a loose file.
	app   *app.App
	write app.Write
}

func (r *run) judgeDocument(ctx context.Context, document manifest.Document) ([]verdict, error) {
	a, c := r.workspace.AppOf(document.File), r.clusterOf(document.File)
	if document.IsHead() {
		return appVerdicts(a), nil
	}
	if r.cache != nil && r.previous == nil && len(document.Text) > 0 {
		return r.judgeCached(ctx, document, a, c)
	}
	return r.judgeUncached(ctx, document, a, c)
}

func (r *run) judgeUncached(ctx context.Context, document manifest.Document, a *app.App, c *cluster) (verdicts []verdict, err error) {
	for _, object := range document.Objects() {
		j := judge{run: r, verdict: verdict{Object: object.Report()}, source: object, cluster: c, app: a}
		if err := j.judge(ctx); err != nil {
			return nil, fmt.Errorf("%s: %w", object.Position(), err)
		}
		j.finish()
		verdicts = append(verdicts, j.verdict)
	}
	return verdicts, nil
}

func (j *judge) judge(ctx context.Context) error {
	object := j.source
	switch {
	case object.Unreadable:
		j.Status = Unchecked
		j.addReview(notChecked(object.Skip), object.File.Path)
		return nil
	case object.Skip != "":
		if j.Status, j.Reason = Skipped, object.Skip; object.Skip == manifest.SkipTemplate {
			j.reviews = []review{{unrenderedTemplate, object.File.Path}}
		}
		return nil
	case slices.ContainsFunc(j.options.Skip, object.IsKind):
		j.Status, j.Reason = Skipped, kindSkipped
		return nil
	}
	j.Findings = append(j.Findings, object.Findings...)
	if object.Content == nil || object.APIVersion == "" || object.Kind == "" {
		return nil
	}
	if !j.options.NoBuild {
		j.write = j.app.Prepare(object)
		j.write.AddMetadata(object)
	}
	if j.write.Skip != "" {
		j.Status, j.Reason, j.Findings = Skipped, j.write.Skip, []Finding{}
		return nil
	}
	j.noteDeployer()
	j.Findings = append(j.Findings, j.references.Check(object)...)

	resource, err := j.cluster.server.Resource(ctx, object.APIVersion, object.Kind)
	if refusal, ok := errors.AsType[*dryrun.NotServedError](err); ok {
		if cause := (dryrun.Cause{Rule: "not-served", Field: refusal.Field, Message: refusal.Message, Hint: refusal.Hint}); j.dependsOnUnknown(cause) {
			j.Status = Unchecked
		} else {
			j.add(Error, cause, nil)
		}
		return nil
	}
	if undefined, ok := errors.AsType[*dryrun.UndefinedError](err); ok {
		return j.judgeUndefined(ctx, undefined)
	}
	if err != nil {
		return err
	}
	defer j.addCRDChanges(j.crdChanges()) // the server changes the content that it is sent
	return j.askServer(ctx, resource)
}

// noteDeployer takes in what the deployer has to say before it sends the object.
func (j *judge) noteDeployer() {
	for i, found := range j.Findings {
		if found.Rule == manifest.RuleDuplicateKey && j.write.AllowsRepeatedKeys {
			j.Findings[i].Severity, j.Findings[i].Hint = Warning, "the last one wins; keep only that"
		}
	}
	j.Findings = append(j.Findings, j.write.Findings...)
	for _, unknown := range j.write.Unknown {
		if !unknown.Reported {
			j.addReview(noValue(unknown.Variable), "${"+unknown.Variable+"}")
		}
	}
}

func (j *judge) askServer(ctx context.Context, resource *dryrun.Resource) error {
	object := j.source
	if j.write.NeedsNamespace && resource.Namespaced() && object.Namespace == "" {
		j.add(Error, dryrun.Cause{
			Rule: "required", Field: "metadata.namespace", Message: "Required value: " + j.write.Program + " has no default namespace", Hint: j.write.NamespaceHint,
		}, nil)
	}
	var previous map[string]any
	if !j.write.NeverUpdated {
		var ambiguous bool
		if previous, ambiguous = j.previous.find(object, j.namespaceOf(j.app), resource.Namespaced()); ambiguous {
			j.add(Warning, dryrun.Cause{
				Rule: "ambiguous-previous", Field: "metadata.name",
				Message: "judged as a create: this name occurs more than once, and the file's path does not tell which previous object this is",
			}, nil)
		}
	}
	j.noteWebhooks(resource, previous != nil)
	secrets := secretsOf(object, previous)
	answer, err := j.ask(ctx, resource, dryrun.Request{
		Content:     object.Content,
		Namespace:   j.namespaceOf(j.app),
		Previous:    runtime.DeepCopyJSON(previous),
		ServerSide:  j.options.ServerSide || j.write.ServerSide,
		LastApplied: j.write.LastApplied,
		Force:       j.write.Force || j.write.ForcedBy != nil && j.write.ForcedBy(previous),
		Pods:        j.judgesPods(),
		Ignore:      j.ignoreFunc(),
	})
	if err != nil {
		return err
	}
	if j.write.AllowsUnknownFields && !j.options.ServerSide {
		answer.Causes = append(answer.Causes, answer.FollowOn...)
	}
	for _, cause := range answer.Causes {
		if cause.Rule == dryrun.UnknownField && j.write.AllowsUnknownFields && !j.options.ServerSide {
			j.add(Warning, cause, secrets)
		} else {
			j.add(Error, cause, secrets)
		}
	}
	if object.Kind == manifest.CRDKind.Kind && len(answer.Causes) == 0 {
		answer.Warnings = append(answer.Warnings, j.clusters.warnings[object.Key()]...)
	}
	for _, cause := range answer.Warnings {
		j.add(Warning, cause, secrets)
	}

	j.warnOfPods(answer.Pods, secrets)

	j.noteIgnored(answer.Ignored)
	switch answer.Previous {
	case dryrun.Ratcheted:
		j.addReview(ratcheted, object.Kind)
	case dryrun.NeverStored:
		j.addReview(neverStored, object.Kind)
	}
	return nil
}

// secretsOf collects the values of a Secret, or of any Secret within an object, as it is and as it was.
func secretsOf(object *manifest.Object, previous map[string]any) *report.Secrets {
	if !object.Sensitive() {
		return nil
	}
	secrets := new(report.Secrets)
	secrets.AddObject(object.Content)
	secrets.AddObject(previous)
	return secrets
}

// judgeUndefined falls back on a JSON Schema.
func (j *judge) judgeUndefined(ctx context.Context, undefined *dryrun.UndefinedError) error {
	object := j.source
	j.usedSchemas = true
	found, err := j.schemas.Find(ctx, object.APIVersion, object.Kind)
	if err != nil {
		return err
	}
	if found == nil {
		j.Status = Unchecked
		switch {
		case undefined.Cause != nil:
			j.addReview(notChecked(undefined.Cause.Error()), object.APIVersion)
			return nil
		case slices.ContainsFunc(j.options.SchemaLocations, func(location string) bool { return location != "default" }):
			j.addReview(noCRDOrSchema, object.APIVersion)
		default:
			j.addReview(noCRD, object.APIVersion)
		}
		if undefined.Suggestion != "" {
			j.add(Warning, dryrun.Cause{Rule: "unknown-kind", Field: undefined.Field, Message: undefined.Error(), Hint: spelling.Ask(undefined.Suggestion)}, nil)
		}
		return nil
	}

	j.addReview(schemaOnly, object.APIVersion)
	ignore, ignored, secrets := j.ignoreFunc(), 0, secretsOf(object, nil)
	for _, violation := range found.Validate(object.Content) {
		name := violation.Field[strings.LastIndexByte(violation.Field, '.')+1:]
		cause := dryrun.Cause{Rule: violation.Rule, Field: violation.Field, Message: violation.Message, Hint: spelling.Hint(name, violation.Known)}
		if ignore != nil && ignore(cause) {
			ignored++
		} else {
			j.add(Error, cause, secrets)
		}
	}
	j.noteIgnored(ignored)
	return nil
}

func (j *judge) noteIgnored(count int) {
	switch {
	case len(j.source.Encrypted) > 0:
		j.addReview(encrypted, j.Kind)
	case count > 0 && len(j.write.Unknown) == 0:
		j.addReview(ignoredFields, j.Kind)
	}
}

func (j *judge) add(severity Severity, cause dryrun.Cause, secrets *report.Secrets) {
	found := finding.HideSecrets(finding.FromCause(j.source, severity, cause), secrets)
	if cause.AfterPolicy && secrets != nil {
		found = secrets.HideIn(found, report.AnyLength)
	}
	if cause.Rule == dryrun.Policy || cause.AfterPolicy {
		found = j.cluster.parameters.HideIn(found, report.AnyLength)
	}
	j.Findings = append(j.Findings, found)
}
