package argocd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/helm"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

type helmOptions struct {
	ReleaseName             string          `json:"releaseName"`
	Namespace               string          `json:"namespace"`
	ValueFiles              []string        `json:"valueFiles"`
	IgnoreMissingValueFiles bool            `json:"ignoreMissingValueFiles"`
	Values                  string          `json:"values"`
	ValuesObject            json.RawMessage `json:"valuesObject"`
	Parameters              []parameter     `json:"parameters"`
	FileParameters          []parameter     `json:"fileParameters"`
	SkipCRDs                bool            `json:"skipCrds"`
	SkipTests               bool            `json:"skipTests"`
	SkipSchemaValidation    bool            `json:"skipSchemaValidation"`
	KubeVersion             string          `json:"kubeVersion"`
	APIVersions             []string        `json:"apiVersions"`
}

type parameter struct {
	Name        string `json:"name"`
	Value       string `json:"value"`
	ForceString bool   `json:"forceString"`
	Path        string `json:"path"`
}

// fileNames lists the files that the options, which may be nil, refer to.
func (o *helmOptions) fileNames() []string {
	if o == nil {
		return nil
	}
	names := slices.Clone(o.ValueFiles)
	for _, p := range o.FileParameters {
		names = append(names, p.Path)
	}
	return names
}

// referenced returns the source that a name such as $values/a.yaml starts with, or nil, and the rest of the name.
func (s *source) referenced(name string) (*source, string) {
	first, rest, _ := strings.Cut(name, "/")
	if i := slices.IndexFunc(s.application.sources, func(other source) bool { return other.Ref != "" && first == "$"+other.Ref }); i >= 0 {
		return &s.application.sources[i], "/" + s.expand(rest)
	}
	return nil, s.expand(name)
}

// release gathers the arguments of Argo CD's call of helm template.
type release struct {
	helm.Release
	source  *source
	options *helmOptions
	env     *app.Env
	// home returns the repository and the folder from which the names of files start.
	home func() (*repository, string, error)
	// problems says what was not available.
	problems app.Result
}

func (s *source) renderLocalChart(ctx context.Context, env *app.Env, repo *repository, folder string) (app.Result, error) {
	if !files.Exists(repo.files, filepath.Join(folder, manifest.ChartFile)) {
		return app.Result{}, refuse(s.field("path"), "", "the source has Helm's options, and path %s has no %s", s.Path, manifest.ChartFile)
	}
	r := s.newRelease(env, func() (*repository, string, error) { return repo, folder, nil })
	r.Files, r.Chart, r.Declared = repo.files, folder, s.field("path")
	return r.render(ctx)
}

func (s *source) renderRemoteChart(ctx context.Context, env *app.Env) (app.Result, error) {
	if tools := s.tools(files.NewTree(nil), files.Top()); len(tools) > 1 {
		return app.Result{}, s.severalTools(tools)
	} else if tools[0] != helmTool {
		return app.Result{}, unavailable("", "its chart is read as a %s source", tools[0])
	}
	wanted := remote.Source{Kind: remote.Chart, URL: s.RepoURL, Name: s.Chart, Version: s.TargetRevision}
	if !strings.Contains(wanted.URL, "://") {
		wanted.URL = "oci://" + wanted.URL
	} else if strings.HasPrefix(wanted.URL, "oci://") {
		wanted.Name = "" // with the scheme, Argo CD takes the URL for the chart's own
	}
	copied, failure := fetch(ctx, env, wanted, s.field("targetRevision"))
	r := s.newRelease(env, func() (*repository, string, error) {
		if failure != nil {
			return nil, "", failure
		}
		return unpack(env, copied), copied, nil
	})
	r.Files, r.Chart, r.Declared = env.Files, copied, s.field("chart")
	// Without the chart, its values can still be found to be missing or malformed.
	if err := r.recordStop(failure); err != nil {
		return app.Result{}, err
	}
	return r.render(ctx)
}

// unpack shows a chart's archive as a folder of the same name.
func unpack(env *app.Env, name string) *repository {
	tree := files.NewTree(nil)
	content, _ := files.Read(env.Files, name)
	members, err := archive.LoadArchiveFiles(bytes.NewReader(content))
	for _, member := range members {
		tree.Add(filepath.Join(name, member.Name), member.Data)
	}
	repo := &repository{files: tree, top: name, noun: "chart"}
	if err != nil {
		repo.mayExistUpstream = "since the chart cannot be read"
	}
	return repo
}

func (s *source) newRelease(env *app.Env, home func() (*repository, string, error)) *release {
	o := cmp.Or(s.Helm, new(helmOptions))
	return &release{source: s, options: o, env: env, home: home, Release: helm.Release{
		Name: cmp.Or(o.ReleaseName, s.application.object.Name), Namespace: cmp.Or(o.Namespace, s.application.Spec.Destination.Namespace),
		SkipCRDs: o.SkipCRDs, SkipTests: o.SkipTests, SkipSchema: o.SkipSchemaValidation,
		KubeVersion: o.KubeVersion, APIVersions: o.APIVersions, Values: map[string]any{},
	}}
}

// recordStop notes a stop, so that the other values are still checked. It returns any other error.
func (r *release) recordStop(err error) error {
	result, err := resultOf(app.Result{}, err)
	addProblems(&r.problems, result)
	return err
}

func (r *release) field(key string) manifest.Node { return r.source.field("helm", key) }

// render merges the values in Helm's order, and renders the chart.
func (r *release) render(ctx context.Context) (app.Result, error) {
	if _, err := common.ParseKubeVersion(r.KubeVersion); r.KubeVersion != "" && err != nil {
		return app.Result{}, refuse(r.field("kubeVersion"), "", "%q is not a version of Kubernetes", r.KubeVersion)
	}
	pinned, err := r.addValueFiles(ctx)
	if err := cmp.Or(err, r.recordStop(r.addInlineValues()), r.recordStop(r.addParameters(false)), r.recordStop(r.addParameters(true)), r.recordStop(r.addFileParameters(ctx))); err != nil {
		return app.Result{}, err
	}
	if len(r.problems.Findings) > 0 || r.Chart == "" {
		return r.problems, nil
	}
	if len(r.problems.Missing) > 0 {
		r.ValuesIncomplete, pinned.Hint = "it lacks some values: "+r.problems.Missing[0], r.problems.Hint
	}
	result, err := helm.Render(ctx, r.env, r.Release)
	addProblems(&result, pinned)
	return result, err
}

// addInlineValues takes valuesObject or, without it, values.
func (r *release) addInlineValues() error {
	text, field := []byte(r.options.Values), r.field("values")
	var written []manifest.Node
	if object := r.options.ValuesObject; len(object) > 0 && string(object) != "null" {
		text, field = object, r.field("valuesObject")
		for _, layer := range r.source.layers() {
			written = append(written, layer.Get("helm", "valuesObject"))
		}
	} else if len(text) == 0 {
		return nil
	}
	values, finding := helm.ParseValues(text)
	if finding != nil {
		if lines := strings.Split(field.Text(), "\n"); finding.Line > 0 && finding.Line <= len(lines) {
			field = field.LineWith(lines[finding.Line-1])
		}
		placed := finding.At(field.Position())
		placed.Excerpt = "" // any value may be a secret
		return stop{app.Result{Findings: []report.Finding{placed}}}
	}
	r.Values = helm.MergeValues(r.Values, values)
	for _, node := range append(written, field.Embedded()...) {
		if node.Exists() {
			r.Sources = append(r.Sources, helm.ValueSource{Node: node})
		}
	}
	return nil
}

// addParameters follows --set or --set-string. Of two with one name, Argo CD passes the last.
func (r *release) addParameters(asStrings bool) error {
	parse := strvals.ParseInto
	if asStrings {
		parse = strvals.ParseIntoString
	}
	for i, p := range r.options.Parameters {
		if p.ForceString != asStrings || slices.ContainsFunc(r.options.Parameters[i+1:], func(later parameter) bool { return later.Name == p.Name && later.ForceString == asStrings }) {
			continue
		}
		item := r.field("parameters").Item(i)
		if err := parse(p.Name+"="+escapeCommas(r.source.expand(p.Value)), r.Values); err != nil {
			return refuse(item.Nearest("name"), "", "Helm cannot set the parameter %q to its value", p.Name) // its message may quote a secret
		}
		r.Sources = append(r.Sources, helm.ValueSource{Node: item.Nearest("value"), Path: pathOf(p.Name)})
	}
	return nil
}

func (r *release) addFileParameters(ctx context.Context) error {
	for i, p := range r.options.FileParameters {
		item := r.field("fileParameters").Item(i)
		ref, err := r.locate(ctx, p.Path, item.Nearest("path"))
		if err != nil {
			return err
		}
		if err := ref.require(r.env); err != nil {
			return err
		}
		text, err := files.Read(ref.repo.files, ref.path)
		if err != nil {
			return unavailable("", "its %s cannot be read: %v", ref.what, files.Cause(err))
		}
		r.env.Use(files.Real(ref.repo.files, ref.path))
		if err := strvals.ParseIntoFile(p.Name+"=file", r.Values, func([]rune) (any, error) { return string(text), nil }); err != nil {
			return refuse(item.Nearest("name"), "", "Helm cannot set the parameter %q", p.Name)
		}
		r.Sources = append(r.Sources, helm.ValueSource{Node: ref.field, Path: pathOf(p.Name)})
	}
	return nil
}

// escapeCommas keeps Helm from splitting a value, unless that is a list in braces.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return strings.ReplaceAll(strings.ReplaceAll(value, `\,`, ","), ",", `\,`)
}

var pathStep = lazyregexp.New(`(\\.|[^.\[\]\\])+`)

// pathOf splits a name such as a.b\.c[0] into its keys and indexes.
func pathOf(name string) []string {
	steps := pathStep().FindAllString(name, -1)
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(step, `\`, "")
	}
	return steps
}
