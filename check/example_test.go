package check_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing/fstest"

	"github.com/crdkit/crdkit/check"
)

func ExampleRun() {
	manifest := `apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  ports:
  - port: 70000
    targetPort: http
`
	report, err := check.Run(context.Background(), []string{"-"}, check.Options{Stdin: strings.NewReader(manifest)})
	if err != nil {
		log.Fatal(err)
	}
	for _, object := range report.Objects {
		fmt.Println(object.Kind, object.Name, "is", object.Status)
		for _, finding := range object.Findings {
			fmt.Printf("line %d: %s: %s\n", finding.Line, finding.Field, finding.Message)
		}
	}
	// Output:
	// Service web is invalid
	// line 7: spec.ports[0].port: Invalid value: 70000: must be between 1 and 65535, inclusive
}

func ExampleChecker() {
	checker := check.Checker{FS: fstest.MapFS{
		"web/kustomization.yaml": {Data: []byte("resources: [service.yaml]\n")},
		"web/service.yaml":       {Data: []byte("apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {ports: [{port: 80}]}\n")},
	}}
	for _, namespace := range []string{"shop", "Shop"} {
		checker.SetUnsaved("web/kustomization.yaml", []byte("resources: [service.yaml]\nnamespace: "+namespace))
		report, err := checker.Check(context.Background(), ".")
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("in", namespace, "it is", report.Objects[0].Status)
	}
	// Output:
	// in shop it is valid
	// in Shop it is invalid
}
