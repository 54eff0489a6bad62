package flux

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// deployer follows the apply step of kustomize-controller, and of github.com/fluxcd/pkg/ssa beneath it.
type deployer struct {
	*kustomization
	unknown map[int][]app.Unknown
}

// Prepare implements app.Deployer.
func (d *deployer) Prepare(object *manifest.Object) app.Write {
	marked := func(key, value string) bool {
		return strings.EqualFold(app.Annotation(object, group+"/"+key), value) || strings.EqualFold(app.Label(object, group+"/"+key), value)
	}
	w := app.Write{
		ServerSide: true, NeedsNamespace: true, Unknown: d.unknown[object.Document().Number()],
		Force: d.Spec.Force || marked("force", "enabled"), NeverUpdated: marked("ssa", "IfNotPresent"),
	}
	switch {
	case strings.HasPrefix(object.APIVersion, "kustomize.config.k8s.io/"):
		return app.Write{Skip: "kustomize's own configuration: Flux does not apply it"}
	case object.IsEncrypted() && object.APIVersion == "v1" && object.Kind == "Secret" && d.Spec.Decryption == nil && !marked("decrypt", "disabled"):
		at := object.Node().Nearest("sops").WithRelated(d.spec().Position(), "this Kustomization applies it")
		w.Findings = []report.Finding{app.BuildError(at, "it is encrypted with SOPS, and its Flux Kustomization has no spec.decryption", "add decryption: {provider: sops}")}
	case marked("reconcile", "disabled") || marked("ssa", "Ignore"):
		return app.Write{Skip: "it is marked so that Flux does not apply it"}
	}
	if object.Kind != manifest.CRDKind.Kind {
		delete(object.Content, "status")
	}
	for key, value := range map[string]string{"name": d.object.Name, "namespace": d.object.Namespace} {
		if len(content.IsLabelValue(value)) == 0 { // else it is reported once, where it is written
			app.SetMetadata(object, "labels", group+"/"+key, value)
		}
	}
	return w
}

// CommonMetadata is labels and annotations for each object of an app.
type CommonMetadata struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

// Apply writes them into the documents, so that a finding can lead back to them. A nil CommonMetadata has none.
func (c *CommonMetadata) Apply(documents [][]byte) error {
	if c == nil {
		return nil
	}
	for i, text := range documents {
		object, err := resources.FromBytes(text)
		if err != nil {
			continue // it is reported when it is judged
		}
		labels, annotations := object.GetLabels(), object.GetAnnotations()
		maps.Copy(labels, c.Labels)
		maps.Copy(annotations, c.Annotations)
		if object.SetLabels(labels) != nil || object.SetAnnotations(annotations) != nil {
			continue
		}
		if documents[i], err = object.AsYAML(); err != nil {
			return err
		}
	}
	return nil
}
