// Package check gives the Kubernetes API server's verdict on manifests, with no
// cluster. It uses the network only where Options ask for that.
//
// The verdict is what a fresh server answers to a dry-run create with strict
// field validation, and the server's own code reaches it. What is wrong with a
// manifest is data, a [Finding]; an error means that the check could not be made.
package check

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/report/waiver"
)

// Options tune a check. The zero value judges each object as a create on the
// newest Kubernetes.
type Options struct {
	// CRDs are files and folders of CustomResourceDefinitions. They define kinds,
	// and are not judged. CRDs in the input define kinds too, and outrank these.
	CRDs []string
	// SchemaLocations are kubeconform's path or URL templates for JSON Schemas,
	// tried in order for kinds that have no CRD. A URL is fetched once and cached.
	SchemaLocations []string
	// Previous is a file or folder with the manifests that were applied last. An
	// object that is also there is judged as an update of it. "git:REF" is the
	// input's paths at a revision, read with the user's git.
	Previous string
	// Changed, with Previous, judges only the apps and files that differ, or whose CRDs,
	// Namespaces, policies or references do. A review counts the others.
	Changed bool
	// NoBuild judges files as they are. Otherwise each app, such as a kustomization, is
	// rendered, and its output is judged. Kustomize itself warns of deprecated fields on os.Stderr.
	NoBuild bool
	// Values are files of values for the charts that are named in the paths. They take the place of those charts' own sets.
	Values []string
	// Variables are values for the postBuild variables of Flux Kustomizations.
	Variables map[string]string
	// LenientVariables replaces a Flux variable that has no value by nothing, as
	// kustomize-controller does without StrictPostBuildSubstitutions. Otherwise that is an error.
	LenientVariables bool
	// Repositories are URLs that mean the repository that holds the input. The default is its git remotes.
	Repositories []string
	// Fetch downloads remote charts, bases and sources into the user's cache folder, with the
	// user's helm, docker and git credentials. Without it nothing remote is used, cached or not.
	Fetch bool
	// ServerSide judges each object as a server-side apply.
	ServerSide bool
	// Policies makes the input's mutating and validating admission policies, Pod Security
	// labels, LimitRanges, PriorityClasses and RuntimeClasses apply.
	Policies bool
	// KubernetesVersion is a release from "1.34" to "1.37", the default. Upstream's
	// feature gates are global, so all checks and servers in one process must agree
	// on it and on FeatureGates.
	KubernetesVersion string
	// FeatureGates turns upstream's features on or off, as on the cluster.
	FeatureGates map[string]bool
	// RuntimeConfig turns APIs on or off: {"resource.k8s.io/v1beta2": "true"}.
	RuntimeConfig map[string]string
	// Namespace is where objects without one go. The default is "default".
	Namespace string
	// Skip lists kinds to leave out, as Kind, Kind.group or apiVersion/Kind.
	Skip []string
	// Exclude lists globs of files and folders to leave out.
	Exclude []string
	// IgnoreFields lists, as KIND:PATH, fields whose errors do not count, such as
	// those that a webhook fills in. In PATH, [*] stands for any index.
	IgnoreFields []string
	// Rules sets the levels of warnings, by rule: Off, Info, Warning or Error.
	Rules map[string]Severity
	// Waivers take out findings that the project has accepted, errors too.
	Waivers []Waiver
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Progress, if set, is told how many of the input's bytes have been judged.
	Progress func(done, total int64)
	// FetchProgress, if set, is told how far the downloads are. The total grows as more are found.
	FetchProgress func(done, total int64)
}

// Report is the result of a check.
type Report struct {
	// Objects follows the input: paths in the order given, a folder's files in
	// lexical order, and objects in file order.
	Objects []Object `json:"objects"`
	Outcome
}

// These have the fields of the JSON report, which docs/report.md describes.
type (
	// Object is the verdict on one object, with its place and its findings.
	Object = report.Object
	// Finding is one error or warning, with its field and position.
	Finding = report.Finding
	// Outcome is the Summary of a check, its Reviews and its Apps.
	Outcome = report.Outcome
	// Summary counts objects by Status.
	Summary = report.Summary
	// Review names something that was not checked, or only in part.
	Review = report.Review
	// App is one unit that is applied together, and how far it was rendered.
	App = report.App
	// AppStatus is Rendered, Partial, Unrendered or Failed.
	AppStatus = report.AppStatus
	// Related lists the other Locations that have a part in a Finding.
	Related = report.Related
	// Location is a place in a file, with a message.
	Location = report.Location
	// Waiver has the keys of one in crdkit.yaml, which docs/rules.md describes.
	Waiver = waiver.Waiver
	// Status is Valid, Invalid, Unchecked or Skipped.
	Status = report.Status
	// Severity is Error, Warning or, if Options.Rules say so, Info.
	Severity = report.Severity
)

const (
	// Valid means that the server would accept the object.
	Valid = report.Valid
	// Invalid means that it would not, or that the object cannot be sent.
	Invalid = report.Invalid
	// Unchecked means that no definition of the object's kind is known, or that
	// it is a kustomization or a file that could not be read in full.
	Unchecked = report.Unchecked
	// Skipped means that it is not sent to a server, or was left out on request.
	Skipped = report.Skipped

	// Rendered means that all of an app was turned into objects.
	Rendered = report.Rendered
	// Partial means that a part is not available or failed, and the rest was rendered.
	Partial = report.Partial
	// Unrendered means that the app needs something that is not available.
	Unrendered = report.Unrendered
	// Failed means that its deployer could not render it either.
	Failed = report.Failed

	// Error marks a finding that makes its object invalid.
	Error = report.Error
	// Warning marks one that leaves the status alone.
	Warning = report.Warning
	// Info marks one that is not counted as a warning.
	Info = report.Info
	// Off is the level of a rule whose warnings are left out.
	Off = report.Off
)

// ErrNoObjects is returned if nothing was judged. Empty input is usually a failed render.
var ErrNoObjects = errors.New("no objects")

// ErrOnlyDeletions is an ErrNoObjects that comes with a whole report, which says what Options.Previous had and the input would delete.
var ErrOnlyDeletions = fmt.Errorf("%w in the input: all that the previous manifests had is gone", ErrNoObjects)

// Run judges the manifests in paths: files, folders, and "-" for Options.Stdin.
func Run(ctx context.Context, paths []string, options Options) (*Report, error) {
	return (&run{options: options}).report(ctx, paths)
}

// Stream is Run for large inputs: it keeps no verdicts, and calls each with one
// after the other, in order. An error from each ends the check.
func Stream(ctx context.Context, paths []string, options Options, each func(Object) error) (Outcome, error) {
	return (&run{options: options}).stream(ctx, paths, each)
}
