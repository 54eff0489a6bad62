package app

import (
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Deployer is the program that sends an app's objects to the server.
type Deployer interface {
	// Prepare changes an object's Content as the deployer would, and says how it is sent.
	Prepare(*manifest.Object) Write
}

// Write is how one object is sent.
type Write struct {
	// Skip, when not empty, says why it is not sent at all.
	Skip string
	// Findings are the deployer's own objections.
	Findings []report.Finding
	// ServerSide is set for server-side apply, and LastApplied for kubectl's client-side apply.
	ServerSide, LastApplied bool
	// NeedsNamespace is set if the deployer has no default namespace.
	NeedsNamespace bool
	// Program then names the deployer, and NamespaceHint says where to set one.
	Program, NamespaceHint string
	// NeverUpdated is set if an earlier object is deleted first, or left as it is.
	NeverUpdated bool
	// Force is set if the object is deleted and created again when an update is refused.
	Force bool
	// ForcedBy, which may be nil, reports whether the previous object asks for that.
	ForcedBy func(previous map[string]any) bool
	// AllowsRepeatedKeys is set if the deployer silently keeps the last of two keys.
	AllowsRepeatedKeys bool
	// Labels and Annotations are set as the object is sent. They are no part of what is rendered.
	Labels, Annotations map[string]string
	// AllowsUnknownFields is set if the deployer lets the server drop them.
	AllowsUnknownFields bool
	// Unknown lists the fields that hold a variable whose value is not known.
	Unknown []Unknown
}

// AddMetadata sets the Labels and Annotations.
func (w Write) AddMetadata(object *manifest.Object) {
	for field, entries := range map[string]map[string]string{"labels": w.Labels, "annotations": w.Annotations} {
		for key, value := range entries {
			SetMetadata(object, field, key, value)
		}
	}
}

// Unknown is a field that holds a variable, left as it was written.
type Unknown struct {
	Field, Variable string
	// Reported is set if the app already has an error for the variable.
	Reported bool
}

// Prepare asks the deployer of an app, which is nil for loose files.
func (a *App) Prepare(object *manifest.Object) Write {
	if a != nil && a.Deployer != nil {
		return a.Deployer.Prepare(object)
	}
	// Who applies a plain file is not known. An annotation for Helm or Argo CD shows that it is not kubectl.
	if IsHelmHook(object) || ArgoCDRecreates(object) {
		return Write{NeverUpdated: true}
	}
	return Write{LastApplied: object.Template == "" && Annotation(object, ArgoCDSyncOptions) == ""}
}

// ArgoCDSyncOptions is the annotation that holds an object's own sync options.
const ArgoCDSyncOptions = "argocd.argoproj.io/sync-options"

// IsHelmHook reports whether an object is a hook, which Helm only ever creates.
func IsHelmHook(object *manifest.Object) bool { return Annotation(object, "helm.sh/hook") != "" }

// ArgoCDRecreates reports whether Argo CD deletes an object before it syncs it.
func ArgoCDRecreates(object *manifest.Object) bool {
	options := SplitList(Annotation(object, ArgoCDSyncOptions))
	return Annotation(object, "argocd.argoproj.io/hook") != "" || slices.Contains(options, "Force=true") && slices.Contains(options, "Replace=true")
}

// SplitList splits an annotation's value at its commas.
func SplitList(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
}

// Annotation returns the value of one of an object's annotations.
func Annotation(object *manifest.Object, key string) string {
	return metadataValue(object, "annotations", key)
}

// Label returns the value of one of an object's labels.
func Label(object *manifest.Object, key string) string { return metadataValue(object, "labels", key) }

func metadataValue(object *manifest.Object, field, key string) string {
	metadata, _ := object.Content["metadata"].(map[string]any)
	entries, _ := metadata[field].(map[string]any)
	value, _ := entries[key].(string)
	return value
}

// SetMetadata sets one of an object's labels or annotations. Metadata that is
// malformed is left as it is, for the server to refuse.
func SetMetadata(object *manifest.Object, field, key, value string) {
	metadata, _ := object.Content["metadata"].(map[string]any)
	if metadata != nil && metadata[field] == nil {
		metadata[field] = map[string]any{}
	}
	if entries, ok := metadata[field].(map[string]any); ok {
		entries[key] = value
	}
}
