package argocd

import (
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/kustomize"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// source is one of an Application's sources.
type source struct {
	sourceSpec
	application *application
	index       int
	content     map[string]any
	// overrides are the .argocd-source files that were merged into it.
	overrides []manifest.Node
}

type sourceSpec struct {
	RepoURL        string            `json:"repoURL"`
	Path           string            `json:"path"`
	TargetRevision string            `json:"targetRevision"`
	TagPrefix      string            `json:"tagPrefix"`
	Chart          string            `json:"chart"`
	Ref            string            `json:"ref"`
	Helm           *helmOptions      `json:"helm"`
	Kustomize      *kustomizeOptions `json:"kustomize"`
	Directory      *directoryOptions `json:"directory"`
	Plugin         *struct {
		Name string `json:"name"`
	} `json:"plugin"`
}

func (s *source) decode(content map[string]any) error {
	s.content, s.sourceSpec = content, sourceSpec{}
	return convert(content, &s.sourceSpec)
}

// withoutEmptyTools follows the controller, for which "helm: {}" or "directory: {recurse: false}" chooses no tool.
func withoutEmptyTools(content map[string]any) map[string]any {
	content = maps.Clone(content)
	maps.DeleteFunc(content, func(key string, value any) bool { return key != "plugin" && isEmpty(value) })
	return content
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case nil:
		return true
	case []any:
		return len(value) == 0
	case map[string]any:
		return !slices.ContainsFunc(slices.Collect(maps.Values(value)), func(child any) bool { return !isEmpty(child) })
	}
	return reflect.ValueOf(value).IsZero()
}

// layers returns the nodes where the source is written. Later ones override earlier ones.
func (s *source) layers() []manifest.Node {
	spec := s.application.spec()
	own := spec.Nearest("source")
	if s.application.hasSeveralSources() {
		own = spec.Get("sources").Item(s.index)
	} else if s.application.Spec.Hydrator.DrySource != nil {
		own = spec.Nearest("sourceHydrator", "drySource")
	}
	return append([]manifest.Node{own}, s.overrides...)
}

// field returns where one of the source's fields is written.
func (s *source) field(keys ...string) manifest.Node {
	layers := s.layers()
	for _, layer := range slices.Backward(layers) {
		if node := layer.Get(keys...); node.Exists() {
			return node
		}
	}
	return layers[0].Nearest(keys...)
}

type tool string

const (
	helmTool      tool = "helm"
	kustomizeTool tool = "kustomize"
	directoryTool tool = "directory"
	pluginTool    tool = "plugin"
)

// tools returns those that the source names or, with none, the one that its folder calls for.
func (s *source) tools(in files.Source, folder string) []tool {
	named := slices.DeleteFunc([]tool{kustomizeTool, helmTool, directoryTool, pluginTool}, func(t tool) bool { return s.content[string(t)] == nil })
	switch {
	case len(named) > 0:
		return named
	case kustomizationIn(in, folder) != "":
		return []tool{kustomizeTool}
	case s.Chart != "" || files.Exists(in, filepath.Join(folder, manifest.ChartFile)):
		return []tool{helmTool}
	}
	return []tool{directoryTool}
}

func kustomizationIn(in files.Source, folder string) string {
	for _, name := range kustomize.FileNames {
		if path := filepath.Join(folder, name); files.Exists(in, path) {
			return path
		}
	}
	return ""
}

// mayApply guesses whether a file beneath the source's folder is among its manifests.
func (s *source) mayApply(in files.Source, folder, file string) bool {
	switch s.tools(in, folder)[0] {
	case kustomizeTool:
		text, _ := files.Read(in, kustomizationIn(in, folder)) // the build reports it
		first, _, _ := strings.Cut(slashPath(folder, file), "/")
		return strings.Contains(string(text), first)
	case directoryTool:
		return s.Directory.selector()(slashPath(folder, file))
	}
	return false
}

// render takes the steps of the repo-server's GenerateManifests.
func (s source) render(ctx context.Context, env *app.Env) (app.Result, error) {
	if s.Chart != "" && s.Plugin == nil {
		return s.renderRemoteChart(ctx, env)
	}
	if s.Plugin != nil {
		return app.Result{}, s.needsPlugin()
	}
	repo, err := s.open(ctx, env)
	if err != nil {
		return app.Result{}, err
	}
	if filepath.IsAbs(s.Path) || strings.HasPrefix(s.Path, "/") {
		return app.Result{}, refuse(s.field("path"), "leave out the first /", "Argo CD does not allow an absolute path")
	}
	folder := filepath.Join(repo.top, s.Path)
	if err := repo.require(env, folder, "path "+s.Path, s.field("path")); err != nil {
		return app.Result{}, err
	}
	if folder = files.Real(repo.files, folder); !files.IsFolder(repo.files, folder) {
		return app.Result{}, refuse(s.field("path"), "", "path %s is not a folder", s.Path)
	}
	result, err := resultOf(s.generate(ctx, env, repo, folder))
	if repo.pinned != "" {
		for i := range result.Findings {
			result.Findings[i].Severity = report.Warning
		}
		addProblems(&result, repo.pinnedResult())
	}
	return result, err
}

func (s *source) needsPlugin() error {
	return unavailable("", "%s", strings.TrimSpace("it uses the plugin "+s.Plugin.Name))
}

func (s *source) generate(ctx context.Context, env *app.Env, repo *repository, folder string) (app.Result, error) {
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + s.application.object.Name + ".yaml"} {
		if err := s.override(env, repo, filepath.Join(folder, name)); err != nil {
			return app.Result{}, err
		}
	}
	tools := s.tools(repo.files, folder)
	switch {
	case len(tools) > 1:
		return app.Result{}, s.severalTools(tools)
	case tools[0] == pluginTool:
		return app.Result{}, s.needsPlugin()
	case tools[0] == kustomizeTool:
		return s.build(ctx, env, repo, folder)
	case tools[0] == helmTool:
		return s.renderLocalChart(ctx, env, repo, folder)
	}
	return s.readDirectory(ctx, env, repo, folder)
}

func (s *source) severalTools(tools []tool) error {
	return refuse(s.field(string(tools[1])), "keep one of the two", "Argo CD does not allow both %s and %s in a source", tools[0], tools[1])
}

// override merges a file into the source, if there is one. It cannot change where the source is.
func (s *source) override(env *app.Env, repo *repository, file string) error {
	text, err := files.Read(repo.files, file)
	if err != nil {
		return nil
	}
	env.NoteText(text)
	if err := checkYAML(env.Display(file), text); err != nil {
		return err
	}
	patch, err := yaml.YAMLToJSON(manifest.DecodeText(text))
	if string(patch) == "null" {
		return nil
	}
	var merged map[string]any
	if err == nil {
		merged, err = mergePatch(s.content, patch)
	}
	was := s.sourceSpec
	if err == nil {
		err = s.decode(merged)
	}
	if err != nil {
		return refuse(startOf(env.Display(file)), "", "Argo CD cannot merge this file into the source: %v", err)
	}
	s.RepoURL, s.Path, s.TargetRevision, s.Chart = was.RepoURL, was.Path, was.TargetRevision, was.Chart
	nodes := env.Nodes(file)
	s.overrides = append(s.overrides, nodes[:min(1, len(nodes))]...)
	return nil
}

func mergePatch(content map[string]any, patch []byte) (merged map[string]any, err error) {
	text, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	if text, err = jsonpatch.MergePatch(text, patch); err != nil {
		return nil, err
	}
	return merged, convert(json.RawMessage(text), &merged)
}

func startOf(name string) manifest.Node { return manifest.NodeAt(report.Position{File: name, Line: 1}) }

// checkYAML refuses a file that does not parse or is past a limit. Its lines may hold secrets, so none is shown.
func checkYAML(name string, text []byte) error {
	finding := manifest.CheckLimits(text)
	if finding == nil && yaml.Unmarshal(manifest.DecodeText(text), new(any)) != nil {
		finding = manifest.CheckText(text, false)
	}
	if finding == nil {
		return nil
	}
	finding.File, finding.Excerpt = name, ""
	return stop{app.Result{Findings: []report.Finding{*finding}}}
}

// slashPath is the path from a folder to a file beneath it.
func slashPath(folder, file string) string {
	relative, _ := filepath.Rel(folder, file) // both are absolute
	return filepath.ToSlash(relative)
}
