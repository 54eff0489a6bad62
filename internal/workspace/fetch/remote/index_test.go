package remote

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	goyaml "go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	. "github.com/crdkit/crdkit/internal/testkit"
	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
)

func TestSplitIndexIsTheWhole(t *testing.T) {
	texts := rapid.SampledFrom([]string{"", "plain", "a:\n  b:\nentries:\n- c\n", "\n\n # d\n", strings.Repeat("long: 'text' ", 20)})
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "b-c", "entries", "1", "no", "a b"}), rapid.ID).Draw(t, "names")
		entries := map[string][]map[string]any{}
		for _, name := range names {
			entries[name] = []map[string]any{}
			for i := range rapid.IntRange(0, 3).Draw(t, "versions") {
				entries[name] = append(entries[name], map[string]any{"name": name, "version": fmt.Sprint("1.0.", i), "description": texts.Draw(t, "text"), "urls": []string{"u"}})
			}
		}
		marshal := rapid.SampledFrom([]func(any) ([]byte, error){yaml.Marshal, goyaml.Marshal}).Draw(t, "marshal")
		content := Must(marshal(map[string]any{"apiVersion": "v1", "entries": entries, "generated": texts.Draw(t, "text")}))(t)
		if rapid.Bool().Draw(t, "windows") {
			content = append([]byte("\ufeff"), bytes.ReplaceAll(content, []byte("\n"), []byte("\r\n"))...)
		}
		asJSON, err := yaml.YAMLToJSON(content)
		if err != nil {
			t.Skip("the writer made what no reader takes")
		}
		split, whole := newIndex(content), newIndex(asJSON)
		if (split.parts == nil) != (len(names) == 0) || whole.parts != nil || !slices.Equal(slices.Sorted(slices.Values(split.names())), slices.Sorted(slices.Values(whole.names()))) {
			t.Fatalf("%s was split into %q", content, split.parts)
		}
		for _, name := range append(names, "absent") {
			got, want := Must(split.entries(name))(t), Must(whole.entries(name))(t)
			if len(got) != len(entries[name]) || !reflect.DeepEqual(got, want) {
				t.Fatalf("%s of %s: got %v, want %v", name, content, got, want)
			}
		}
	})
}

func TestOtherIndexes(t *testing.T) {
	for _, content := range []string{
		"apiVersion: v1\nentries:\n  b:\n  - &x {name: a, version: 1.0.0}\n  a:\n  - *x\n",
		"apiVersion: v1\nentries:\n  a: [{name: a, version: 1.0.0},\n  null]\n",
		"apiVersion: v1\nentries: {a: [{name: a, version: 1.0.0}, {name: a, version: bad}]}\n",
		"entries:\n  a:\n  - {name: a, version: 1.0.0}\napiVersion: v1\n",
	} {
		if entries := Must(newIndex([]byte(content)).entries("a"))(t); len(entries) != 1 || entries[0].Version != "1.0.0" {
			t.Errorf("%s: got %v", content, entries)
		}
	}
}

// These are only parsed.
func TestAddresses(t *testing.T) {
	for _, address := range []string{"git@example.com:team/app.git", "example.com:team/app", "ssh://git@example.com:22/team/app", "https://example.com/app", "http://[::1]:80/app"} {
		if got, err := gitAddress(address); got != address {
			t.Errorf("%s: got %q, %v", address, got, err)
		}
	}
	for _, address := range []string{"http://example.com/app", "git://example.com/app", "s3://bucket/charts", "C:/app"} {
		_, gitErr := gitAddress(address)
		if _, err := parseHTTP(address); !errors.Is(err, ErrRefused) || !errors.Is(gitErr, ErrRefused) {
			t.Errorf("%s: got %v and %v", address, err, gitErr)
		}
	}
}
