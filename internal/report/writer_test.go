package report

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden files in testdata")

var sampleObjects = []Object{
	{File: "apps/web.yaml", Line: 1, APIVersion: "v1", Kind: "Service", Namespace: "shop", Name: "web", Status: Valid},
	{
		File: "apps/web.yaml", Index: 1, Line: 9, APIVersion: "helm.toolkit.fluxcd.io/v2", Kind: "HelmRelease",
		Namespace: "shop", Name: "web", Status: Invalid,
		Findings: []Finding{
			{Severity: Warning, Rule: "deprecated", Field: "spec.old", Message: "spec.old: deprecated", Line: 12, Column: 3, Width: 3, Excerpt: "  old: true"},
			{
				Severity: Error, Rule: "unknown-field", Field: "spec.chartRf", Message: "unknown field",
				Hint: `did you mean "chartRef"?`, Line: 14, Column: 5, Width: 7, Excerpt: "    chartRf:",
			},
			{Severity: Error, Rule: "invalid-value", Field: "<nil>", Message: "Invalid value: {}: 100% <empty>, see [this](that)"},
		},
	},
	{
		File: "-", Line: 2, APIVersion: "v1", Kind: "Secret", Name: "token", Template: "shop/templates/secret.yaml", Status: Invalid,
		Findings: []Finding{{Severity: Error, Rule: "invalid-value", Field: "data.key", Message: "not base64", Hint: "use stringData", Line: 7, Column: 8}},
	},
	{File: "a:b, 50%#.yaml", Status: Invalid, Findings: []Finding{{Severity: Error, Rule: "syntax", Message: "not YAML"}}},
	{File: "vm.yaml", Line: 1, APIVersion: "kubevirt.io/v1", Kind: "VirtualMachine", Name: "db", Status: Unchecked, Reason: "no CRD"},
	{File: "vm.yaml", Index: 1, Line: 8, APIVersion: "example.com/v1", Kind: "Disk", Name: "db", Status: Valid, Reason: "only a schema was checked"},
	{File: "values.yaml", Status: Skipped, Reason: "no manifest"},
}

var sampleOutcome = Outcome{
	Reviews: []Review{{Message: "kubevirt.io/v1 (1 object) has no CRD here"}},
	Summary: Summary{Valid: 2, Invalid: 3, Unchecked: 1, Skipped: 1, Warnings: 1, Files: 5},
}

func writeAll(out io.Writer, format string, opts Options, objects []Object, outcome Outcome) error {
	writer, err := NewWriter(format, out, opts)
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := writer.Write(object); err != nil {
			return err
		}
	}
	return writer.Close(outcome)
}

func TestGolden(t *testing.T) {
	compare := func(name, format string, opts Options, objects []Object, outcome Outcome) {
		t.Run(name, func(t *testing.T) {
			var got strings.Builder
			if err := writeAll(&got, format, opts, objects, outcome); err != nil {
				t.Fatal(err)
			}
			path := filepath.Join("testdata", name+".golden")
			if *update {
				if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(string(want), got.String()); diff != "" {
				t.Errorf("-want +got (run with -update to accept):\n%s", diff)
			}
		})
	}
	for _, format := range Formats() {
		compare(format, format, Options{ToolVersion: "1.2.3"}, sampleObjects, sampleOutcome)
		compare(format+"-empty", format, Options{}, nil, Outcome{})
	}
	compare("text-verbose", "text", Options{Verbose: true}, sampleObjects, sampleOutcome)
	compare("text-color", "text", Options{Color: true}, sampleObjects, sampleOutcome)
}

func TestAJUnitFailureNamesTheError(t *testing.T) {
	object := Object{Status: Invalid, Findings: []Finding{{Severity: Info, Rule: "safe"}, {Severity: Warning, Rule: "odd"}, {Severity: Error, Rule: "broken"}}}
	if got := newJUnitCase(object).Failure.Type; got != "broken" {
		t.Errorf("got %q", got)
	}
}

func TestUnknownFormatNamesTheChoices(t *testing.T) {
	_, err := NewWriter("tap", io.Discard, Options{})
	if err == nil || !strings.Contains(err.Error(), "text, json, sarif, junit, github") {
		t.Errorf("got %v", err)
	}
}

func TestNewWriterWritesNothing(t *testing.T) {
	for _, format := range Formats() {
		var out strings.Builder
		if _, err := NewWriter(format, &out, Options{}); err != nil || out.Len() > 0 {
			t.Errorf("%s: wrote %q, error %v", format, out.String(), err)
		}
	}
}

type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestWriteErrorsAreReturned(t *testing.T) {
	for _, format := range Formats() {
		for _, objects := range [][]Object{nil, sampleObjects} {
			if err := writeAll(closedPipe{}, format, Options{}, objects, sampleOutcome); !errors.Is(err, io.ErrClosedPipe) {
				t.Errorf("%s: got %v", format, err)
			}
		}
	}
}

func TestValidObjectsAreNotHeld(t *testing.T) {
	liveBytes := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const objects = 20_000
	for _, format := range []string{"text", "json", "sarif", "github", "markdown"} {
		writer, err := NewWriter(format, io.Discard, Options{})
		if err != nil {
			t.Fatal(err)
		}
		before := liveBytes()
		for i := range objects {
			if err := writer.Write(Object{File: fmt.Sprintf("apps/%d.yaml", i), Status: Valid}); err != nil {
				t.Fatal(err)
			}
		}
		if grown := liveBytes() - before; grown > 10*objects {
			t.Errorf("%s holds %d bytes", format, grown)
		}
		runtime.KeepAlive(writer)
	}
}
