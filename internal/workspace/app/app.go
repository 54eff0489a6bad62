// Package app is the contract between the workspace and the renderer of each deployer.
package app

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Renderer finds the apps of one deployer. It only plans them: App.Render does the work.
type Renderer interface {
	// FromFiles returns the apps that files stand for, such as kustomizations.
	FromFiles(env *Env, files []*manifest.File) []*App
	// Kinds lists the kinds of the objects that declare apps.
	Kinds() []schema.GroupKind
	// FromObject returns the apps that an object of one of those kinds declares.
	FromObject(env *Env, object *manifest.Object) []*App
}

// App is one unit that is applied together.
type App struct {
	// A renderer sets Kind and Name. The workspace makes the name unique, and sets the rest.
	report.App
	// Declaration is the object that declares the app. It is nil if a file does.
	// It may be a stub if the app has no objects.
	Declaration *manifest.Object
	// Anchor is the real path of the file that declares the app. The workspace sets it for a Declaration.
	Anchor string
	// Variant tells apart the apps of one file or object, such as a chart's sets of values.
	Variant string
	// Folder is the real path of the folder that the app is likely to read, if that is known.
	Folder string
	// Source, if set, is the same for apps that are made from the same files. It shows a chain that goes in circles.
	Source string
	// Fallback marks an app that counts only if no other app reads its Anchor, and that replaces no other.
	Fallback bool
	// Cluster names the apps that land together. The default is the Parent's.
	Cluster string
	// Inputs, if set, lists the real paths of files and folders that hold all that Render would read,
	// and marks as used what it would. It returns nil if only rendering can tell.
	Inputs func(context.Context, *Env) []string
	// Render makes the objects. What is wrong with the input is a finding in the Result.
	// It may be called again, once more of the cluster is known.
	Render func(context.Context, *Env) (Result, error)

	// The workspace sets these.
	Result
	// Parent rendered the Declaration. It is nil for a top-level app.
	Parent *App
	// Postponed is set if the app was not rendered, since a change does not concern it. It then has no objects.
	Postponed bool
	// Output holds the objects.
	Output *manifest.File
	// Charts are the Helm charts that the app read, even if they did not render.
	Charts []Chart
	// Digest changes whenever anything that the app read does.
	Digest [sha256.Size]byte
}

// Result is what an app renders to.
type Result struct {
	// Documents are YAML, one object or list each.
	Documents [][]byte
	Origin    manifest.Origin
	// Path is the real path of the file that names the output. The default is the app's Anchor.
	Path string
	// Deployer is nil for kubectl apply.
	Deployer Deployer
	// Namespace is where objects without one go, if the app decides that.
	Namespace string
	// Findings are about the app itself. Each has a File.
	Findings []report.Finding
	// Patches are the entries that may match nothing. The workspace compares those of all apps.
	Patches []Patch
	// Missing names the parts that are not available, and Hint says how to get them.
	Missing []string
	Hint    string
	// NeedsFetch is set if a missing part is remote, and would have been fetched if that were allowed.
	NeedsFetch bool
	// Notes name checks that were left out, although the app is rendered.
	Notes []string
	// Unchecked makes missing parts count as an unchecked object.
	Unchecked bool
	// Uncertain reports whether a missing part might have changed a document. It may be nil.
	Uncertain func(document int) bool
	// Secrets are values that went into the app's Secrets in another form. It may be nil.
	Secrets *report.Secrets
}

// Split returns the Documents as those of one file, whose positions come from the Origin.
func (r Result) Split() []manifest.Document {
	documents, _ := manifest.Rendered("", "", r.Documents, r.Origin).Documents() // they are in memory
	return documents[1:]                                                         // without the head
}

// Unavailable is the Result of an app that cannot be rendered here.
func Unavailable(why string) Result { return Result{Missing: []string{why}} }

// Failure is the Result of an app that its deployer would refuse.
func Failure(at manifest.Node, message, hint string) Result {
	return Result{Findings: []report.Finding{BuildError(at, message, hint)}}
}

// PastLimit is the Result of an app that is stopped at one of crdkit's limits.
func PastLimit(at manifest.Node, message, hint string) Result {
	result := Failure(at, message, hint)
	result.Findings[0].Rule = manifest.RuleLimit
	return result
}

// RuleBuild is the rule of the errors that keep an app from being rendered.
const RuleBuild = "build"

// BuildError returns an error of RuleBuild.
func BuildError(at manifest.Node, message, hint string) report.Finding {
	return report.Finding{Severity: report.Error, Rule: RuleBuild, Message: message, Hint: hint}.At(at.Position())
}

// FirstError returns the first of the findings that is an error.
func (r Result) FirstError() (report.Finding, bool) {
	if i := slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Severity == report.Error }); i >= 0 {
		return r.Findings[i], true
	}
	return report.Finding{}, false
}

// Outcome says how much was rendered, and why not all.
func (r Result) Outcome() (status report.AppStatus, reason string) {
	first, failed := r.FirstError()
	reason = strings.Trim(first.Message+"; "+report.FirstFew(r.Missing, 3), "; ")
	switch {
	case !failed && len(r.Missing) == 0:
		return report.Rendered, ""
	case len(r.Documents) > 0:
		return report.Partial, reason
	case failed:
		return report.Failed, reason
	}
	return report.Unrendered, reason
}
