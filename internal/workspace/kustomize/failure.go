package kustomize

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crdkit/crdkit/internal/text/shell"
)

// Failure is a build that went wrong or, if NotTried, one that needs what crdkit does not do.
type Failure struct {
	Message, Hint string
	NotTried      bool
	// Place is where in a kustomization the cause is named, or else its first line.
	Place Place
}

func (b *Build) newFailure(err error) *Failure {
	b.objects = nil
	folder := b.display(b.folder)
	f := &Failure{Message: err.Error(), Place: Place{File: b.Name(), Line: 1}}
	if needs, ok := errors.AsType[*needsMore](err); ok {
		f.NotTried, f.Hint = true, fmt.Sprintf("kustomize build %s | crdkit check -", strings.TrimSpace(needs.flags+" "+shell.Quote(folder)))
		return f
	}
	// The innermost entry that the message names is nearest to the cause.
	for _, k := range slices.Backward(b.chain()) {
		for _, named := range pathsIn(k.top()) {
			if strings.Contains(f.Message, "'"+named.Value+"'") || strings.Contains(f.Message, filepath.Join(filepath.Dir(k.path), named.Value)+":") {
				f.Place = b.place(spot{k, named, 0, 0})
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(b.read)) {
		file := b.sources.file(path)
		if line := file.lineBlamedBy(f.Message); line > 0 {
			f.Place = Place{File: b.display(path), Line: line}
		}
		f.Message = withoutContent(f.Message, file)
	}
	if working := realPath("."); working != filepath.Dir(working) {
		f.Message = strings.ReplaceAll(f.Message, working+string(filepath.Separator), "")
	}
	return f
}

// lineBlamedBy is the line of the file's own YAML error, if kustomize's message repeats
// that error. The message may not name the file.
func (s *source) lineBlamedBy(message string) (line int) {
	if s == nil {
		return 0
	}
	decoder := yaml.NewDecoder(strings.NewReader(strings.Join(s.lines, "\n")))
	var err error
	for err == nil {
		err = decoder.Decode(new(any))
	}
	if match := yamlError.FindStringSubmatch(err.Error()); match != nil && strings.Contains(message, match[0]) {
		line, _ = strconv.Atoi(match[1])
	}
	return line
}

var yamlError = regexp.MustCompile(`line (\d+): .*`)

// withoutContent takes the values of a file's Secrets out of
// kustomize's message, which may quote whole objects.
func withoutContent(message string, file *source) string {
	if file == nil {
		return message
	}
	for _, document := range file.documents {
		secrets := slices.Clone(items(value(document, "secretGenerator")))
		if text(document, "kind") == "Secret" {
			secrets = append(secrets, document)
		}
		for _, secret := range secrets {
			for _, key := range []string{"data", "stringData", "literals"} {
				message = withoutValues(message, value(secret, key))
			}
		}
	}
	return message
}

func withoutValues(message string, node *yaml.Node) string {
	if node == nil {
		return message
	}
	for i, child := range node.Content {
		if isValue := node.Kind == yaml.SequenceNode || i%2 == 1; isValue && len(child.Value) > 3 {
			message = strings.ReplaceAll(message, child.Value, "<secret contents redacted>")
		}
	}
	return message
}
