package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/text/spelling"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace/kustomize"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

var helmRelease = schema.GroupKind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}

// verdict is an Object on its way into the report.
type verdict struct {
	Object
	source *manifest.Object
	// build is nil unless kustomize made the object.
	build *kustomize.Build
	// unsetFields hold Flux variables that have no value, and unsetNames are those.
	unsetFields, unsetNames []string
	// gaps are what the check of this object left out.
	gaps []gap
}

// judged is the verdicts on one document.
type judged struct {
	document manifest.Document
	verdicts []*verdict
}

func (c *checker) judgeDocument(ctx context.Context, document manifest.Document) (judged, error) {
	result := judged{document: document}
	for _, object := range document.Objects() {
		v := &verdict{source: object, build: c.tree.Build(object.File), Object: Object{
			File: object.File.Path, Line: object.Line, Template: object.Template,
			APIVersion: object.APIVersion, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name,
			Status: Valid, Findings: []Finding{},
		}}
		if err := c.judge(ctx, v); err != nil {
			return judged{}, fmt.Errorf("%s: %w", placeOf(object), err)
		}
		v.finish()
		result.verdicts = append(result.verdicts, v)
	}
	return result, nil
}

func (c *checker) judge(ctx context.Context, v *verdict) error {
	object := v.source
	if v.build != nil && v.build.Failure != nil {
		v.failBuild(v.build.Failure)
		return nil
	}
	if object.Skip != "" {
		v.Status, v.Reason = Skipped, object.Skip
		return nil
	}
	if slices.ContainsFunc(c.options.Skip, func(kind string) bool { return isKind(object, kind) }) {
		v.Status, v.Reason = Skipped, "its kind is skipped"
		return nil
	}
	for _, fault := range object.Faults {
		v.addAt(fault.Position, Finding{Severity: Error, Rule: fault.Rule, Field: fault.Field, Message: fault.Message, Hint: fault.Hint})
	}
	if object.Content == nil || object.APIVersion == "" || object.Kind == "" {
		return nil
	}
	v.noteUnset()
	if object.GroupVersionKind().GroupKind() == helmRelease {
		v.leaveOut(gap{notRendered, object.Kind})
	}

	resource, err := c.server.Resource(ctx, object.APIVersion, object.Kind)
	if refusal, ok := errors.AsType[*dryrun.NotServedError](err); ok {
		v.add(Error, dryrun.Cause{Rule: "not-served", Field: refusal.Field, Message: refusal.Message, Hint: refusal.Hint})
		return nil
	}
	if undefined, ok := errors.AsType[*dryrun.UndefinedError](err); ok {
		return c.judgeUndefined(ctx, v, undefined)
	}
	if err != nil {
		return err
	}
	return c.askServer(ctx, v, resource)
}

func (c *checker) askServer(ctx context.Context, v *verdict, resource *dryrun.Resource) error {
	object := v.source
	previous, ambiguous := c.previous.pair(object, resource.Namespaced())
	if ambiguous {
		v.add(Warning, dryrun.Cause{
			Rule: "ambiguous-previous", Field: "metadata.name",
			Message: "judged as a create: this name occurs more than once, and the file's path does not tell which previous object this is",
		})
	}
	if earlier, ok := c.redefined[placeOf(object)]; ok && object.GroupVersionKind() == manifest.CRDKind {
		v.add(Warning, dryrun.Cause{Rule: "redefined", Field: "metadata.name", Message: "differs from the CRD of this name at " + earlier + "; the later one wins"})
	}
	c.noteWebhooks(v, resource, previous != nil)
	secrets := append(secretsOf(object, previous), c.parameterSecrets...)
	answer, err := resource.Judge(ctx, dryrun.Request{
		Content:     object.Content,
		Namespace:   c.options.Namespace,
		Previous:    previous,
		ServerSide:  c.options.ServerSide,
		LastApplied: !c.options.ServerSide,
		Ignore:      c.ignoreFor(v),
	})
	if err != nil {
		return err
	}
	for _, cause := range answer.Causes {
		v.add(Error, secrets.hide(cause))
	}
	for _, cause := range answer.Warnings {
		v.add(Warning, secrets.hide(cause))
	}

	v.noteIgnored(answer.Ignored)
	switch answer.Previous {
	case dryrun.Ratcheted:
		v.leaveOut(gap{ratcheted, object.Kind})
	case dryrun.NeverStored:
		v.leaveOut(gap{neverStored, object.Kind})
	}
	if c.options.Policies && object.GroupVersionKind().Group == admissionv1.GroupName && object.Kind == "MutatingAdmissionPolicy" {
		v.leaveOut(gap{notApplied, object.Kind})
	}
	return nil
}

// judgeUndefined falls back on a JSON Schema.
func (c *checker) judgeUndefined(ctx context.Context, v *verdict, undefined *dryrun.UndefinedError) error {
	object := v.source
	found, err := c.schemas.Find(ctx, object.APIVersion, object.Kind)
	if err != nil {
		return err
	}
	if found == nil {
		v.Status = Unchecked
		if undefined.Cause != nil {
			v.leaveOut(gap{unusableCRD(undefined.Cause), object.APIVersion})
			return nil
		}
		if slices.ContainsFunc(c.options.SchemaLocations, func(location string) bool { return location != "default" }) {
			v.leaveOut(gap{noCRDOrSchema, object.APIVersion})
		} else {
			v.leaveOut(gap{noCRD, object.APIVersion})
		}
		if undefined.Suggestion != "" {
			v.add(Warning, dryrun.Cause{Rule: "unknown-kind", Field: undefined.Field, Message: undefined.Error(), Hint: spelling.Ask(undefined.Suggestion)})
		}
		return nil
	}

	v.leaveOut(gap{schemaOnly, object.APIVersion})
	ignore, ignored, secrets := c.ignoreFor(v), 0, secretsOf(object, nil)
	for _, violation := range found.Validate(object.Content) {
		name := violation.Field[strings.LastIndexByte(violation.Field, '.')+1:]
		cause := dryrun.Cause{Rule: violation.Rule, Field: violation.Field, Message: violation.Message, Hint: spelling.Hint(name, violation.Known)}
		if ignore != nil && ignore(cause) {
			ignored++
		} else {
			v.add(Error, secrets.hide(cause))
		}
	}
	v.noteIgnored(ignored)
	return nil
}

func (v *verdict) noteIgnored(count int) {
	switch {
	case len(v.source.Encrypted) > 0:
		v.leaveOut(gap{encrypted, v.Kind})
	case count > 0 && len(v.unsetNames) == 0:
		v.leaveOut(gap{ignoredFields, v.Kind})
	}
}
