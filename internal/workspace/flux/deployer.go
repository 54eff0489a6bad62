package flux

import (
	"crypto/x509"
	"encoding/base64"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/kyaml/yaml"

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
	marked := func(key, value string) bool { return isMarked(object, key, value) }
	w := app.Write{
		ServerSide: true, NeedsNamespace: true, Unknown: d.unknown[object.Document().Number()],
		Force: d.Spec.Force || marked("force", "enabled"), NeverUpdated: marked("ssa", "IfNotPresent"),
		Program: "Flux", NamespaceHint: "set it here, in the kustomization, or with the Flux Kustomization's targetNamespace",
		ForcedBy: func(previous map[string]any) bool {
			return isMarked(&manifest.Object{Content: previous}, "force", "enabled")
		},
	}
	if strings.HasPrefix(object.APIVersion, "kustomize.config.k8s.io/") && strings.EqualFold(object.Kind, "Kustomization") {
		return app.Write{Skip: "kustomize's own configuration: Flux does not apply it"}
	}
	// Flux looks for encrypted Secrets before it looks for what to skip.
	w.Findings = d.checkDecryption(object)
	if (marked("reconcile", "disabled") || marked("ssa", "Ignore")) && (len(w.Findings) == 0 || object.Kind != "Secret") {
		return app.Write{Skip: "it is marked so that Flux does not apply it"}
	}
	unstructured.RemoveNestedField(object.Content, "metadata", "creationTimestamp")
	if object.GroupVersionKind().GroupKind() == manifest.CRDKind.GroupKind() {
		removeInvalidCABundle(object.Content)
	} else {
		delete(object.Content, "status")
	}
	if object.APIVersion == "v1" && object.Kind == "Secret" {
		moveStringData(object.Content)
	}
	for key, value := range map[string]string{group + "/name": d.object.Name, group + "/namespace": d.object.Namespace} {
		// A name that is no label value is reported once, where it is written.
		if common := d.Spec.CommonMetadata; len(content.IsLabelValue(value)) == 0 && (common == nil || common.Labels[key] == "") {
			app.SetMetadata(object, "labels", key, value)
		}
	}
	return w
}

func isMarked(object *manifest.Object, key, value string) bool {
	return strings.EqualFold(app.Annotation(object, group+"/"+key), value) || strings.EqualFold(app.Label(object, group+"/"+key), value)
}

// moveStringData makes Flux own each key of a Secret's data, so that an update can remove one.
// What is malformed is left as it is, for the server to refuse.
func moveStringData(secret map[string]any) {
	plain, _, err := unstructured.NestedStringMap(secret, "stringData")
	data, isMap := secret["data"].(map[string]any)
	if err != nil || len(plain) == 0 || !isMap && secret["data"] != nil {
		return
	}
	if data == nil {
		data = map[string]any{}
	}
	for key, value := range plain {
		data[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	secret["data"] = data
	delete(secret, "stringData")
}

// checkDecryption objects to what would reach the cluster encrypted. A custom
// resource may be meant to, for an operator that decrypts it.
func (d *deployer) checkDecryption(object *manifest.Object) []report.Finding {
	isBuiltIn := !strings.Contains(object.GroupVersionKind().Group, ".")
	if !object.IsEncrypted() || !isBuiltIn || d.Spec.Decryption != nil || strings.EqualFold(app.Annotation(object, group+"/decrypt"), "disabled") {
		return nil
	}
	at := object.Node().Nearest("sops").WithRelated(d.spec().Position(), "this Kustomization applies it")
	finding := app.BuildError(at, "it is encrypted with SOPS, and its Flux Kustomization has no spec.decryption", "add decryption: {provider: sops}")
	if object.Kind != "Secret" {
		finding.Severity = report.Warning
	}
	return []report.Finding{finding}
}

// removeInvalidCABundle drops the stand-in that many CRDs have until a controller injects the real bundle.
func removeInvalidCABundle(crd map[string]any) {
	path := []string{"spec", "conversion", "webhook", "clientConfig", "caBundle"}
	encoded, _, _ := unstructured.NestedString(crd, path...)
	bundle, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(bundle) > 0 && !x509.NewCertPool().AppendCertsFromPEM(bundle) {
		unstructured.RemoveNestedField(crd, path...)
	}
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
		object, err := parseResource(text)
		if err != nil {
			continue // it is reported when it is judged
		}
		// Kustomize's SetLabels would turn the other values into strings, and hide that error.
		for field, entries := range map[string]map[string]string{"labels": c.Labels, "annotations": c.Annotations} {
			for key, value := range entries {
				// Metadata that is malformed is left as it is, for the server to refuse.
				if current, _ := object.Pipe(yaml.Lookup("metadata", field)); current.IsTaggedNull() {
					_ = object.PipeE(yaml.Lookup("metadata"), yaml.Clear(field))
				}
				_ = object.PipeE(yaml.LookupCreate(yaml.MappingNode, "metadata", field), yaml.Clear(key))
				_ = object.PipeE(yaml.LookupCreate(yaml.MappingNode, "metadata", field), yaml.SetField(key, yaml.NewStringRNode(value)))
			}
		}
		if documents[i], err = object.AsYAML(); err != nil {
			return err
		}
	}
	return nil
}
