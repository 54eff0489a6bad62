package kustomize

import (
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// secrets collects all that may go into a Secret, since kustomize's messages quote lines and whole objects.
func (b *builder) secrets() *report.Secrets {
	secrets := new(report.Secrets)
	for _, k := range b.chain(b.request.Folder) {
		for _, e := range k.entries {
			if e.key == "secretGenerator" {
				b.addGenerated(secrets, e)
			} else if !e.isGenerator() {
				b.addWritten(secrets, e)
			}
		}
	}
	return secrets
}

var assignment = lazyregexp.New(`^\w+=("?[^="\s])`)

func (b *builder) addGenerated(secrets *report.Secrets, e *entry) {
	fields, _ := e.value.(map[string]any)
	literals, _ := fields["literals"].([]any)
	var lines []string
	for _, literal := range literals {
		text, _ := literal.(string)
		lines = append(lines, text)
	}
	for _, path := range e.paths() {
		content, _ := files.Read(b.source, e.resolve(path))
		secrets.Add(string(content))
		lines = slices.AppendSeq(lines, strings.SplitSeq(string(content), "\n"))
	}
	for _, line := range lines {
		// A line that is not NAME=VALUE may be part of a value, and kustomize would quote it as a name.
		name, value, _ := strings.Cut(line, "=")
		secrets.Add(line)
		if !assignment().MatchString(line) {
			secrets.Add(name)
		}
		secrets.Add(strings.Trim(value, `"'`))
	}
}

// strayLines collects the lines of Secrets' env files that are not NAME=VALUE. They are
// usually part of a value, and kustomize makes a key of each.
func (b *builder) strayLines() *report.Secrets {
	secrets := new(report.Secrets)
	for _, k := range b.chain(b.request.Folder) {
		for _, e := range k.entries {
			fields, _ := e.value.(map[string]any)
			envs, _ := fields["envs"].([]any)
			for _, env := range append(slices.Clip(envs), fields["env"]) {
				if name, ok := env.(string); ok && e.key == "secretGenerator" {
					content, _ := files.Read(b.source, e.resolve(name))
					addStrayLines(secrets, manifest.DecodeText(content))
				}
			}
		}
	}
	return secrets
}

var keyValueLine = lazyregexp.New(`^\s*(#|[\w.-]+=[^=\s]|[A-Z_][A-Z0-9_]*=?\s*$)`)

func addStrayLines(secrets *report.Secrets, text []byte) {
	for line := range strings.Lines(string(text)) {
		if key, _, _ := strings.Cut(line, "="); !keyValueLine().MatchString(line) && (len(key) >= report.TokenLength || strings.ContainsAny(key, " :")) {
			secrets.Add(key)
		}
	}
}

func (b *builder) addWritten(secrets *report.Secrets, e *entry) {
	for _, document := range b.documentsOf(e) {
		values := []manifest.Node{document.Get("stringData"), document.Get("literals")}
		if document.Get("kind").Text() != "ConfigMap" {
			values = append(values, document.Get("data"))
		}
		for _, operation := range document.Items() {
			if path := operation.Get("path").Text(); strings.HasPrefix(path, "/data") || strings.HasPrefix(path, "/stringData") {
				values = append(values, operation.Get("value"))
			}
		}
		for _, value := range values {
			for node := range value.All() {
				secrets.Add(node.Text())
			}
		}
	}
}
