package complete

import (
	"cmp"
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/crdkit/crdkit/internal/lsp/cursor"
	"github.com/crdkit/crdkit/internal/workspace"
)

type gvk = runtimeschema.GroupVersionKind

// kindName names a kind as far as it is known. Unless it is exact, an empty group or version matches any.
type kindName struct {
	group, version, kind string
	exact                bool
}

func nameOf(object *cursor.Node) kindName {
	apiVersion := object.Text("apiVersion")
	parsed, err := runtimeschema.ParseGroupVersion(apiVersion)
	if err != nil || apiVersion == "" || strings.Contains(apiVersion, "{{") {
		return kindName{kind: object.Text("kind")}
	}
	return kindName{parsed.Group, parsed.Version, object.Text("kind"), true}
}

func (n kindName) matchesKind(kind runtimeschema.GroupKind) bool {
	return n.kind == kind.Kind && (n.group == kind.Group || n.group == "" && !n.exact)
}

func (n kindName) matches(kind gvk) bool {
	return n.matchesKind(kind.GroupKind()) && (n.version == kind.Version || n.version == "")
}

// byPreference puts the core group first, and in each group the newest stable version.
func byPreference(a, b gvk) int {
	return cmp.Or(cmp.Compare(a.Group, b.Group), version.CompareKubeAwareVersionStrings(b.Version, a.Version), cmp.Compare(a.Kind, b.Kind))
}

// objectSchema is the kind's schema, if that is known, with the fields that every object has.
func (r *request) objectSchema(ctx context.Context, name kindName) schema {
	common := keywords{
		embeddedResource: true, "type": "object", "required": []any{"apiVersion", "kind"},
		"properties": keywords{
			"apiVersion": keywords{"type": "string", "description": "The API group and version of this object."},
			"kind":       keywords{"type": "string", "description": "The kind of this object."},
			"metadata":   keywords{"$ref": metav1.ObjectMeta{}.OpenAPIModelName()},
		},
	}
	if name.kind == "List" {
		mapOf(common["properties"])["items"] = keywords{"type": "array", "items": keywords{embeddedResource: true}}
	} else if name.group == kustomizeGroup {
		return kustomizationSchema()
	} else {
		common["required"] = []any{"apiVersion", "kind", "metadata"}
	}
	return slices.Concat(r.kindSchema(ctx, name), newSchema(common, r.builtIns().model))
}

// kindSchema returns nil for a kind that is not known. As on a server, a built-in kind hides a CRD's.
func (r *request) kindSchema(ctx context.Context, name kindName) schema {
	s, known := r.kinds[name]
	if known || name.kind == "" || name.kind == "List" {
		return s
	}
	b := r.builtIns()
	if i := slices.IndexFunc(b.kinds, name.matches); i >= 0 {
		s = newSchema(b.model(b.names[b.kinds[i]]), b.model)
	} else {
		s = r.customSchema(ctx, name)
	}
	r.kinds[name] = s
	return s
}

func (r *request) customSchema(ctx context.Context, name kindName) schema {
	crds, _ := r.view().CRDs(ctx) // see request
	for _, crd := range slices.Backward(crds) {
		if !name.matchesKind(crd.Defines) {
			continue
		}
		served := servedVersions(crd)
		for _, kind := range sortedKinds(crd, sortedKeys(served)) {
			if name.matches(kind) {
				return newSchema(served[kind.Version], nil)
			}
		}
		if name.exact {
			break // an earlier CRD of the kind is replaced, with all its versions
		}
	}
	return nil
}

// servedVersions returns the schema of each. The CRD may be half-typed too, so it is not decoded into its Go type.
func servedVersions(crd workspace.SkimmedCRD) map[string]keywords {
	content, _ := crd.Content() // one that cannot be read serves nothing
	served := map[string]keywords{}
	for _, item := range listOf(mapOf(content["spec"])["versions"]) {
		if v := mapOf(item); v["served"] == true {
			served[textOf(v["name"])] = mapOf(mapOf(v["schema"])["openAPIV3Schema"])
		}
	}
	return served
}

func sortedKinds(crd workspace.SkimmedCRD, versions []string) (kinds []gvk) {
	for _, name := range versions {
		kinds = append(kinds, crd.Defines.WithVersion(name))
	}
	slices.SortFunc(kinds, byPreference)
	return kinds
}

// allKinds returns the built-in kinds, and then the project's.
func (r *request) allKinds(ctx context.Context) []gvk {
	all := slices.Clone(r.builtIns().kinds)
	crds, _ := r.view().CRDs(ctx) // see request
	seen := map[runtimeschema.GroupKind]bool{}
	for _, crd := range slices.Backward(crds) {
		if !seen[crd.Defines] && ctx.Err() == nil {
			all, seen[crd.Defines] = append(all, servedKinds(crd)...), true
		}
	}
	return all
}

type crdText struct {
	digest  [sha256.Size]byte
	defines runtimeschema.GroupKind
}

// served spares each request the parsing of all CRDs.
var served struct {
	sync.Mutex
	kinds map[crdText][]gvk
}

// maxRemembered bounds served, to which each edit of a CRD adds.
const maxRemembered = 4096

func servedKinds(crd workspace.SkimmedCRD) []gvk {
	served.Lock()
	defer served.Unlock()
	key := crdText{crd.Digest, crd.Defines}
	kinds, known := served.kinds[key]
	if !known {
		if served.kinds == nil || len(served.kinds) >= maxRemembered {
			served.kinds = map[crdText][]gvk{}
		}
		kinds = sortedKinds(crd, sortedKeys(servedVersions(crd)))
		served.kinds[key] = kinds
	}
	return kinds
}
