package jsonschema

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	. "github.com/crdkit/crdkit/internal/testkit"
)

func TestServedVersionsAreWrittenTheSameEachTime(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new")
	options := Options{CRDs: widgets(t)}
	var texts []string
	for range 3 {
		written, err := Write(t.Context(), folder, options)
		Check(t, err)
		names, err := fs.Glob(os.DirFS(folder), "*/*")
		Check(t, err)
		if written != 2 || !slices.Equal(names, []string{"example.com/widget_v1.json", "example.com/widget_v2.json"}) {
			t.Fatalf("wrote %d: %v", written, names)
		}
		texts = append(texts, read(t, filepath.Join(folder, names[0])))
	}
	if len(slices.Compact(texts)) != 1 {
		t.Error("the bytes differ")
	}
	if !strings.Contains(texts[0], "How big it is.") {
		t.Error("the description is gone")
	}
}

func TestBadCRDWritesNothing(t *testing.T) {
	type spec = apiextensionsv1.CustomResourceDefinitionSpec
	for want, spoil := range map[string]func(*spec){
		`group "../up.example"`: func(s *spec) { s.Group = "../up.example" },
		`group "v1"`:            func(s *spec) { s.Group = "v1" },
		`kind "../Up"`:          func(s *spec) { s.Names.Kind = "../Up" },
		`version "v/1"`:         func(s *spec) { s.Versions[2].Name = "v/1" },
		`also defined`:          func(s *spec) { s.Versions[2].Name = "v2" },
		`is missing`:            func(s *spec) { s.Versions[2].Schema = nil },
	} {
		crds, parent := widgets(t), t.TempDir()
		spoil(&crds[0].Spec)
		_, err := Write(t.Context(), filepath.Join(parent, "out"), Options{CRDs: crds})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
		if left, _ := os.ReadDir(parent); len(left) > 0 {
			t.Errorf("%s: wrote %v", want, left)
		}
	}
}

func TestLinkOutOfTheFolderIsRefused(t *testing.T) {
	folder, outside := t.TempDir(), t.TempDir()
	if err := os.Symlink(outside, filepath.Join(folder, "example.com")); err != nil {
		t.Skip(err)
	}
	_, err := Write(t.Context(), folder, Options{CRDs: widgets(t)})
	if left, _ := os.ReadDir(outside); err == nil || len(left) > 0 {
		t.Errorf("wrote %v, error %v", left, err)
	}
}

func TestCanceled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if written, err := Write(ctx, t.TempDir(), Options{CRDs: widgets(t)}); written != 0 || !errors.Is(err, context.Canceled) {
		t.Errorf("wrote %d, error %v", written, err)
	}
}
