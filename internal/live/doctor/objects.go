package doctor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/crd/diff/against"
	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/report"
)

const (
	finalizerAdvice = "get the controller that owns the finalizer to run; removing it by hand skips its clean-up, and can leave disks, cloud resources or data behind for good"
	// maxEventAge is how long a warning event counts as recent.
	maxEventAge = 15 * time.Minute
)

var errNoObject = errors.New("there is no object to try")

func (e *examiner) checkObjects(ctx context.Context) {
	schemas, err := against.NewSchemas([]crdfile.CRD{{CustomResourceDefinition: e.crd}}, "")
	if e.recordIfUnreadable("its objects", err) {
		return
	}
	warnings, found := e.recentWarnings(ctx), false
	resource := e.Resource(e.crd, live.ReadVersion(e.crd).Name).Namespace(e.namespace())
	err = e.Pages(ctx, resource, func(page []unstructured.Unstructured, _ int64) error {
		for i := range page {
			object := &page[i]
			if e.options.Name != "" && object.GetName() != e.options.Name {
				continue
			}
			found = true
			e.checkStatus(object, warnings[object.GetUID()])
			e.checkSchema(ctx, schemas, object)
		}
		return nil
	})
	if hidden := e.conditionInfos - maxConditionInfos; hidden > 0 {
		e.addInfo("not-shown", fmt.Sprintf("the conditions of %d more objects are not shown; name an object to see its own", hidden))
	}
	if !e.recordIfUnreadable("its objects", err) && !found && e.options.Name != "" {
		e.addError("no-object", fmt.Sprintf("there is no %s named %s", e.crd.Spec.Names.Kind, e.options.Name), "check the name and the namespace")
	}
}

func (e *examiner) checkSchema(ctx context.Context, schemas against.Schemas, object *unstructured.Unstructured) {
	schemaErrors, err := schemas.Validate(ctx, against.FromCluster(object))
	if e.recordIfUnreadable("validity under the schema", err) || len(schemaErrors) == 0 {
		return
	}
	var secrets report.Secrets
	secrets.AddObject(object.Object)
	var evidence []string
	for _, schemaError := range schemaErrors {
		evidence = append(evidence, strings.TrimPrefix(schemaError.Field+": "+secrets.Hide(schemaError.Message, report.AnyLength), ": "))
	}
	e.addError("invalid", live.Name(object)+" is no longer valid under the schema", "correct the object: it could not be created or restored as it is", evidence...)
}

func (e *examiner) checkStatus(object *unstructured.Unstructured, warnings []string) {
	name, readLog := live.Name(object), "read the controller's log for this object"
	if since := object.GetDeletionTimestamp(); since != nil {
		e.addError("held", fmt.Sprintf("%s is Terminating, held by %s", name, strings.Join(object.GetFinalizers(), ", ")), finalizerAdvice,
			append(warnings, "deleted at "+since.UTC().Format(time.RFC3339))...)
		return
	}
	observed, known, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration")
	conditions := readConditions(object)
	if !known {
		observed, known = conditions.observedGeneration, conditions.observedGeneration > 0
	}
	if known && observed < object.GetGeneration() {
		e.addError("behind", name+" has a change that the controller has not seen", readLog+", and check that it watches this namespace",
			fmt.Sprintf("generation %d, observedGeneration %d", object.GetGeneration(), observed))
	}
	if len(conditions.failing) > 0 {
		e.addError("condition", name+" has a failing condition", "fix what the condition names, or "+readLog, append(conditions.failing, conditions.others...)...)
	} else {
		e.showConditions(name, conditions)
	}
	if len(warnings) > 0 {
		e.addError("warning-events", name+" has recent warnings", "fix what the events name, such as a refused child or a missing dependency", warnings...)
	}
}

func (e *examiner) recentWarnings(ctx context.Context) map[types.UID][]string {
	selector := fields.Set{"type": corev1.EventTypeWarning, "involvedObject.kind": e.crd.Spec.Names.Kind}
	events, err := e.Kube.CoreV1().Events(e.namespace()).List(ctx, metav1.ListOptions{FieldSelector: selector.String()})
	if e.recordIfUnreadable("events", err) {
		return nil
	}
	found := map[types.UID][]string{}
	for _, event := range events.Items {
		last := event.CreationTimestamp.Time
		if event.Series != nil {
			last = event.Series.LastObservedTime.Time
		} else if !event.LastTimestamp.IsZero() {
			last = event.LastTimestamp.Time
		}
		if uid := event.InvolvedObject.UID; time.Since(last) < maxEventAge {
			found[uid] = append(found[uid], event.Reason+": "+event.Message)
		}
	}
	return found
}
