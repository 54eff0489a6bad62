package helm

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// AddValuesFile reads a values file as helm -f does, marks it as used, and merges it over the release's
// Values. If that fails, the Result says why. field is where the file is named.
func (r *Release) AddValuesFile(env *app.Env, source files.Source, path string, field manifest.Node) (_ app.Result, ok bool) {
	real := files.Original(source, files.Real(source, path))
	content, err := files.Read(source, path)
	if err != nil {
		return app.Failure(field, fmt.Sprintf("cannot read %s: %v", env.Display(real), files.Cause(err)), ""), false
	}
	env.Use(real)
	r.ValuesFiles = append(slices.Clip(r.ValuesFiles), real)
	values, finding := ParseValues(content)
	if finding != nil {
		finding.File = env.Display(real)
		return app.Result{Findings: []report.Finding{*finding}}, false
	}
	if sops, _ := values["sops"].(map[string]any); sops["mac"] != nil {
		r.ValuesIncomplete = env.Display(real) + " is encrypted with SOPS"
		return app.Result{}, true
	}
	r.Values = MergeValues(r.Values, values)
	for _, node := range env.Nodes(real) {
		r.Sources = append(r.Sources, ValueSource{Node: node})
	}
	return app.Result{}, true
}

// MergeValues returns base with other values over it, as helm merges two files. Neither is changed.
func MergeValues(base, over map[string]any) map[string]any { return loader.MergeMaps(base, over) }

// ParseValues reads the text of a values file. The finding has a line and no file, and never quotes a value.
func ParseValues(content []byte) (map[string]any, *report.Finding) {
	if len(content) <= manifest.MaxDocumentBytes {
		content = manifest.DecodeText(content)
	}
	if finding := checkLimits(content); finding != nil {
		return nil, finding
	}
	values, err := loader.LoadValues(bytes.NewReader(content))
	if err == nil {
		return values, nil
	}
	finding := manifest.CheckSyntax(content)
	if finding == nil {
		finding = &report.Finding{Severity: report.Error, Rule: manifest.RuleSyntax, Message: "values must be a map of keys to plain YAML values", Line: 1}
	}
	finding.Excerpt = "" // any value may be a secret
	return nil, finding
}

// checkLimits refuses YAML that is too large for Helm's parser to be given, by itself or through its aliases.
func checkLimits(content []byte) *report.Finding {
	if len(content) > manifest.MaxDocumentBytes {
		message := fmt.Sprintf("file is too large: past the limit of %d MiB", manifest.MaxDocumentBytes>>20)
		return &report.Finding{Severity: report.Error, Rule: manifest.RuleLimit, Message: message, Line: 1}
	}
	if bytes.ContainsRune(content, '&') && bytes.ContainsRune(content, '*') {
		if finding := manifest.CheckSyntax(content); finding != nil && finding.Rule == manifest.RuleLimit {
			finding.Excerpt = ""
			return finding
		}
	}
	return nil
}

// copyValue copies the maps and lists of a value.
func copyValue(value any) any {
	if entries, ok := asMap(value); ok {
		entries = maps.Clone(entries)
		for key, entry := range entries {
			entries[key] = copyValue(entry)
		}
		return entries
	}
	if items, ok := value.([]any); ok {
		items = slices.Clone(items)
		for i, item := range items {
			items[i] = copyValue(item)
		}
		return items
	}
	return value
}
