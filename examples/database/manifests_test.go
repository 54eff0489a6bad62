package main

import (
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/crdkit/crdkit/examples/internal/exampletest"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/operator"
	"github.com/crdkit/crdkit/operator/operatortest"
)

func TestCRDsAreCurrent(t *testing.T) {
	operatortest.CRDsAreCurrent(t, "crds", operator.DefaultCRDFactory{}, newScheme(), versions...)
}

func TestManifestsAreValid(t *testing.T) {
	exampletest.ManifestsAreValid(t, "crds", "deploy", "sample.yaml")
}

func TestTheDeploymentsProbesAreAnswered(t *testing.T) {
	t.Parallel()
	c := deploy(t)
	container := c.operatorPod().Containers[0]
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		response, err := http.Get("http://" + c.probes + probe.HTTPGet.Path)
		Check(t, err)
		Check(t, response.Body.Close())
		if response.StatusCode != http.StatusOK {
			t.Errorf("%s: %s", probe.HTTPGet.Path, response.Status)
		}
	}
}
