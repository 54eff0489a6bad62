package install_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/crdkit/crdkit/internal/live/install"
	"github.com/crdkit/crdkit/internal/live/livetest"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
	"github.com/crdkit/crdkit/server"
)

const (
	operator = `apiVersion: apps/v1
kind: Deployment
metadata: {name: stoker}
spec:
  selector: {matchLabels: {app: stoker}}
  template:
    metadata: {labels: {app: stoker}}
    spec: {containers: [{name: main, image: stoker}]}
---
`
	oven    = "{apiVersion: example.com/v1, kind: Oven, metadata: {name: big}}\n"
	waiting = "Oven is waiting for an operator to install its CRD"
)

var ovenCRD = strings.NewReplacer("kilns", "ovens", "Kiln", "Oven").Replace(livetest.CRD)

func markAvailable(c livetest.Cluster) {
	c.Patch("/apis/apps/v1/namespaces/default/deployments/stoker/status", `{status: {observedGeneration: 1, conditions: [{type: Available, status: "True"}]}}`)
}

// apply installs a bundle and returns its progress messages. It plays the operator: the Deployment
// becomes Available when it is waited for, and onMessage can act on any message.
func apply(c livetest.Cluster, bundle string, options install.Options, onMessage func(string)) (messages []string, err error) {
	options.Say = func(object *manifest.Object, outcome string) {
		if object.Kind == "Deployment" && outcome != "applied" {
			markAvailable(c)
		}
		message := fmt.Sprint(object.Kind, " ", outcome)
		if messages = append(messages, message); onMessage != nil {
			onMessage(message)
		}
	}
	objects := Must(install.Read(c.T.Context(), []string{"-"}, strings.NewReader(bundle)))(c.T)
	err = install.Apply(c.T.Context(), c.Config, objects, options)
	return messages, err
}

func TestACRDThatTheOperatorInstallsIsFound(t *testing.T) {
	for name, installAt := range map[string]string{"before it is Available": "Deployment applied", "after it is Available": waiting} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := livetest.Start(t, server.Options{})
			messages, err := apply(c, operator+oven, install.Options{Wait: time.Minute}, func(message string) {
				if message == installAt {
					c.Apply("%s", ovenCRD)
				}
			})
			if err != nil {
				t.Fatalf("%v, after %q", err, messages)
			}
			Check(t, c.Kube.Discovery().RESTClient().Get().AbsPath("/apis/example.com/v1/namespaces/default/ovens/big").Do(t.Context()).Error())
		})
	}
}

func TestAnUnknownKindIsOnlyWaitedForWithAnOperator(t *testing.T) {
	t.Parallel()
	c := livetest.Start(t, server.Options{})
	for name, test := range map[string]struct {
		bundle string
		wait   time.Duration
	}{
		"no Deployment":                   {oven, time.Minute},
		"no waiting":                      {operator + oven, 0},
		"a misspelled built-in kind":      {operator + "{apiVersion: v1, kind: ConfigMop, metadata: {name: a}}", time.Minute},
		"a version that the bundle lacks": {operator + livetest.CRD + "---\n{apiVersion: example.com/v9, kind: Kiln, metadata: {name: a}}", time.Minute},
	} {
		messages, err := apply(c, test.bundle, install.Options{Wait: test.wait}, nil)
		if !meta.IsNoMatchError(err) || strings.Contains(fmt.Sprint(messages), "waiting for an operator") {
			t.Errorf("%s: got %v, after %q", name, err, messages)
		}
	}

	messages, err := apply(c, operator+oven, install.Options{Wait: time.Minute, DryRun: true}, nil)
	if err != nil || !strings.Contains(fmt.Sprint(messages), "Oven not tried") {
		t.Errorf("dry run: got %v, after %q", err, messages)
	}

	// On a busy machine the short timeout can run out while it still waits for the Deployment.
	Eventually(t, "it gives up on the CRD", func() error {
		messages, err = apply(c, operator+oven, install.Options{Wait: 200 * time.Millisecond}, nil)
		return Holds(slices.Contains(messages, waiting))
	})
	if !meta.IsNoMatchError(err) || !strings.Contains(err.Error(), "no operator installed its CRD") {
		t.Errorf("timeout: got %v", err)
	}
}

func TestOnlyABareServerIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	const kiln = "{apiVersion: example.com/v1, kind: Kiln, metadata: {name: big}}"
	for name, test := range map[string]struct {
		existing, user string
		bare           bool
	}{
		"a bare server":                 {existing: "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}", bare: true},
		"a cluster with a node":         {existing: "{apiVersion: v1, kind: Node, metadata: {name: one}}"},
		"a cluster that has none yet":   {existing: "{apiVersion: v1, kind: ConfigMap, metadata: {name: kube-root-ca.crt}}"},
		"a user who may not list nodes": {user: "ann", existing: "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: ann}, roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: User, name: ann}]}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := livetest.Start(t, server.Options{})
			c.Apply("%s", test.existing)
			config := rest.CopyConfig(c.Config)
			config.Impersonate.UserName = test.user
			Eventually(t, "the role takes effect", func() error {
				_, err := kubernetes.NewForConfigOrDie(config).AppsV1().Deployments("default").List(t.Context(), metav1.ListOptions{})
				return err
			})
			config.Wrap(func(next http.RoundTripper) http.RoundTripper {
				return livetest.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
					if r.URL.Path == "/api/v1/nodes" {
						defer markAvailable(c)
					}
					return next.RoundTrip(r)
				})
			})
			var messages []string
			objects := Must(install.Read(t.Context(), []string{"-"}, strings.NewReader(operator+kiln)))(t)
			Check(t, install.Apply(t.Context(), config, objects, install.Options{Wait: time.Minute, Say: func(_ *manifest.Object, outcome string) { messages = append(messages, outcome) }}))
			if strings.Contains(fmt.Sprint(messages), "needs --nodes") != test.bare {
				t.Errorf("it said %q", messages)
			}
			c.Get("default", "big")
		})
	}
}

func TestAnObjectIsRetriedUntilTheServerUsesItsUpdatedCRD(t *testing.T) {
	t.Parallel()
	c := livetest.Start(t, server.Options{})
	updated := strings.Replace(livetest.CRD, "note:", "fuel:", 1)
	// The update really takes effect only once the object has been refused.
	update, config := sync.OnceFunc(func() { c.Apply("%s", updated) }), rest.CopyConfig(c.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return livetest.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPatch && r.URL.Path == livetest.Path {
				r = r.Clone(r.Context())
				r.URL.RawQuery += "&dryRun=All"
			} else if r.Method == http.MethodPatch {
				defer update()
			}
			return next.RoundTrip(r)
		})
	})
	installWith := func(field string) error {
		bundle := updated + "---\n{apiVersion: example.com/v1, kind: Kiln, metadata: {name: big}, spec: {" + field + ": wood}}"
		return install.Apply(t.Context(), config, Must(install.Read(t.Context(), []string{"-"}, strings.NewReader(bundle)))(t), install.Options{})
	}
	Check(t, installWith("fuel"))
	if err := installWith("fule"); err == nil || !strings.Contains(err.Error(), "spec.fule: field not declared") {
		t.Errorf("a field that no form of the CRD has gives %v", err)
	}
}
