package dryrun_test

import (
	"reflect"
	"strings"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
)

var bothApplies = []dryrun.Request{{LastApplied: true}, {ServerSide: true}}

func TestLastAppliedCountsTowardsTheLimit(t *testing.T) {
	s := newServer(t)
	small := manifest("v1", "ConfigMap", "data: {a: b}")
	// JSON has six bytes for each of these.
	large := manifest("v1", "ConfigMap", "data: {a: '"+strings.Repeat("<", 50_000)+"'}")
	update := judge(t, s, small, large, dryrun.Request{LastApplied: true})
	wantCauses(t, update.Causes, "too-long metadata.annotations")
	created := judge(t, s, "", large, dryrun.Request{LastApplied: true})
	wantCauses(t, created.Causes)
	wantCauses(t, created.Warnings, "cluster-dependent metadata")
	if !strings.Contains(update.Causes[0].Hint, "--server-side") || !strings.Contains(created.Warnings[0].Hint, "--server-side") {
		t.Errorf("got %+v and %+v", update.Causes, created.Warnings)
	}
	for _, request := range []dryrun.Request{{}, {LastApplied: true, ServerSide: true}} {
		wantCauses(t, judge(t, s, small, large, request).Causes)
		wantCauses(t, judge(t, s, "", large, request).Warnings)
	}
}

func TestOnlyACreateRefusesAnIntegerThatOverflows(t *testing.T) {
	s := newServer(t)
	service := func(port string) string { return manifest("v1", "Service", "spec: {ports: [{port: "+port+"}]}") }
	wantCauses(t, create(t, s, service("4294967376")).Causes, "wrong-type spec.ports[0].port")
	for _, request := range bothApplies {
		answer := judge(t, s, service("80"), service("4294967376"), request)
		wantCauses(t, answer.Causes)
		if wantCauses(t, answer.Warnings, "wrong-type spec.ports[0].port"); !strings.HasSuffix(answer.Warnings[0].Hint, "stores 80") {
			t.Errorf("got %+v", answer.Warnings)
		}
	}
}

func TestForceRecreatesWhereFluxDoes(t *testing.T) {
	s, force := newServer(t), dryrun.Request{ServerSide: true, Force: true}
	wantCauses(t, judge(t, s, job("name: a, image: a"), job("name: a, image: b"), force).Causes)
	wantCauses(t, judge(t, s, job("name: a, image: a"), job("name: A, image: b"), force).Causes, "invalid-value spec.template.spec.containers[0].name")
	for validation, want := range map[string][]string{
		"expression: 'false'":                                           nil,
		"expression: 'false', reason: Forbidden":                        {"policy "},
		"expression: 'false', reason: Forbidden, message: is immutable": nil,
	} {
		fork := s.Fork()
		Check(t, fork.Enforce(t.Context(), sourceOf(t, policy("p", "UPDATE", "Deny", validation)...), ""))
		wantCauses(t, judge(t, fork, serviceAccount, serviceAccount, force).Causes, want...)
	}
}

func TestPreviousKeepsItsVersion(t *testing.T) {
	s := newServer(t)
	// Only v2 has a default, which an object that was written and stored as v1 never got.
	s.Define(prepare(t, s, strings.Replace(kilnCRD("{type: object, properties: {size: {type: integer}, fuel: {type: string}}}"), "versions: [",
		`versions: [{name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object,
  x-kubernetes-validations: [{rule: has(self.fuel) == has(oldSelf.fuel)}], properties: {size: {type: integer}, fuel: {type: string, default: gas}}}}}}}, `, 1), false))
	v2 := manifest("example.com/v2", "Kiln", "spec: {size: 2}")
	const target = "scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, "
	for _, request := range bothApplies {
		wantCauses(t, judge(t, s, kiln("{size: 1}"), v2, request).Causes, "invalid-value spec")
		wantCauses(t, judge(t, s, v2, v2, request).Causes)
		// minReplicas would be above maxReplicas if the update did not remove it.
		answer := judge(t, s, manifest("autoscaling/v1", "HorizontalPodAutoscaler", "spec: {"+target+"minReplicas: 5, maxReplicas: 9, targetCPUUtilizationPercentage: 50}"),
			manifest("autoscaling/v2", "HorizontalPodAutoscaler", "spec: {"+target+"maxReplicas: 2}"), request)
		if wantCauses(t, answer.Causes); answer.Previous != dryrun.Accepted {
			t.Errorf("the previous manifest counts as %v", answer.Previous)
		}
	}
}

func TestImmutableErrorsNameTheChange(t *testing.T) {
	s := withKilns(t, "{type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-validations: [{rule: self == oldSelf}]}")
	pod := func(image, policy string) string {
		return manifest("v1", "Pod", "spec: {restartPolicy: "+policy+", containers: [{name: a, image: "+image+"}]}")
	}
	for _, c := range []struct{ previous, wanted, hint string }{
		{job("name: a, image: one"), job("name: a, image: two"), `spec.template.spec.containers[0].image changed from "one" to "two"`},
		{job("name: a, image: a"), job("name: a, image: a, args: [b]"), "spec.template.spec.containers[0].args was added"},
		{job("name: a, image: a"), job("name: a, image: " + strings.Repeat("b", 200)), "spec.template.spec.containers[0].image changed"},
		{pod("one", "Never"), pod("two", "Always"), `spec.restartPolicy changed from "Never" to "Always"`},
		{manifest("v1", "Service", "spec: {clusterIP: 10.0.0.1, ports: [{port: 1}]}"), manifest("v1", "Service", "spec: {clusterIP: 10.0.0.2, ports: [{port: 2}]}"), `spec.clusterIPs[0] changed from "10.0.0.1" to "10.0.0.2"`},
		{manifest("v1", "Secret", "immutable: true, stringData: {pin: one}"), manifest("v1", "Secret", "immutable: true, stringData: {pin: two}"), "data.pin changed"},
		{kiln("{kind: Secret, stringData: {pin: one}}"), kiln("{kind: Secret, stringData: {pin: two}}"), "spec.stringData.pin changed"},
		{kiln("{a: 1, b: 1, c: 1, d: 1}"), kiln("{a: 2, c: 2, d: 2}"), "spec.a changed from 1 to 2; spec.b changed from 1 to unset; spec.c changed from 1 to 2; and more"},
	} {
		for _, request := range bothApplies {
			if got := judge(t, s, c.previous, c.wanted, request).Causes; len(got) != 1 || got[0].Hint != c.hint {
				t.Errorf("got %+v, want the hint %q", got, c.hint)
			}
		}
	}
}

func TestImmutableHintLeavesOutAllowedChangesUnderAPolicyThatReadsTheUser(t *testing.T) {
	manifests := mutation("author", "", "{'author': request.userInfo.username}")
	manifests[0] = strings.Replace(manifests[0], "[CREATE]", "[CREATE, UPDATE]", 1)
	s := newServer(t)
	Check(t, s.Enforce(t.Context(), sourceOf(t, manifests...), ""))
	previous := manifest("v1", "Pod", "spec: {restartPolicy: Never, containers: [{name: a, image: one}]}")
	wanted := manifest("v1", "Pod", "spec: {restartPolicy: Always, containers: [{name: a, image: two}]}")
	const hint = `spec.restartPolicy changed from "Never" to "Always"`
	if got := judge(t, s, previous, wanted, dryrun.Request{}).Causes; len(got) != 1 || got[0].Hint != hint {
		t.Errorf("got %+v, want the hint %q", got, hint)
	}
}

func TestOneTypoGivesOneError(t *testing.T) {
	s := withKilns(t, `{type: object, required: [owner], x-kubernetes-validations: [{rule: has(self.fan)}], properties: {owner: {type: string},
  fan: {type: object, properties: {speed: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}}}}}`)
	deployment := manifest("apps/v1", "Deployment", `spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}},
  spec: {volumes: [{name: v}], containers: [{name: c, image: a, ports: [{containerPort: 1}], volumeMounts: [{name: v, mountPath: /v}]}]}}}`)
	validKiln := kiln("{owner: a, fan: {speed: 1}}")
	for _, c := range []struct{ valid, right, wrong, want string }{
		{validKiln, "speed", "sped", "unknown-field spec.fan.sped"},
		{validKiln, "speed", "unheardOf", "unknown-field spec.fan.unheardOf"},
		{validKiln, "owner", "ownr", "unknown-field spec.ownr"},
		{validKiln, "fan", "fann", "unknown-field spec.fann"},
		{deployment, "selector", "selectr", "unknown-field spec.selectr"},
		{deployment, "name: c", "nam: c", "unknown-field spec.template.spec.containers[0].nam"},
		{deployment, "containerPort", "containerport", "unknown-field spec.template.spec.containers[0].ports[0].containerport"},
		{deployment, "volumes", "volume", "unknown-field spec.template.spec.volume"},
		{deployment, "[{name: v}]", "{name: v}", "wrong-type spec.template.spec.volumes"},
		{deployment, "{matchLabels: {app: a}}", "app=a", "wrong-type spec.selector"},
		{deployment, "matchLabels: {app: a}", "matchLabels: [app]", "wrong-type spec.selector.matchLabels"},
		{deployment, "[{containerPort: 1}]", "[1]", "wrong-type spec.template.spec.containers[0].ports[0]"},
		{job("name: a, image: a, args: [b]"), "args", "arg", "unknown-field spec.template.spec.containers[0].arg"},
		{job("name: a, image: a, args: [b]"), "[b]", "b", "wrong-type spec.template.spec.containers[0].args"},
	} {
		t.Run(c.wrong, func(t *testing.T) {
			for _, request := range bothApplies {
				for _, previous := range []string{"", c.valid} {
					wantCauses(t, judge(t, s, previous, strings.Replace(c.valid, c.right, c.wrong, 1), request).Causes, c.want)
				}
			}
		})
	}
	t.Run("independent errors stay", func(t *testing.T) {
		wantCauses(t, create(t, s, job("name: A, imag: a")).Causes,
			"unknown-field spec.template.spec.containers[0].imag", "invalid-value spec.template.spec.containers[0].name")
	})
	t.Run("an ignored typo excuses nothing", func(t *testing.T) {
		ignore := func(cause dryrun.Cause) bool { return cause.Rule == dryrun.UnknownField }
		wantCauses(t, judge(t, s, "", job("name: a, imag: a"), dryrun.Request{Ignore: ignore}).Causes, "required spec.template.spec.containers[0].image")
	})
}

// An unchanged CRD's schemas are left out of its update, unless there are policies. An empty set of those must change nothing.
func TestAnUnchangedCRDGetsTheAnswerOfAFullUpdate(t *testing.T) {
	s := newServer(t)
	full := s.Fork()
	Check(t, full.Enforce(t.Context(), sourceOf(t), ""))
	for _, version := range []string{
		"schema: {openAPIV3Schema: {type: object}}",
		"schema: {openAPIV3Schema: {type: object, properties: {a: {type: string, format: odd}}}}, selectableFields: [{jsonPath: .a}]",
		"schema: {openAPIV3Schema: {type: object, description: '" + strings.Repeat("<", 50_000) + "'}}",
		"schema: {openAPIV3Schema: {type: object, properties: {a: {}}}}",
		"schema: {openAPIV3Schema: {type: object, stray: 1}}",
		"schema: {openAPIV3Schema: {type: object}}, selectableFields: [{jsonPath: .a}]",
	} {
		crd := "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: kilns.pottery.example}, spec: {group: pottery.example, " +
			"scope: Cluster, names: {plural: kilns, kind: Kiln}, versions: [{name: v1, served: true, storage: true, " + version + "}]}}"
		for _, request := range bothApplies {
			if got, want := judge(t, s, crd, crd, request), judge(t, full, crd, crd, request); !reflect.DeepEqual(got, want) {
				t.Errorf("%.100s: got %+v, want %+v", version, got, want)
			}
		}
	}
}
