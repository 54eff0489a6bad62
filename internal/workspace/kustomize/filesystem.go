package kustomize

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// maxReads bounds the files that one build reads. Bases that each include the next twice would double them without end.
const maxReads = 100_000

// filesystem is the files as one run of kustomize sees them. Kustomize learns of
// a remote base only by reading a kustomization, so it never sees one that is left out here.
type filesystem struct {
	// FileSystem answers the calls that a build does not make.
	filesys.FileSystem
	ctx     context.Context
	builder *builder
	reads   int
	// entered is the folder whose kustomization kustomize reads next. At any other time that file is a generator's data.
	entered string
	// refusal is kept here, because kustomize swallows some errors and flattens the others.
	refusal error
}

func (f *filesystem) Exists(path string) bool { return files.Exists(f.builder.source, path) }
func (f *filesystem) IsDir(path string) bool  { return files.IsFolder(f.builder.source, path) }

func (f *filesystem) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	real, err := f.builder.source.Resolve(path)
	if top := f.builder.top; top != nil && path == top.path {
		real, err = path, nil // it may not be a file
	}
	if err != nil {
		return "", "", fmt.Errorf("%s: %w", path, files.Cause(err))
	}
	if f.IsDir(real) {
		f.entered = real
		return filesys.ConfirmedDir(real), "", nil
	}
	return filesys.ConfirmedDir(filepath.Dir(real)), filepath.Base(real), nil
}

func (f *filesystem) ReadFile(path string) ([]byte, error) {
	if f.reads++; f.reads > maxReads {
		f.refusal = cmp.Or[error](f.refusal, limitError{message: fmt.Sprintf("the build reads more than the limit of %d files", maxReads)})
	}
	if err := cmp.Or(f.ctx.Err(), f.refusal); err != nil {
		return nil, err
	}
	b := f.builder
	if f.entered != "" {
		if k := b.load(f.entered); k != nil && (path == k.path || path == files.Real(b.source, k.path)) {
			f.entered = ""
			return k.marshal(b.marks)
		}
	}
	content, err := files.Read(b.source, path)
	if errors.Is(err, fs.ErrPermission) {
		f.refusal = unavailableError(fmt.Sprintf("%s cannot be read: %v", b.mention(path), files.Cause(err)))
	}
	if err != nil || b.isData[path] {
		return content, err
	}
	b.bytesRead += len(content)
	b.hasLocalConfig = b.hasLocalConfig || bytes.Contains(content, []byte(konfig.IgnoredByKustomizeAnnotation))
	if f.refusal = checkYAML(path, content); b.isResource[path] {
		content = b.marks.inFile(path, content)
	}
	return content, f.refusal
}

// checkYAML looks through YAML that kustomize is about to parse, for what is past a limit or remote.
func checkYAML(path string, content []byte) error {
	if finding := manifest.CheckLimits(content); finding != nil {
		return limitError{path, finding.Line, finding.Rule, finding.Message}
	}
	if !bytes.Contains(content, []byte("builtin")) {
		return nil
	}
	for _, plugin := range manifest.FromBytes(path, content).Nodes() {
		if plugin.Get("apiVersion").Text() != "builtin" {
			continue
		}
		for node := range plugin.All() {
			if address := remoteIn(node); address != "" {
				return unavailableRemote(address)
			}
			if finding := manifest.CheckLimits([]byte(node.Text())); finding != nil {
				return limitError{path, node.Position().Line, finding.Rule, finding.Message}
			}
		}
	}
	return nil
}

// limitError is input that kustomize must not be given.
type limitError struct {
	// file is empty if no one file is the cause.
	file          string
	line          int
	rule, message string
}

func (e limitError) Error() string { return e.message }
