package report

import (
	"encoding/json"
	"encoding/xml"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
)

var hostileText = rapid.Custom(func(t *rapid.T) string {
	fragment := rapid.OneOf(rapid.StringN(0, 3, -1), rapid.SampledFrom([]string{
		":", "::", "::error::", "#", "##", "[", "##[error]", " ", "\u00a0", "\n", "\r", "\t", "\x00", "\x1b[2J", "\x7f",
		"\u0085", "\u009b", "\x9b", "\xe2\x80", "\u202e", "\u2066", "\u2028", "\uffff", "\U000e0041",
		"%", "%0A", ",line=9", `"`, `\`, "<", "&", "]]>", "{0}", "}", "[a](b)", "/", "世界", strings.Repeat("x", 120),
	}))
	return strings.Join(rapid.SliceOfN(fragment, 0, 4).Draw(t, "fragments"), "")
})

var hostileObject = rapid.Custom(func(t *rapid.T) Object {
	text := func() string { return hostileText.Draw(t, "text") }
	number := func() int { return rapid.IntRange(-1, 300).Draw(t, "number") }
	object := Object{
		File: text(), Line: number(), APIVersion: text(), Kind: text(), Namespace: text(), Name: text(), Template: text(), Reason: text(),
		Status: rapid.SampledFrom([]Status{Valid, Invalid, Unchecked, Skipped}).Draw(t, "status"),
	}
	for range rapid.IntRange(0, 2).Draw(t, "findings") {
		object.Findings = append(object.Findings, Finding{
			Severity: rapid.SampledFrom([]Severity{Error, Warning}).Draw(t, "severity"),
			Rule:     text(), Field: text(), Message: text(), Hint: text(), Excerpt: text(),
			Line: number(), Column: number(), Width: number(),
		})
	}
	return object
})

func TestHostileTextStaysText(t *testing.T) {
	checks := map[string]func(*rapid.T, string, []Object){
		"text": checkText, "json": checkJSON, "sarif": checkSARIF, "junit": checkJUnit, "github": checkGitHub, "markdown": checkMarkdown,
	}
	for _, format := range Formats() {
		t.Run(format, rapid.MakeCheck(func(t *rapid.T) {
			objects := rapid.SliceOfN(hostileObject, 0, 4).Draw(t, "objects")
			outcome := Outcome{Reviews: []Review{{Message: hostileText.Draw(t, "review")}}}
			var out strings.Builder
			if err := writeAll(&out, format, Options{Verbose: true}, objects, outcome); err != nil {
				t.Fatal(err)
			}
			output := out.String()

			if !utf8.ValidString(output) || strings.Contains(output, "##[") {
				t.Fatalf("bad UTF-8 or a legacy command in %q", output)
			}
			for _, r := range output {
				if r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
					t.Fatalf("%U in %q", r, output)
				}
			}
			for line := range strings.Lines(output) {
				if format != "github" && strings.HasPrefix(strings.TrimSpace(line), "::") {
					t.Fatalf("a command: %q", line)
				}
			}
			checks[format](t, output, objects)
		}))
	}
}

func totalFindings(objects []Object) int {
	count := 0
	for _, object := range objects {
		count += len(object.Findings)
	}
	return count
}

// checkText relies on the one empty line that ends each finding.
func checkText(t *rapid.T, output string, objects []Object) {
	if got := strings.Count(output, "\n\n"); got != totalFindings(objects) {
		t.Fatalf("%d findings in %q", got, output)
	}
}

var markdownLine = regexp.MustCompile(`^(#### |- [*a-z]+(?:, line \d+)?: |  - |> )(.*)$`)

// checkMarkdown wants all but the summary inside one code span to a line.
func checkMarkdown(t *rapid.T, output string, _ []Object) {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	for _, line := range lines[:len(lines)-1] {
		match := markdownLine.FindStringSubmatch(line)
		if line == "" {
			continue
		} else if match == nil {
			t.Fatalf("stray line %q", line)
		}
		fence := match[2][:len(match[2])-len(strings.TrimLeft(match[2], "`"))]
		if inner, closed := strings.CutSuffix(match[2][len(fence):], fence); fence == "" || !closed || strings.Contains(inner, fence) {
			t.Fatalf("text can leave its span in %q", line)
		}
	}
}

func checkJSON(t *rapid.T, output string, objects []Object) {
	var decoded struct{ Objects []Object }
	if err := json.Unmarshal([]byte(output), &decoded); err != nil || len(decoded.Objects) != len(objects) {
		t.Fatalf("%v in %q", err, output)
	}
	for i, got := range decoded.Objects {
		// Only bytes that are not UTF-8 may change.
		if want := string([]rune(objects[i].Name)); got.Name != want || got.Findings == nil {
			t.Fatalf("got %+v, want the name %q and an array of findings", got, want)
		}
	}
}

func checkSARIF(t *rapid.T, output string, objects []Object) {
	var log struct {
		Runs []struct {
			Results []sarifResult
			sarifRunEnd
		}
	}
	if err := json.Unmarshal([]byte(output), &log); err != nil || len(log.Runs) != 1 || len(log.Runs[0].Results) != totalFindings(objects) {
		t.Fatalf("%v in %q", err, output)
	}
	for _, result := range log.Runs[0].Results {
		unpaired := strings.NewReplacer("{{", "", "}}", "").Replace(result.Message.Text)
		if result.Message.Text == "" || strings.ContainsAny(unpaired, "{}") || strings.Contains(result.Message.Text, "](") {
			t.Fatalf("message %q is empty or holds markup", result.Message.Text)
		}
		where := result.Locations[0].Physical
		uri, err := url.Parse(where.Artifact.URI)
		if err != nil || uri.Host+uri.RawQuery+uri.Fragment+uri.Opaque != "" || where.Region.StartLine < 1 {
			t.Fatalf("location %+v: %v", where, err)
		}
		if rule := log.Runs[0].Tool.Driver.Rules[result.RuleIndex]; rule.ID != result.RuleID {
			t.Fatalf("result of %q points at rule %q", result.RuleID, rule.ID)
		}
	}
}

func checkJUnit(t *rapid.T, output string, objects []Object) {
	var decoded junitReport
	if err := xml.Unmarshal([]byte(output), &decoded); err != nil {
		t.Fatalf("%v in %q", err, output)
	}
	statuses := map[Status]int{}
	for _, object := range objects {
		statuses[object.Status]++
	}
	want := junitCounts{Tests: len(objects), Failures: statuses[Invalid], Skipped: statuses[Skipped] + statuses[Unchecked]}
	if decoded.junitCounts != want || strings.Count(output, "<testcase ") != len(objects) {
		t.Fatalf("want %+v in %q", want, output)
	}
}

var ownCommand = regexp.MustCompile(`^::(error|warning|notice) (file=[^:,]*,(line=\d+,(col=\d+,)?)?)?title=[^:,]*::`)

func checkGitHub(t *rapid.T, output string, objects []Object) {
	lines := strings.Split(strings.TrimSuffix(output, "\n"), "\n")
	commands := lines[:len(lines)-1]
	if len(commands) != totalFindings(objects)+1 {
		t.Fatalf("want a command for each finding and the review in %q", output)
	}
	for _, command := range commands {
		stray := strings.NewReplacer("%25", "", "%3A", "", "%2C", "", "%0Ahint: ", "").Replace(command)
		if !ownCommand.MatchString(command) || strings.Contains(stray, "%") {
			t.Fatalf("badly escaped: %q", command)
		}
	}
}
