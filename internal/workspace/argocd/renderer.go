// Package argocd renders Argo CD's Applications and ApplicationSets. Argo CD's modules cannot
// be imported, so this follows its repo-server, its ApplicationSet controller and its sync step by step.
package argocd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kubejson "sigs.k8s.io/json"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// The kinds of the apps that this package makes, and of the objects that declare them.
const (
	Kind    = "Application"
	SetKind = "ApplicationSet"
)

const group = "argoproj.io"

// Renderer makes an app of each Application and ApplicationSet.
type Renderer struct{}

// Kinds implements app.Renderer.
func (Renderer) Kinds() []schema.GroupKind {
	return []schema.GroupKind{{Group: group, Kind: Kind}, {Group: group, Kind: SetKind}}
}

// FromFiles implements app.Renderer.
func (Renderer) FromFiles(*app.Env, []*manifest.File) []*app.App { return nil }

// FromObject implements app.Renderer.
func (Renderer) FromObject(env *app.Env, object *manifest.Object) []*app.App {
	anchor := env.Anchor(object)
	root := env.Root(anchor)
	// A pipe has no repository. A hook names the files that changed, and beneath a kustomization these may be patches.
	if object.File.Named() && (object.File.Real == "" || beneathKustomization(env, root, anchor)) {
		return nil
	}
	planned := &app.App{App: report.App{Kind: object.Kind, Name: object.NamespacedName()}, Declaration: object}
	var malformed error
	if object.Kind == SetKind {
		set := &applicationSet{object: object}
		malformed, planned.Render = object.Decode(set), rendering(set.render)
	} else {
		a := &application{object: object}
		malformed, planned.Render = a.decode(), rendering(a.render)
		for _, s := range a.sources {
			planned.Source += fmt.Sprintf("%q %q %q ", s.RepoURL, path.Clean(s.Path), s.Chart)
		}
		planned.Cluster, planned.Folder = a.Spec.Destination.cluster(), a.likelyFolder(env, root, anchor)
	}
	switch {
	case malformed != nil:
		planned.Render = func(context.Context, *app.Env) (app.Result, error) {
			return app.Unavailable("it is malformed: " + malformed.Error()), nil
		}
	case planned.Folder != "" && env.Excluded(planned.Folder):
		return nil
	}
	// A root that applies itself is an Argo CD of its own. All other loose declarations are assumed to share one.
	if planned.Cluster == "" && !object.File.IsRendered() && (planned.Folder == "" || !files.Within(planned.Folder, anchor)) {
		planned.Cluster = "argocd in-cluster"
	}
	return []*app.App{planned}
}

func beneathKustomization(env *app.Env, root, file string) bool {
	for folder := filepath.Dir(file); ; folder = filepath.Dir(folder) {
		if found := kustomizationIn(env.Files, folder) != ""; found || folder == root || folder == filepath.Dir(folder) {
			return found
		}
	}
}

type destination struct {
	Server    string `json:"server"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// cluster is empty for the one that Argo CD runs in.
func (d destination) cluster() string {
	name := cmp.Or(d.Name, strings.TrimRight(d.Server, "/"))
	if slices.Contains([]string{"", "in-cluster", "https://kubernetes.default.svc"}, name) {
		return ""
	}
	return "argocd " + name
}

// stop is an error that ends a step with a Result: Argo CD would refuse, or a part is not available.
type stop struct{ app.Result }

func (s stop) Error() string {
	_, reason := s.Outcome()
	return reason
}

func refuse(at manifest.Node, hint, format string, args ...any) error {
	return stop{app.Failure(at, fmt.Sprintf(format, args...), hint)}
}

func unavailable(hint, format string, args ...any) error {
	return stop{app.Result{Missing: []string{fmt.Sprintf(format, args...)}, Hint: hint}}
}

func pastLimit(at manifest.Node, format string, args ...any) error {
	return stop{app.PastLimit(at, fmt.Sprintf(format, args...), "")}
}

// resultOf turns a stop into its Result.
func resultOf(result app.Result, err error) (app.Result, error) {
	if stopped, ok := errors.AsType[stop](err); ok {
		return stopped.Result, nil
	}
	return result, err
}

func rendering(render func(context.Context, *app.Env) (app.Result, error)) func(context.Context, *app.Env) (app.Result, error) {
	return func(ctx context.Context, env *app.Env) (app.Result, error) { return resultOf(render(ctx, env)) }
}

// addProblems adds a part's findings, and what it lacks, to a result.
func addProblems(to *app.Result, part app.Result) {
	for _, finding := range part.Findings {
		if !slices.ContainsFunc(to.Findings, func(f report.Finding) bool {
			return f.File == finding.File && f.Line == finding.Line && f.Message == finding.Message
		}) {
			to.Findings = append(to.Findings, finding)
		}
	}
	for _, missing := range part.Missing {
		if !slices.Contains(to.Missing, missing) {
			to.Missing = append(to.Missing, missing)
		}
	}
	to.Patches = append(to.Patches, part.Patches...)
	to.Hint, to.Notes = cmp.Or(to.Hint, part.Hint), append(to.Notes, part.Notes...)
}

func warning(at manifest.Node, message, hint string) report.Finding {
	finding := app.BuildError(at, message, hint)
	finding.Severity = report.Warning
	return finding
}

// convert fills a struct from schemaless data.
func convert(from, into any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return kubejson.UnmarshalCaseSensitivePreserveInts(encoded, into)
}
