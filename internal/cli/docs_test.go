package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/crdkit/crdkit/internal/testkit"
)

const root = "../.."

var (
	// A console block holds commands and what they print. A block whose first line
	// is a comment with a path is that file or, as a diff, a change to it.
	block       = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	fileComment = regexp.MustCompile(`^# (\S*(?:\.yaml|\.mk))\n`)
	prompt      = regexp.MustCompile(`(?m)^\$ (.*)\n`)
	otherTool   = regexp.MustCompile(`\b(kubectl|helm|kustomize|make) `)
)

func pages(t *testing.T) []string {
	return append(Must(filepath.Glob(root+"/docs/*.md"))(t), Must(filepath.Glob(root+"/*.md"))(t)...)
}

// TestDocsExamples runs each page's examples in order: in an empty folder if the
// page has files of its own, and else in the repository's root.
func TestDocsExamples(t *testing.T) {
	for _, page := range pages(t) {
		text := string(Must(os.ReadFile(page))(t))
		if !strings.Contains(text, "```console") {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			reader := reader{t, root, t.TempDir()}
			sameAsFile(t, page, block.ReplaceAllStringFunc(text, func(whole string) string {
				match := block.FindStringSubmatch(whole)
				if match[1] == "console" {
					return "```console\n" + reader.run(match[2]) + "```"
				}
				if name := fileComment.FindStringSubmatch(match[2]); name != nil {
					reader.save(name[1], match[2], match[1] == "diff")
				}
				return whole
			}))
		})
	}
}

// reader does what a page says.
type reader struct {
	t            *testing.T
	folder, home string
}

func (r *reader) save(name, text string, isDiff bool) {
	if r.folder == root {
		r.folder = r.t.TempDir()
	}
	path := filepath.Join(r.folder, name)
	if isDiff {
		var before, after string
		for line := range strings.Lines(fileComment.ReplaceAllString(text, "")) {
			if line[0] != '+' {
				before += line[1:]
			}
			if line[0] != '-' {
				after += line[1:]
			}
		}
		old := string(Must(os.ReadFile(path))(r.t))
		if strings.Count(old, before) != 1 {
			r.t.Fatalf("%s does not hold this exactly once:\n%s", name, before)
		}
		text = strings.Replace(old, before, after, 1)
	}
	WriteFile(r.t, path, text)
}

// run returns a console block with what its commands print today. One that needs
// a missing program stays as it is.
func (r *reader) run(session string) (fresh string) {
	for _, tool := range append(otherTool.FindAllStringSubmatch(session, -1), []string{"", "sh"}) {
		if _, err := exec.LookPath(tool[1]); err != nil && os.Getenv("CRDKIT_TEST_ALL_TOOLS") == "" {
			r.t.Logf("without %s, this was not run:\n%s", tool[1], session)
			return session
		}
	}
	for _, line := range prompt.FindAllStringSubmatch(session, -1) {
		command := exec.CommandContext(r.t.Context(), "sh", "-c", line[1])
		command.Dir, command.Env = r.folder, append(os.Environ(), "HOME="+r.home, "XDG_CACHE_HOME="+r.home, "KUBECONFIG="+r.home+"/none")
		printed, _ := command.CombinedOutput() // most examples find an error, and exit 1
		fresh += line[0] + string(printed)
	}
	return fresh
}

// sameAsFile holds a file to what it should be or, with -update, writes that.
func sameAsFile(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		Check(t, os.WriteFile(path, []byte(want), 0o644))
	} else if difference := cmp.Diff(string(Must(os.ReadFile(path))(t)), want); difference != "" {
		t.Errorf("%s is stale; go test ./internal/cli -update rewrites it:\n%s", path, difference)
	}
}

var (
	link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notSlug = regexp.MustCompile(`[^\w -]`)
)

func TestDocsLinks(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(block.ReplaceAllString(string(Must(os.ReadFile(page))(t)), ""), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			_, err := os.Stat(target)
			found := err == nil && match[2] == ""
			text, _ := os.ReadFile(target) // it may be a folder
			for _, title := range heading.FindAllStringSubmatch(string(text), -1) {
				found = found || strings.ReplaceAll(notSlug.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == match[2]
			}
			if !found {
				t.Errorf("%s: %s leads nowhere", page, match[0][1:])
			}
		}
	}
}
