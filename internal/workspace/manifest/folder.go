package manifest

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// This file decides what counts as a manifest in a folder. Nothing here applies to a named file or a stream.

const (
	skipNoManifest      = "not a manifest: no apiVersion and kind"
	skipChart           = "part of a Helm chart, and not a manifest by itself"
	skipHidden          = "a hidden folder"
	skipLinkedDuplicate = "the same file as "
	skipLeftover        = "a leftover of an editor or a merge"
	// SkipTemplate is the reason for a YAML file that does not parse until a tool has rendered it.
	SkipTemplate = "a template with no chart: render it and check the output"

	// ChartFile marks a Helm chart's folder.
	ChartFile = "Chart.yaml"

	// headBytes is how much is read of a file that is unlikely to be a manifest.
	headBytes = 32 << 10
)

var (
	chartsOwnNames     = []string{ChartFile, "Chart.lock", "values.yaml", "values.schema.json", "templates"}
	kustomizationNames = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

	manifestExtensions = []string{".yaml", ".yml", ".json"}
	// Prose and templates can parse as a manifest without being one, so only their names can tell.
	proseExtensions    = []string{".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc"}
	templateExtensions = []string{
		".tpl", ".tmpl", ".template", ".gotmpl", ".tftpl", ".j2", ".jinja", ".jinja2", ".erb", ".ejs",
		".mustache", ".hbs", ".envsubst", ".in", ".jsonnet", ".libsonnet", ".cue",
	}
)

// IsNoManifest tells from the reason for a skip whether there was nothing to judge.
func IsNoManifest(reason string) bool {
	return strings.HasPrefix(reason, "not a ") || strings.HasPrefix(reason, "a symbolic link") || strings.HasPrefix(reason, skipLinkedDuplicate) ||
		slices.Contains([]string{skipChart, skipLeftover, skipHidden, skipKustomize, skipSettings}, reason)
}

// leftover matches the names that editors, patch, sed and git mergetool give their copies, and that people give to files that they turn off.
var leftover = lazyregexp.New(`(?i:~|\.(orig|bak|rej|disabled|swp))$|^\.?#|_(BACKUP|BASE|LOCAL|REMOTE)_\d+\.\w+$`)

// bareAction matches a template's action where YAML cannot have one: in place of a key or a value.
// Prometheus' $labels and $value are left out. There the user meant a string, and forgot the quotes.
var bareAction = lazyregexp.New(`(?m)^[ \t]*(- +)?([\w./"-]+: +)?\{(%|\{-?\s*([^$\s-]|\$([^lv]|[lv][^a])))`)

// isTemplate reports whether a template's actions keep the document from parsing.
func (d Document) isTemplate() bool {
	if !looksTemplated(d.Text) || !bareAction().Match(d.Text) {
		return false
	}
	_, findings, fatal := newSource(d).parse()
	return fatal != nil && fatal.Rule == RuleSyntax || len(findings) > 0
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

func hasManifestExtension(name string) bool {
	return slices.Contains(manifestExtensions, extension(name))
}

func skipByName(name string) string {
	switch {
	case slices.Contains(proseExtensions, extension(name)):
		return "not a manifest: documentation"
	case slices.Contains(templateExtensions, extension(name)):
		return "a template: render it and check the output"
	case name == "Kustomization":
		return skipKustomize
	}
	return ""
}

// whyNoManifest takes the name into account only now: a kustomization.yaml can also hold Flux's Kustomization.
func whyNoManifest(name string) string {
	if slices.Contains(kustomizationNames, name) {
		return skipKustomize
	}
	return skipNoManifest
}

func mentionsType(text []byte) bool {
	text = withoutNULs(text)
	return bytes.Contains(text, []byte("apiVersion")) || bytes.Contains(text, []byte("kind"))
}

// beginsLikeManifest tells from a file's head whether the rest is worth reading.
func beginsLikeManifest(head []byte) bool {
	if bytes.HasPrefix(head, []byte("#!")) || bytes.IndexByte(head, 0) >= 0 || !mentionsType(head) {
		return false
	}
	return slices.ContainsFunc(split(nil, head), func(d Document) bool {
		o := outlineOf(d.Text)
		return o.firstKey != "" && (o.hasAPIVersion || o.hasKind)
	})
}

func holdsManifest(name string, documents []Document) bool {
	if hasManifestExtension(name) {
		return slices.ContainsFunc(documents, Document.isManifest)
	}
	// Under another name the file has to be YAML from its start, unlike notes or a script that quote some.
	for _, d := range documents {
		o := outlineOf(d.Text)
		typed := o.hasAPIVersion && o.hasKind
		if typed && (o.firstKey == "apiVersion" || o.firstKey == "kind") && !looksTemplated(d.Text) {
			return true
		}
		value, _, fatal := newSource(d).parse()
		content, isMap := value.(map[string]any)
		if fatal != nil || value != nil && !isMap {
			return false
		}
		if o = outlineOfContent(content); o.hasAPIVersion && o.hasKind {
			return true
		}
	}
	return false
}

// isManifest parses only when the outline leaves a doubt.
func (d Document) isManifest() bool {
	o := outlineOf(d.Text)
	if o.claimsToBeManifest() {
		return true
	}
	hasEither := o.hasAPIVersion || o.hasKind
	// In YAML, a merge key, a tag or an anchor can hide the keys from the outline.
	if !hasEither && (d.isJSON || !bytes.Contains(d.Text, []byte("apiVersion"))) {
		return false
	}
	value, _, fatal := newSource(d).parse()
	if fatal != nil {
		return hasEither
	}
	content, _ := value.(map[string]any)
	return outlineOfContent(content).claimsToBeManifest()
}
