package doctor

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdkit/crdkit/internal/live"
)

func (e *examiner) checkCRD(context.Context) {
	crd := e.crd
	describe := func(kind apiextensionsv1.CustomResourceDefinitionConditionType) string {
		if c := apihelpers.FindCRDCondition(crd, kind); c != nil {
			return conditionLine(string(c.Type), string(c.Status), c.Reason, c.Message)
		}
		return ""
	}
	var served []string
	for _, version := range crd.Spec.Versions {
		if version.Served {
			served = append(served, version.Name)
		}
	}
	switch {
	case crd.DeletionTimestamp != nil:
		evidence := []string{describe(apiextensionsv1.Terminating), "its finalizers: " + strings.Join(crd.Finalizers, ", ")}
		for _, object := range e.samples() {
			evidence = append(evidence, fmt.Sprintf("%s is held by %s", live.Name(&object), strings.Join(object.GetFinalizers(), ", ")))
		}
		e.addError("terminating", "the CRD is being deleted, and waits for its objects or finalizers", finalizerAdvice, evidence...)
	case apihelpers.IsCRDConditionFalse(crd, apiextensionsv1.NamesAccepted):
		e.addError("names-conflict", "its names conflict with another CRD's", "change the name in spec.names, or delete the CRD that has it", describe(apiextensionsv1.NamesAccepted))
	case !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established):
		e.addError("not-established", "it is not Established", "wait a few seconds; if it stays so, check its conversion caBundle and the API server's log", describe(apiextensionsv1.Established))
	case len(served) == 0:
		e.addError("not-served", "it serves no version", "set served: true on a version")
	case e.options.Version != "" && !apihelpers.HasServedCRDVersion(crd, e.options.Version):
		e.addError("not-served", "it does not serve "+e.options.Version, "use a served version, or upgrade the CRD with crdkit install", "served: "+strings.Join(served, ", "))
	case len(crd.Status.StoredVersions) > 1:
		e.addError("old-stored-versions", "objects may still be stored in an old version", "crdkit migrate "+crd.Name, "status.storedVersions: "+strings.Join(crd.Status.StoredVersions, ", "))
	}
}

// listSamples returns the CRD's first few objects.
func (e *examiner) listSamples(ctx context.Context) []unstructured.Unstructured {
	version := live.ReadVersion(e.crd)
	if version == nil {
		return nil
	}
	list, err := e.Resource(e.crd, version.Name).Namespace(e.namespace()).List(ctx, metav1.ListOptions{Limit: 10})
	if e.recordIfUnreadable("its objects", err) {
		return nil
	}
	return list.Items
}

func (e *examiner) namespace() string {
	if e.crd.Spec.Scope == apiextensionsv1.ClusterScoped {
		return ""
	}
	return e.options.Namespace
}
