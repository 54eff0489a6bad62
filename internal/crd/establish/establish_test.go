package establish_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/crd/establish"
	"github.com/crdkit/crdkit/internal/report"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server/servertest"
)

type definition = apiextensionsv1.CustomResourceDefinition

const (
	kilns   = "names: {plural: kilns, kind: Kiln, shortNames: [kl]}"
	ovens   = "names: {plural: ovens, kind: Oven"
	webhook = ", conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: 'https://127.0.0.1:1/'"
)

// Each case is the specs to apply, and the findings that remain as "index field".
var cases = map[string]struct{ specs, want []string }{
	"no-conflict":       {[]string{kilns, ovens + "}"}, nil},
	"plural":            {[]string{kilns, "names: {plural: kl, kind: Oven}"}, []string{"1 plural"}},
	"singular":          {[]string{kilns, ovens + ", singular: kilns}"}, []string{"1 singular"}},
	"short-names":       {[]string{kilns, ovens + ", shortNames: [kiln, ov, kl]}"}, []string{"1 shortNames[0]", "1 shortNames[2]"}},
	"kind":              {[]string{kilns, "names: {plural: ovens, kind: Kiln}"}, []string{"1 singular", "1 kind", "1 listKind"}},
	"kind-is-list-kind": {[]string{kilns, "names: {plural: ovens, kind: KilnList}"}, []string{"1 kind"}},
	"list-kind":         {[]string{kilns, ovens + ", listKind: Kiln}"}, []string{"1 listKind"}},
	"applied-twice":     {[]string{kilns, kilns}, nil},

	"own-name-on-create":      {[]string{ovens + ", singular: ovens, shortNames: [ovens]}"}, nil},
	"own-name-on-update":      {[]string{ovens + "}", ovens + ", shortNames: [oven]}"}, []string{"1 shortNames[0]"}},
	"own-name-after-conflict": {[]string{kilns, ovens + ", shortNames: [oven, kl]}"}, []string{"1 shortNames[0]", "1 shortNames[1]"}},
	"own-name-moves":          {[]string{ovens + "}", ovens + ", singular: stove, shortNames: [oven]}"}, nil},
	"own-names-swap":          {[]string{ovens + ", shortNames: [ov]}", ovens + ", singular: ov, shortNames: [oven]}"}, []string{"1 singular", "1 shortNames[0]"}},

	"name-is-freed": {[]string{kilns, ovens + ", shortNames: [kl]}", "names: {plural: kilns, kind: Kiln}"}, nil},
	"unserved-crd-holds-names": {
		[]string{kilns, ovens + ", shortNames: [ov, kl]}", "names: {plural: pots, kind: Pot, singular: oven, shortNames: [ov]}"},
		[]string{"1 shortNames[1]", "2 singular"},
	},

	"no-bundle":          {[]string{kilns + webhook + "}}}"}, nil},
	"placeholder-bundle": {[]string{kilns + webhook + ", caBundle: Cg==}}}"}, []string{"0 caBundle"}},
}

func define(t *testing.T, group, spec string) *definition {
	crd := &definition{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	const rest = "scope: Cluster, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]"
	Check(t, yaml.UnmarshalStrict(fmt.Appendf(nil, "{group: %s, %s, %s}", group, spec, rest), &crd.Spec))
	crd.Name = crd.Spec.Names.Plural + "." + group
	return crd
}

func check(t *testing.T, definitions ...*definition) [][]report.Finding {
	var crds []establish.CRD
	for _, crd := range definitions {
		crds = append(crds, Must(establish.FromContent(Must(runtime.DefaultUnstructuredConverter.ToUnstructured(crd))(t)))(t))
	}
	return establish.Check(crds)
}

func TestGroupsDoNotShareNames(t *testing.T) {
	if found := slices.Concat(check(t, define(t, "a.example.com", kilns), define(t, "b.example.com", kilns))...); len(found) > 0 {
		t.Errorf("got %+v", found)
	}
}

func TestAgreesWithTheServer(t *testing.T) {
	client := Must(clientset.NewForConfig(servertest.Start(t)))(t)
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			var got []string
			for i, findings := range applyAndCompare(t, client, name+".example.com", c.specs) {
				for _, f := range findings {
					got = append(got, fmt.Sprint(i, " ", f.Field[strings.LastIndex(f.Field, ".")+1:]))
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
	// These only create: if an update frees a name, the CRDs that wait for it race.
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			resource := func() string { return fmt.Sprint("r", random.IntN(12)) }
			var specs []string
			for _, plural := range random.Perm(12)[:3] {
				kinds := random.Perm(10)
				specs = append(specs, fmt.Sprintf("names: {plural: r%d, singular: %s, shortNames: [%s, %s], kind: K%d, listKind: K%d}",
					plural, resource(), resource(), resource(), kinds[0], kinds[1]))
			}
			applyAndCompare(t, client, fmt.Sprintf("seed-%d.example.com", seed), specs)
		})
	}
}

// applyAndCompare waits after each spec until every CRD's status is the predicted one.
func applyAndCompare(t *testing.T, client clientset.Interface, group string, specs []string) (findings [][]report.Finding) {
	crds := client.ApiextensionsV1().CustomResourceDefinitions()
	var applied []*definition
	latest := map[string]int{}
	for i, spec := range specs {
		crd := define(t, group, spec)
		Must(crds.Patch(t.Context(), crd.Name, types.ApplyPatchType, Must(json.Marshal(crd))(t), metav1.PatchOptions{FieldManager: "test"}))(t)
		applied, latest[crd.Name] = append(applied, crd), i
		findings = check(t, applied...)
		for name, index := range latest {
			Eventually(t, fmt.Sprintf("%s has the status that %+v predicts", name, findings[index]), func() error {
				return compareStatus(Must(crds.Get(t.Context(), name, metav1.GetOptions{}))(t), findings[index])
			})
		}
	}
	return findings
}

func compareStatus(crd *definition, findings []report.Finding) error {
	messages := map[string][]error{}
	var last string
	wantEstablished := true
	for _, f := range findings {
		last, _, _ = strings.Cut(f.Field[strings.LastIndex(f.Field, ".")+1:], "[")
		messages[last] = append(messages[last], errors.New(f.Message))
		wantEstablished = wantEstablished && strings.Contains(f.Hint, "an update")
	}
	requested, accepted := crd.Spec.Names, crd.Status.AcceptedNames
	agrees := apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) == wantEstablished
	for field, isAccepted := range map[string]bool{
		"plural": requested.Plural == accepted.Plural, "singular": requested.Singular == accepted.Singular,
		"kind": requested.Kind == accepted.Kind, "listKind": requested.ListKind == accepted.ListKind,
		"shortNames": slices.Equal(requested.ShortNames, accepted.ShortNames),
	} {
		agrees = agrees && isAccepted == (messages[field] == nil)
	}
	// A condition has room only for the last field in conflict.
	if last != "" {
		agrees = agrees && slices.ContainsFunc(crd.Status.Conditions, func(c apiextensionsv1.CustomResourceDefinitionCondition) bool {
			// A refused CRD holds none of its short names. If a later CRD takes another of them,
			// the server adds that one to the message whenever it next looks.
			hasAll := !slices.ContainsFunc(messages[last], func(message error) bool { return !strings.Contains(c.Message, message.Error()) })
			return c.Status == apiextensionsv1.ConditionFalse && (c.Message == utilerrors.NewAggregate(messages[last]).Error() || last == "shortNames" && hasAll)
		})
	}
	if !agrees {
		return fmt.Errorf("the server has %+v", crd.Status)
	}
	return nil
}
