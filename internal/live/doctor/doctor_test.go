package doctor

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/crdkit/crdkit/internal/controlplane/pki"
	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/live/livetest"
	"github.com/crdkit/crdkit/internal/report"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
)

const (
	kiln       = "/apis/example.com/v1/namespaces/default/kilns/big"
	deployment = "/apis/apps/v1/namespaces/default/deployments/stoker"
	role       = "/apis/rbac.authorization.k8s.io/v1/clusterroles/stoker"
	service    = "{service: {namespace: default, name: gate}}"
)

// stoker is a Kiln and its controller.
const stoker = `{apiVersion: example.com/v1, kind: Kiln, metadata: {name: big}, spec: {heat: 900}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: stoker}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: stoker}
rules: [{apiGroups: [example.com], resources: [kilns, kilns/status, kilns/finalizers], verbs: [get, list, watch, update]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: stoker}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stoker}
subjects: [{kind: ServiceAccount, namespace: default, name: stoker}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: stoker}
spec:
  selector: {matchLabels: {app: stoker}}
  template:
    metadata: {labels: {app: stoker}}
    spec: {serviceAccountName: stoker, containers: [{name: main, image: stoker}]}`

func healthy(t *testing.T) livetest.Cluster {
	c := livetest.Start(t, server.Options{})
	c.Apply(stoker)
	c.Patch(deployment+"/status", "{status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}}")
	c.Patch(kiln+"/status", `{status: {observedGeneration: 1, conditions: [{type: Ready, status: "True"}, {type: Degraded, status: "False"}]}}`)
	return c
}

func withBundle(bundle []byte) string {
	return `{url: "https://127.0.0.1:1/", caBundle: ` + base64.StdEncoding.EncodeToString(bundle) + "}"
}

// untrusted is the clientConfig of a running webhook, without its caBundle.
func untrusted(c livetest.Cluster) string {
	config, _, _ := strings.Cut(c.Refusing(""), ", caBundle")
	return config + "}"
}

func hold(c livetest.Cluster) { c.Patch(kiln, "{metadata: {finalizers: [example.com/cool]}}") }

func TestEachErrorGetsItsDiagnosis(t *testing.T) {
	type cluster = livetest.Cluster
	for _, test := range []struct {
		layer, rule, says string
		options           Options
		breakIt           func(cluster)
	}{
		{"crd", "absent", `no matches for kind "Kilm"; did you mean "kilns.example.com"`, Options{CRD: "Kilm"}, nil},
		{"crd", "not-served", "served: v1beta1, v1", Options{CRD: "kiln", Version: "v2"}, nil},
		{"crd", "old-stored-versions", "crdkit migrate", Options{}, cluster.StoreV1},
		{"crd", "names-conflict", "already in use", Options{}, func(c cluster) {
			c.Apply("%s", strings.NewReplacer("kilns", "ovens", "Kiln}", "Oven, shortNames: [ov]}").Replace(livetest.CRD))
			c.Patch(livetest.Path, "{spec: {names: {shortNames: [ov]}}}")
		}},
		{"crd", "not-established", "InvalidCABundle", Options{CRD: "ovens"}, func(c cluster) {
			text := strings.NewReplacer("kilns", "ovens", "Kiln", "Oven", "  scope:", "  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: "+withBundle([]byte("\n"))+"}}\n  scope:").Replace(livetest.CRD)
			Check(c.T, c.Kube.Discovery().RESTClient().Post().AbsPath(strings.TrimSuffix(livetest.Path, livetest.Name)).SetHeader("Content-Type", "application/yaml").Body([]byte(text)).Do(c.T.Context()).Error())
		}},
		{"crd", "terminating", "default/big is held by example.com/cool", Options{}, func(c cluster) {
			hold(c)
			Check(c.T, c.CRDs.Delete(c.T.Context(), livetest.Name, metav1.DeleteOptions{}))
		}},
		{"webhooks", "no-service", "default/gate", Options{}, func(c cluster) { c.Webhook("kilns", service) }},
		{"webhooks", "no-endpoints", "app=gate", Options{}, func(c cluster) {
			c.Apply("{apiVersion: v1, kind: Service, metadata: {name: gate}, spec: {selector: {app: gate}, ports: [{port: 443}]}}")
			c.Webhook("kilns", service)
		}},
		{"webhooks", "bad-ca-bundle", "gate.example.com", Options{}, func(c cluster) { c.Webhook("kilns", withBundle([]byte("rubbish"))) }},
		{"webhooks", "expired-ca-bundle", "valid from", Options{}, func(c cluster) {
			c.Webhook("kilns", withBundle(Must(pki.NewAuthority("old", -time.Second))(c.T).Cert))
		}},
		{"webhooks", "failing-calls", "failed calling webhook", Options{}, func(c cluster) { c.Webhook("kilns", untrusted(c)) }},
		{"webhooks", "failing-calls", "conversion webhook", Options{}, func(c cluster) {
			c.Patch(livetest.Path, "{spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: "+untrusted(c)+"}}}}")
		}},
		{"controller", "no-controller", "default/nobody", Options{Controller: "default/nobody"}, nil},
		{"controller", "not-available", "0 of 1", Options{}, func(c cluster) { c.Patch(deployment+"/status", "{status: {availableReplicas: 0}}") }},
		{"controller", "stale-lease", "2020-01-01", Options{}, func(c cluster) {
			c.Apply(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: lock}, spec: {holderIdentity: stoker-1_a, leaseDurationSeconds: 15, renewTime: "2020-01-01T00:00:00.000000Z"}}`)
		}},
		{"rbac", "missing-rights", "lacks update /status, update /finalizers", Options{}, func(c cluster) {
			c.Patch(role, "[{op: replace, path: /rules/0/resources, value: [kilns]}]")
		}},
		{"rbac", "missing-rights", "lacks get, list, watch, update,", Options{Controller: "default/stoker"}, func(c cluster) { c.Patch(role, "{rules: []}") }},
		{"objects", "behind", "generation 2, observedGeneration 1", Options{}, func(c cluster) { c.Patch(kiln, "{spec: {heat: 1}}") }},
		{"objects", "condition", "Ready=False, Cold: no flame", Options{}, func(c cluster) {
			c.Patch(kiln+"/status", `{status: {conditions: [{type: Ready, status: "False", reason: Cold, message: no flame}]}}`)
		}},
		{"objects", "warning-events", "Refused: over quota", Options{}, func(c cluster) {
			c.Apply("{apiVersion: v1, kind: Event, metadata: {name: e}, type: Warning, reason: Refused, message: over quota, involvedObject: {kind: Kiln, namespace: default, name: big, uid: %s}}", c.Get("default", "big").GetUID())
		}},
		{"objects", "held", "held by example.com/cool", Options{}, func(c cluster) {
			hold(c)
			Check(c.T, c.Kilns("default").Delete(c.T.Context(), "big", metav1.DeleteOptions{}))
		}},
		{"objects", "invalid", "spec.heat", Options{}, func(c cluster) {
			c.Patch(livetest.Path, "[{op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/heat/maximum, value: 10}]")
		}},
		{"objects", "no-object", "small", Options{CRD: livetest.Name, Name: "small"}, nil},
	} {
		t.Run(test.rule, func(t *testing.T) {
			t.Parallel()
			c := healthy(t)
			if test.breakIt != nil {
				test.breakIt(c)
			}
			Eventually(t, "it is diagnosed", func() error {
				d := Must(Run(t.Context(), c.Cluster, test.options))(t)[0]
				if d.Layer != test.layer || len(d.Errors) != 1 || d.Errors[0].Rule != test.rule || !strings.Contains(fmt.Sprint(d.Errors), test.says) {
					return fmt.Errorf("got %+v", d)
				}
				return nil
			})
		})
	}
}

func TestConditionsAreMatchedByExactName(t *testing.T) {
	t.Parallel()
	c := healthy(t)
	diagnose := func(conditions string, options Options) Diagnosis {
		var items []string
		for condition := range strings.FieldsSeq(conditions) {
			name, status, _ := strings.Cut(condition, "=")
			items = append(items, fmt.Sprintf("{type: %s, status: %q}", name, status))
		}
		c.Patch(kiln+"/status", "{status: {conditions: ["+strings.Join(items, ", ")+"]}}")
		return Must(Run(t.Context(), c.Cluster, options))(t)[0]
	}
	Eventually(t, "the role takes effect", func() error { return Holds(len(diagnose("Ready=True", Options{}).Errors) == 0) })

	for _, failing := range strings.Fields("Ready=False Available=False Stalled=True Degraded=True Failed=True Error=True Invalid=True NotReady=True Unavailable=True") {
		d := diagnose("Reconciling=True "+failing, Options{})
		if len(d.Errors) != 1 || d.Errors[0].Rule != "condition" || !slices.Equal(d.Errors[0].Evidence, []string{failing, "Reconciling=True"}) {
			t.Errorf("%s: got %+v", failing, d)
		}
	}
	for _, test := range []struct {
		conditions, name string
		noted            bool
	}{
		{"Ready=True Drifted=False FailoverReady=True ErrorBudgetMet=True Stalled=False NotReady=False", "", false},
		{"Available=True RollingOut=False Reconciling=False", "", false},
		{"Ready=True Synced=False", "big", true},
		{"Ready=True Reconciling=True", "", true},
		{"Ready=Unknown", "", true},
		{"Accepted=False", "", true},
	} {
		d := diagnose(test.conditions, Options{Name: test.name})
		noted := slices.ContainsFunc(d.Infos, func(info report.Finding) bool {
			return info.Message == "default/big has the conditions "+strings.ReplaceAll(test.conditions, " ", "; ")
		})
		if len(d.Errors) > 0 || noted != test.noted {
			t.Errorf("%s: got %+v", test.conditions, d)
		}
	}
}

func TestAProgramThatOnlyReadsNeedsNoStatus(t *testing.T) {
	t.Parallel()
	c := healthy(t)
	c.Patch(kiln+"/status", "{status: null}")
	c.Patch(role, "[{op: replace, path: /rules/0/verbs, value: [list, watch]}]")
	Eventually(t, "its rights are only a note", func() error {
		d := Must(Run(t.Context(), c.Cluster, Options{}))(t)[0]
		return Holds(len(d.Errors) == 0 && strings.Contains(fmt.Sprint(d.Infos), "update /status"))
	})
}

func TestHealthyIsQuietAndUnreadableIsNotHealthy(t *testing.T) {
	t.Parallel()
	const stokerAccount = "system:serviceaccount:default:stoker"
	c := healthy(t)
	c.Webhook("kilns", c.Refusing(""))
	version := c.Get("default", "big").GetResourceVersion()
	Eventually(t, "the role takes effect", func() error {
		access := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: stokerAccount, ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Group: "example.com", Resource: "kilns"},
		}}
		return Holds(Must(c.Kube.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), access, metav1.CreateOptions{}))(t).Status.Allowed)
	})
	d := Must(Run(t.Context(), c.Cluster, Options{}))(t)[0]
	if len(d.Errors)+len(d.Reviews) > 0 || !strings.Contains(fmt.Sprint(d.Infos), "view cannot read") {
		t.Errorf("got %+v", d)
	}
	if kilns := Must(c.Kilns("").List(t.Context(), metav1.ListOptions{}))(t).Items; len(kilns) != 1 || kilns[0].GetResourceVersion() != version {
		t.Errorf("it wrote: %v", kilns)
	}

	c.Patch(role, "{rules: [{apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list]}]}")
	config := rest.CopyConfig(c.Config)
	config.Impersonate.UserName = stokerAccount
	Eventually(t, "each layer is named as not examined", func() error {
		all, err := Run(t.Context(), Must(live.Connect(config))(t), Options{})
		for _, what := range []string{"validating webhooks:", "the controller and its RBAC:", "its objects:"} {
			if err == nil && (len(all[0].Errors) > 0 || !strings.Contains(fmt.Sprint(all[0].Reviews), what)) {
				err = fmt.Errorf("got %+v", all)
			}
		}
		return err
	})
}
