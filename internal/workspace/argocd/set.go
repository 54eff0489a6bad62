package argocd

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/text/yamltext"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// An ApplicationSet past one of these limits gets a finding of the rule limit.
const (
	// MaxGenerated bounds the sets of parameters that all of its generators give, nested ones included.
	MaxGenerated = 20_000
	// MaxGeneratedBytes bounds the text of its Applications.
	MaxGeneratedBytes = 64 << 20
)

// applicationSet holds the fields of an ApplicationSet that shape its Applications.
type applicationSet struct {
	object *manifest.Object
	Spec   struct {
		GoTemplate        bool             `json:"goTemplate"`
		GoTemplateOptions []string         `json:"goTemplateOptions"`
		Generators        []map[string]any `json:"generators"`
		Template          map[string]any   `json:"template"`
		TemplatePatch     string           `json:"templatePatch"`
	} `json:"spec"`
}

// generation is one run of the controller for a set.
type generation struct {
	*applicationSet
	env       *app.Env
	spec      manifest.Node
	templates *templates
	// count and size are compared with the limits.
	count, size int
	result      app.Result
	origin      setOrigin
	names       map[string]bool
}

// render follows the controller's GenerateApplications.
func (s *applicationSet) render(ctx context.Context, env *app.Env) (app.Result, error) {
	g := &generation{applicationSet: s, env: env, spec: s.object.Node().Nearest("spec"), names: map[string]bool{}}
	if len(s.Spec.Generators) == 0 || s.Spec.Template == nil {
		return app.Result{}, unavailable("", "it has no generator or no template")
	}
	var err error
	if g.templates, err = newTemplates(ctx, s.Spec.GoTemplate, s.Spec.GoTemplateOptions, g.spec.Get("goTemplateOptions")); err != nil {
		return app.Result{}, err
	}
	defer g.templates.close()
	for i, content := range s.Spec.Generators {
		stopped, err := resultOf(app.Result{}, g.addApplications(ctx, generator{content, g.spec.Get("generators").Item(i)}))
		if err != nil {
			return app.Result{}, err
		}
		if finding, failed := stopped.FirstError(); failed && finding.Rule == manifest.RuleLimit {
			return stopped, nil
		}
		addProblems(&g.result, stopped)
	}
	g.result.Origin, g.result.Deployer = g.origin, setDeployer{syncPolicyOf(g.object)}
	return g.result, ctx.Err()
}

func (g *generation) addApplications(ctx context.Context, from generator) error {
	for _, kind := range from.kinds() {
		sets, err := g.generate(ctx, from, kind, nil)
		if err != nil {
			return err
		}
		if len(sets) == 0 && kind == "git" && from.content["selector"] == nil {
			g.result.Findings = append(g.result.Findings, warning(from.node.Nearest(kind), "this generator matches nothing, so it makes no Application", ""))
		}
		own, _, _ := unstructured.NestedMap(from.content, kind, "template") // a malformed one is reported when the set is judged
		template := withDefaults(own, g.Spec.Template)
		layers := []manifest.Node{from.node.Get(kind, "template"), g.spec.Nearest("template")}
		for _, set := range sets {
			if err := g.addApplication(template, generated{layers: layers, parameters: set}); err != nil {
				return err
			}
		}
	}
	return nil
}

// withDefaults fills what a generator's template leaves empty from the set's.
func withDefaults(own, defaults map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, defaults)
	for key, value := range own {
		inner, isMap := value.(map[string]any)
		if base, ok := merged[key].(map[string]any); ok && isMap && key != "valuesObject" {
			merged[key] = withDefaults(inner, base)
		} else if !isEmpty(value) || merged[key] == nil {
			merged[key] = value
		}
	}
	return merged
}

func (g *generation) addApplication(template map[string]any, from generated) error {
	content := runtime.DeepCopyJSON(template)
	if len(from.values) > 0 {
		filled, err := g.templates.fill(template, from.parameters, from.layers)
		if err != nil {
			return err
		}
		content = filled.(map[string]any)
	}
	if g.Spec.TemplatePatch != "" {
		var err error
		if content, err = g.patch(content, &from); err != nil {
			return err
		}
	}
	// The controller also adds its finalizer. The server would warn of that name, which the user cannot change.
	metadata := mapIn(content, "metadata")
	if delete(metadata, "namespace"); g.object.Namespace != "" {
		metadata["namespace"] = g.object.Namespace
	}
	name, _ := metadata["name"].(string)
	if name == "" || g.names[name] {
		message := fmt.Sprintf("two of the set's Applications are named %q", name)
		if name == "" {
			message = "one of the set's Applications has no name"
		}
		addProblems(&g.result, app.Failure(from.related(nearestIn(from.layers, []string{"metadata", "name"})), message, ""))
		return nil
	}
	g.names[name] = true
	text, err := yamltext.Marshal(map[string]any{"apiVersion": group + "/v1alpha1", "kind": Kind, "metadata": metadata, "spec": mapIn(content, "spec")})
	if err != nil {
		return err
	}
	if g.size += len(text); g.size > MaxGeneratedBytes {
		return pastLimit(g.spec, "the set's Applications are past the limit of %d MiB", MaxGeneratedBytes>>20)
	}
	g.env.NoteText(text)
	g.result.Documents, g.origin = append(g.result.Documents, text), append(g.origin, from)
	return nil
}

// mapIn returns the map at a key, and makes it if there is none.
func mapIn(content map[string]any, key string) map[string]any {
	inner, _ := content[key].(map[string]any)
	if inner == nil {
		inner = map[string]any{}
		content[key] = inner
	}
	return inner
}

// patch applies templatePatch. Of an Application's lists only the finalizers are merged, so a merge patch does for Argo CD's strategic one.
func (g *generation) patch(content map[string]any, from *generated) (map[string]any, error) {
	from.patch = g.spec.Get("templatePatch")
	text, err := g.templates.replace(g.Spec.TemplatePatch, from.values)
	if err != nil {
		return nil, g.templates.failure(err, from.patch, from.parameters)
	}
	if finding := manifest.CheckLimits([]byte(text)); finding != nil {
		return nil, pastLimit(from.patch, "%s", finding.Message)
	}
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err != nil || yaml.Unmarshal(encoded, &from.patched) != nil {
		message := "templatePatch does not give a YAML map"
		if finding := manifest.CheckText([]byte(text), false); finding != nil {
			message += ": " + finding.Message
		}
		return nil, refuse(from.related(from.patch), "", "%s", message)
	}
	if from.patched == nil {
		return content, nil
	}
	patched, err := mergePatch(content, encoded)
	if err == nil {
		err = convert(patched, new(application))
	}
	if err != nil {
		return nil, refuse(from.related(from.patch), "", "templatePatch does not fit an Application: %v", err)
	}
	mapIn(patched, "spec")["project"] = mapIn(content, "spec")["project"]
	finalizers, _ := mapIn(patched, "metadata")["finalizers"].([]any)
	earlier, _, _ := unstructured.NestedStringSlice(content, "metadata", "finalizers")
	for _, name := range earlier {
		if finalizers != nil && !slices.Contains(finalizers, any(name)) {
			finalizers = append(finalizers, name)
			mapIn(patched, "metadata")["finalizers"] = finalizers
		}
	}
	return patched, nil
}
