package lsp

import (
	"fmt"
	"slices"

	"go.lsp.dev/protocol"
)

func furnaceCRD(maximum int) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: furnaces.foundry.example}
spec:
  group: foundry.example
  scope: Namespaced
  names: {plural: furnaces, kind: Furnace}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {heat: {type: integer, maximum: %d}}}}
`, maximum)
}

// lostColumn, at the end of furnaceCRD, is a mistake that only lint finds.
const lostColumn = "    additionalPrinterColumns: [{name: Fuel, type: string, jsonPath: .fuel}]\n"

func furnace(heat string) string {
	return "apiVersion: foundry.example/v1\nkind: Furnace\nmetadata: {name: east}\nheat: " + heat + "\n"
}

const (
	goodMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {}\n"
	badMap  = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndta: {}\n"
)

// foundry has a plain file, two overlays and a chart, and no finding.
func foundry() map[string]string {
	return map[string]string{
		"crd.yaml":                     furnaceCRD(9),
		"plain.yaml":                   goodMap,
		"base/furnace.yaml":            furnace("1"),
		"base/kustomization.yaml":      "resources: [furnace.yaml]\n",
		"east/kustomization.yaml":      "resources: [../base]\npatches: [{path: heat.yaml}]\n",
		"east/heat.yaml":               furnace("5"),
		"west/kustomization.yaml":      "resources: [../base]\n",
		"chart/Chart.yaml":             "{apiVersion: v2, name: foundry, version: 1.0.0}\n",
		"chart/values.yaml":            "heat: 2\n",
		"chart/templates/furnace.yaml": furnace("{{ .Values.heat }}"),
	}
}

// summary has FILE:LINE RULE for all that the editor shows, with lines from 1.
func (e *editor) summary() (lines []string) {
	e.t.Helper()
	for address, diagnostics := range e.settle() {
		for _, d := range diagnostics {
			lines = append(lines, fmt.Sprintf("%s:%d %v", e.name(address), d.Range.Start.Line+1, d.Code))
		}
	}
	slices.Sort(lines)
	return lines
}

func (e *editor) expect(want ...string) {
	e.t.Helper()
	if got := e.summary(); !slices.Equal(got, want) {
		e.t.Fatalf("the editor shows %q, want %q; its messages are %q", got, want, e.messages(&e.shown))
	}
}

func onLine(line, start, end uint32) protocol.Range {
	return protocol.Range{Start: protocol.Position{Line: line, Character: start}, End: protocol.Position{Line: line, Character: end}}
}
