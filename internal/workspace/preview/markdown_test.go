package preview_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	. "github.com/crdkit/crdkit/internal/testkit"
	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
	"github.com/crdkit/crdkit/internal/workspace/preview"
)

// pods returns a workspace with a Pod for each size, whose version is in its image and in a note of that size.
func pods(sizes []int, version string) *workspace.Workspace {
	var text strings.Builder
	for i, size := range sizes {
		note := "```\n@someone\n" + strings.Repeat(version, size)
		fmt.Fprintf(&text, "{apiVersion: v1, kind: Pod, metadata: {name: pod-%d, annotations: {note: %q}}, spec: {containers: [{name: a, image: 'mill-%d:%s'}]}}\n---\n", i, note, i, version)
	}
	return workspace.Of([]*manifest.File{manifest.FromBytes("pods.yaml", []byte(text.String()))})
}

var (
	codeBlock = regexp.MustCompile("(?ms)^````diff\n.*?^````\n")
	leftOut   = regexp.MustCompile(`no room for (\d+) more`)
)

func TestMarkdownFitsACommentAndAccountsForEveryObject(t *testing.T) {
	sizes := rapid.SliceOfN(rapid.SampledFrom([]int{1, 100, 5_000, 70_000}), 1, 12)
	for seed := range 12 {
		sizes := sizes.Example(seed)
		if seed%4 == 0 {
			sizes = append(sizes, make([]int, 1500)...)
		}
		var out strings.Builder
		Check(t, Must(preview.Compare(t.Context(), pods(sizes, "1"), pods(sizes, "2"), preview.Options{}))(t).WriteMarkdown(&out))
		text, more := codeBlock.ReplaceAllString(out.String(), ""), "0"
		if match := leftOut.FindStringSubmatch(text); match != nil {
			more = match[1]
		}
		if named := strings.Count(text, "` changed"); out.Len() > preview.MaxMarkdownBytes || fmt.Sprint(len(sizes)-named) != more {
			t.Fatalf("%d bytes name %d of %d objects, and count %s more", out.Len(), named, len(sizes), more)
		}
		if !strings.Contains(text, "deleted\n\n**Images**\n\n- `mill-0:1` → `mill-0:2`") || strings.Contains(text, "@someone") {
			t.Fatalf("the images are not first, or text left its block:\n%.2000s", text)
		}
	}
}
