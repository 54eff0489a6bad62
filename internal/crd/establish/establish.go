// Package establish finds CRDs that the API server accepts and then does not serve.
//
// Two controllers in apiextensions-apiserver decide that after a CRD is stored:
// pkg/controller/status gives out names, and pkg/controller/establish checks the
// conversion webhook. Their logic is unexported and runs behind informers and
// queues, so this package follows their source, and a test compares it with a real server.
package establish

import (
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/util/webhook"

	"github.com/crdkit/crdkit/internal/report"
)

// The rules of the findings. crdkit doctor uses the same names for a live cluster.
const (
	NamesConflict = "names-conflict"
	BadCABundle   = "bad-ca-bundle"
)

// CRD is the part of a CustomResourceDefinition that decides whether it is served.
type CRD struct {
	// Name is metadata.name.
	Name, Group string
	// Names need not have the server's defaults filled in.
	Names apiextensionsv1.CustomResourceDefinitionNames
	// CABundle is that of the conversion webhook, if there is one.
	CABundle []byte
}

// FromContent reads a decoded apiextensions.k8s.io/v1 manifest. It does not look at the schemas.
func FromContent(content map[string]any) (CRD, error) {
	name, _, err := unstructured.NestedString(content, "metadata", "name")
	if err != nil {
		return CRD{}, err
	}
	written, _ := content["spec"].(map[string]any)
	needed := map[string]any{"group": written["group"], "names": written["names"], "conversion": written["conversion"]}
	var spec apiextensionsv1.CustomResourceDefinitionSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(needed, &spec); err != nil {
		return CRD{}, fmt.Errorf("CRD %s: %w", name, err)
	}
	crd := CRD{Name: name, Group: spec.Group, Names: spec.Names}
	if c := spec.Conversion; c != nil && c.Webhook != nil && c.Webhook.ClientConfig != nil {
		crd.CABundle = c.Webhook.ClientConfig.CABundle
	}
	return crd, nil
}

// Check returns the findings of each CRD, if they are applied to one cluster in
// the given order. A CRD with the Name of an earlier one is an update of it.
// Pass only CRDs that the server accepts. The findings are errors, without positions.
func Check(crds []CRD) [][]report.Finding {
	findings := make([][]report.Finding, len(crds))
	groups := map[string]*group{}
	for i, crd := range crds {
		if groups[crd.Group] == nil {
			groups[crd.Group] = newGroup()
		}
		groups[crd.Group].apply(crd, &findings[i])
	}
	for i, crd := range crds {
		findings[i] = append(findings[i], checkCABundle(crd)...)
	}
	return findings
}

func checkCABundle(crd CRD) []report.Finding {
	if len(webhook.ValidateCABundle(field.NewPath(""), crd.CABundle)) == 0 {
		return nil
	}
	return []report.Finding{{
		Severity: report.Error, Rule: BadCABundle, Field: "spec.conversion.webhook.clientConfig.caBundle",
		Message: "The conversion webhook CABundle is invalid",
		Hint:    "the CRD is not established while it has this value; give PEM certificates in base64, or leave caBundle out if it is injected",
	}}
}
