package report

import (
	"strings"
	"testing"
)

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		`plain "é" 世界 \ a::b`: `plain "é" 世界 \ a::b`,
		"a\r\nb\t":            `a\r\nb\t`,
		"\x1b[2J\x7f\u009b":   `\x1b[2J\x7f\u009b`,
		"\u202eabc\u2028":     `\u202eabc\u2028`,
		"\x9b":                `\x9b`,
		" \u00a0::error::x":   " \u00a0\\::error::x",
		"a ###[error]":        `a ###\[error]`,
		"##vso[task.debug]":   `##vso\[task.debug]`,
	} {
		if got := Printable(text); got != want {
			t.Errorf("Printable(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestExcerpt(t *testing.T) {
	a, z := strings.Repeat("a", 200), strings.Repeat("z", 200)
	for name, test := range map[string]struct {
		line          string
		column, width int
		want          excerpt
	}{
		"tab":             {"\tk: v", 5, 1, excerpt{"    k: v", 7, 1}},
		"wide":            {"名前: 世界", 5, 2, excerpt{"名前: 世界", 6, 4}},
		"combining":       {"e\u0301: v", 5, 1, excerpt{"e\u0301: v", 3, 1}},
		"escaped":         {"\x1b##[: v", 7, 1, excerpt{`\x1b##\[: v`, 10, 1}},
		"carriage return": {"k: v\r", 4, 9, excerpt{"k: v", 3, 1}},
		"no width":        {"k: v", 1, 0, excerpt{"k: v", 0, 1}},
		"past the end":    {"k:", 40, 3, excerpt{"k:", 2, 1}},
		"long, at start":  {"X" + z, 1, 1, excerpt{"X" + z[:99] + "...", 0, 1}},
		"long, in middle": {a + "X" + z, 201, 1, excerpt{"..." + a[:30] + "X" + z[:69] + "...", 33, 1}},
		"long, at end":    {a + "X", 201, 1, excerpt{"..." + a[:99] + "X", 102, 1}},
		"long value":      {"k: " + z, 4, 200, excerpt{"k: " + z[:97] + "...", 3, 97}},
	} {
		if got := newExcerpt(test.line, test.column, test.width); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestDescribeNamesTheFieldOnce(t *testing.T) {
	for message, want := range map[string]string{
		"spec: too big":  "spec: too big",
		"spec.a is gone": "spec.a is gone",
		"specify a port": "spec: specify a port",
	} {
		if got := describe(Object{}, Finding{Field: "spec", Message: message}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDescribeNestsNoBrackets(t *testing.T) {
	got := describe(Object{Kind: "Chart", App: "shop (values-prod.yaml)"}, Finding{File: "values-prod.yaml", Message: "odd"})
	if want := "Chart (built in shop, values-prod.yaml): odd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSummaryPlurals(t *testing.T) {
	got := summaryLine(Outcome{Summary: Summary{Valid: 1, Warnings: 2, Files: 1}})
	if want := "1 valid, 0 invalid, 0 unchecked, 2 warnings in 1 file"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestArtifactURI(t *testing.T) {
	for file, want := range map[string]string{
		"./apps/é?.yaml": "apps/%C3%A9%3F.yaml",
		"/srv/a b.yaml":  "file:///srv/a%20b.yaml",
		"../a.yaml":      "../a.yaml",
	} {
		if got := artifactURI(file); got != want {
			t.Errorf("artifactURI(%q) = %q, want %q", file, got, want)
		}
	}
}
