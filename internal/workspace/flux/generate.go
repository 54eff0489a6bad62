package flux

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	fluxkustomize "github.com/fluxcd/pkg/kustomize"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/system/tempdir"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/kustomize"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// top is the kustomization that Flux builds, or why it cannot make one.
type top struct {
	path    string
	text    []byte
	failure string
	// line is where the file does not parse, if that is the failure.
	line int
}

// generate runs Flux's generator. That reads only the disk, so it is given an outline of
// the folder: its kustomization or, without one, an empty file for each manifest. What is wrong
// in a manifest then shows in the build, which parses it in the same way and within our limits.
func (k *kustomization) generate(env *app.Env, artifact *Artifact, folder string) (top, error) {
	excluded := func(name string) bool { return env.Excluded(files.Original(artifact.Files, name)) }
	key := fmt.Sprintf("%q %x", folder, k.object.Digest())
	return app.Cached(env, artifact.Files, key, func(source files.Source) (_ top, err error) {
		scratch, err := tempdir.New()
		if err != nil {
			return top{}, err
		}
		defer func() { err = errors.Join(err, scratch.Remove()) }()
		outline := outline{source: source, top: artifact.Top, copy: filepath.Join(scratch.Path, "artifact")}
		own, text := outline.addFolder(folder, excluded)
		for _, component := range k.Spec.Components {
			if name := filepath.Join(folder, component); files.Within(artifact.Top, name) && files.Exists(source, name) && !files.Exists(files.Disk, outline.pathOf(name)) {
				outline.mkdir(name)
			}
		}
		if outline.err != nil {
			return top{}, outline.err
		}
		if finding := manifest.CheckLimits(text); finding != nil {
			return top{path: own, failure: finding.Message, line: finding.Line}, nil
		}
		stored, err := k.stored()
		if err != nil {
			return top{}, err
		}
		generator := fluxkustomize.NewGenerator(outline.copy, stored)
		generated, path, _, failure := generator.GenerateManifest(outline.pathOf(folder))
		if failure == nil {
			return top{path: filepath.Join(folder, filepath.Base(path)), text: generated}, nil
		}
		if finding := manifest.CheckText(text, false); finding != nil {
			return top{path: own, failure: finding.Message, line: finding.Line}, nil
		}
		return top{path: own, failure: upstream.KustomizeCause(failure.Error())}, nil
	})
}

// cause is where the failure is written.
func (t top) cause(env *app.Env, artifact *Artifact, spec manifest.Node) manifest.Node {
	for _, component := range spec.Get("components").Items() {
		if t.line == 0 && strings.Contains(t.failure, "'"+component.Text()+"'") {
			return component
		}
	}
	if t.path == "" {
		return spec
	}
	return manifest.NodeAt(report.Position{File: env.Display(files.Original(artifact.Files, t.path)), Line: max(t.line, 1)})
}

// outline copies names from the folder top of a source to the folder copy on disk.
type outline struct {
	source    files.Source
	top, copy string
	err       error
}

func (o *outline) pathOf(name string) string {
	return filepath.Join(o.copy, strings.TrimPrefix(name, o.top))
}

func (o *outline) mkdir(name string) { o.err = errors.Join(o.err, os.MkdirAll(o.pathOf(name), 0o700)) }

func (o *outline) write(name string, content []byte) {
	o.mkdir(filepath.Dir(name))
	o.err = errors.Join(o.err, os.WriteFile(o.pathOf(name), content, 0o600))
}

// addFolder returns the folder's own kustomization, if it has one.
func (o *outline) addFolder(folder string, excluded func(name string) bool) (own string, text []byte) {
	o.mkdir(folder)
	for _, name := range kustomize.FileNames {
		if text, err := files.Read(o.source, filepath.Join(folder, name)); err == nil {
			o.write(filepath.Join(folder, name), text)
			return filepath.Join(folder, name), text
		}
	}
	files.Walk(o.source, folder, func(name string, entry fs.DirEntry) bool {
		mayCount := slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(name)) || slices.Contains(kustomize.FileNames, entry.Name())
		if !entry.IsDir() && mayCount && !excluded(name) {
			o.write(name, nil)
		}
		return true
	})
	return "", nil
}
