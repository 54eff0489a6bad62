package check_test

import (
	"context"
	"fmt"
	"log"
	"strings"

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
