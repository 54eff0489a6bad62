package main

import (
	"net/http"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/crdkit/crdkit/examples/featureflag/api/v1"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
)

func TestNotReadyBeforeTheFirstList(t *testing.T) {
	c := startCluster(t, server.Options{Apply: deployed().Apply})
	r := c.startReplica(t)
	r.wantStatus(t, "/healthz", http.StatusOK)
	r.wantStatus(t, "/readyz", http.StatusServiceUnavailable)
	r.wantStatus(t, "/flags/search?user=user-1", http.StatusServiceUnavailable)

	Check(t, c.Create(t.Context(), committedCRD(t)))
	r.await(t, "search", "NoSuchFlag") // an empty list counts
	r.wantStatus(t, "/readyz", http.StatusOK)
}

func TestChangesShowOnEveryReplica(t *testing.T) {
	c := startCluster(t, deployed())
	replicas := []replica{c.startReplica(t), c.startReplica(t)}
	await := func(reason string) {
		t.Helper()
		for _, r := range replicas {
			r.await(t, "search", reason)
		}
	}
	await("NoSuchFlag")
	Check(t, c.Create(t.Context(), newFlag("search")))
	await("InRollout")
	for _, step := range []struct{ spec, reason string }{
		{`{"rolloutPercent": 0}`, "OutsideRollout"},
		{`{"enabled": false}`, "Disabled"},
		{`{"enabled": true, "rolloutPercent": 100, "environments": ["dev", "staging"]}`, "OtherEnvironment"},
		{`{"environments": ["dev", "prod"]}`, "InRollout"},
	} {
		Check(t, c.patchSpec(t.Context(), "search", step.spec))
		await(step.reason)
	}
	Check(t, c.Delete(t.Context(), newFlag("search")))
	await("NoSuchFlag")
}

func TestAnswersForOneNamespaceAndEnvironment(t *testing.T) {
	c := startCluster(t, deployed())
	foreign, staged := newFlag("foreign"), newFlag("staged")
	foreign.Namespace, staged.Spec.Environments = "default", []v1.Environment{"staging"}
	Check(t, c.Create(t.Context(), foreign))
	Check(t, c.Create(t.Context(), staged))

	r := c.startReplica(t, "--environment=staging")
	r.await(t, "staged", "InRollout")
	r.await(t, "foreign", "NoSuchFlag")
	r.wantStatus(t, "/flags/staged", http.StatusBadRequest)

	output, err := c.program(t, "--environment=production").CombinedOutput()
	if err == nil || !strings.Contains(string(output), "use one of [dev staging prod]") {
		t.Errorf("an unknown environment gives %v: %s", err, output)
	}
}

func TestRecoversFromAServerRestart(t *testing.T) {
	options := deployed()
	options.DataDir = t.TempDir()
	c := startCluster(t, options)
	Check(t, c.Create(t.Context(), newFlag("old")))
	r := c.startReplica(t)
	r.await(t, "old", "InRollout")

	Check(t, c.server.Close())
	r.wantStatus(t, "/readyz", http.StatusOK)
	r.await(t, "old", "InRollout")

	c = startCluster(t, options)
	Check(t, c.Delete(t.Context(), newFlag("old")))
	Check(t, c.Create(t.Context(), newFlag("new")))
	r.await(t, "new", "InRollout")
	r.await(t, "old", "NoSuchFlag")
}

func TestRecoversWhenTheCRDComesBack(t *testing.T) {
	c := startCluster(t, deployed())
	Check(t, c.Create(t.Context(), newFlag("old")))
	r := c.startReplica(t)
	r.await(t, "old", "InRollout")

	crd := committedCRD(t)
	Check(t, c.Delete(t.Context(), crd))
	Eventually(t, "the CRD is gone", func() error {
		return Holds(apierrors.IsNotFound(c.Get(t.Context(), client.ObjectKeyFromObject(crd), crd)))
	})
	r.await(t, "old", "NoSuchFlag")
	r.wantStatus(t, "/readyz", http.StatusOK)

	Check(t, c.Create(t.Context(), committedCRD(t)))
	Eventually(t, "the CRD is served", func() error { return c.Create(t.Context(), newFlag("new")) })
	r.await(t, "new", "InRollout")
	Check(t, c.patchSpec(t.Context(), "new", `{"rolloutPercent": 0}`))
	r.await(t, "new", "OutsideRollout")
}
