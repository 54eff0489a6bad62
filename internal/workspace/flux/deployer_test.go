package flux_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace"
)

func TestPrepare(t *testing.T) {
	object := func(kind, metadata, rest string) string {
		return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: a, %s}\n%s", kind, metadata, rest)
	}
	const (
		prefix = "kustomize.toolkit.fluxcd.io/"
		sealed = "data: {k: " + encrypted + "}\n" + sopsBlock
		crd    = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a}\nstatus: {}\nspec: {conversion: {webhook: {clientConfig: {url: u, caBundle: %s}}}}\n"
	)
	for name, c := range map[string]struct{ spec, object, want string }{
		"plain":                   {object: object("ConfigMap", "", "status: {}"), want: `^server-side .*"` + prefix + `name":"shop","` + prefix + `namespace":"flux-system"\},"name":"a"\}\}$`},
		"force":                   {spec: "force: true", object: object("ConfigMap", "", ""), want: `^server-side force `},
		"force, by label":         {object: object("ConfigMap", "labels: {"+prefix+"force: Enabled}", ""), want: `^server-side force `},
		"force, in common":        {spec: "commonMetadata: {annotations: {" + prefix + "force: enabled}}", object: object("ConfigMap", "", ""), want: `^server-side force `},
		"IfNotPresent":            {object: object("ConfigMap", "annotations: {"+prefix+"ssa: ifnotpresent}", ""), want: `^server-side create `},
		"Ignore":                  {object: object("ConfigMap", "annotations: {"+prefix+"ssa: Ignore}", ""), want: `^skip`},
		"reconcile: disabled":     {object: object("ConfigMap", "labels: {"+prefix+"reconcile: disabled}", ""), want: `^skip`},
		"a kustomization":         {object: "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nmetadata: {name: a}\n", want: `^skip`},
		"an encrypted Secret":     {object: object("Secret", "", sealed), want: `^server-side error `},
		"one that is ignored":     {object: object("Secret", "annotations: {"+prefix+"ssa: Ignore}", sealed), want: `^server-side error `},
		"one that is decrypted":   {spec: "decryption: {provider: sops}", object: object("Secret", "", sealed), want: `^server-side \{`},
		"one that is meant to be": {object: object("Secret", "annotations: {"+prefix+"decrypt: disabled}", sealed), want: `^server-side \{`},
		"an encrypted ConfigMap":  {object: object("ConfigMap", "", sealed), want: `^server-side warning `},
		"an encrypted resource":   {object: "apiVersion: dock.example/v1\nkind: Vault\nmetadata: {name: a}\n" + sealed, want: `^server-side \{`},
		"stringData":              {object: object("Secret", "", "data: {j: YQ==, k: YQ==}\nstringData: {k: b}"), want: `"data":\{"j":"YQ==","k":"Yg=="\}.*"name":"a"\}\}$`},
		"a stand-in CA":           {object: fmt.Sprintf(crd, "Cg=="), want: `"clientConfig":\{"url":"u"\}.*"status"`},
		"one that is not base64":  {object: fmt.Sprintf(crd, "to-do"), want: `"clientConfig":\{"url":"u"\}`},
	} {
		t.Run(name, func(t *testing.T) {
			a := appNamed(t, open(t, repository{"c/k.yaml": shop(c.spec), "app/a.yaml": c.object}.write(t), workspace.Options{}), "shop")
			documents, err := a.Output.Documents()
			if err != nil || len(a.Documents) != 1 {
				t.Fatal(err, describe(t, a))
			}
			sent := documents[len(documents)-1].Objects()[0]
			write, got := a.Prepare(sent), ""
			note := func(word string, holds bool) {
				if holds {
					got += word + " "
				}
			}
			note("skip", write.Skip != "")
			note("server-side", write.ServerSide && write.NeedsNamespace)
			note("force", write.Force)
			note("create", write.NeverUpdated)
			for _, finding := range write.Findings {
				note(string(finding.Severity), true)
			}
			content, err := json.Marshal(sent.Content)
			Check(t, err)
			if got += string(content); !regexp.MustCompile(c.want).MatchString(got) {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
