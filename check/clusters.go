package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/crd/establish"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/system/memo"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// indexedKinds are those that bear on the verdict on other objects.
var indexedKinds = []string{manifest.CRDKind.Kind, "Namespace", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"}

// cluster is what the objects that land together are judged by.
type cluster struct {
	name     string
	server   *dryrun.Server
	webhooks []webhook
	// parameters holds the values of the Secrets that policies can read.
	parameters *report.Secrets
	// context changes whenever the webhooks or what admission reads do.
	context memo.Key
	crdHashes
}

// crdHashes holds hashes of CRDs, to tell when they change.
type crdHashes struct {
	// all changes whenever any does, and groups whenever those of an API group do.
	all    memo.Key
	groups map[string]memo.Key
}

func (d *crdHashes) add(group string, id memo.Key) {
	if d.groups == nil {
		d.groups = map[string]memo.Key{}
	}
	d.all, d.groups[group] = memo.KeyOf(d.all, id), memo.KeyOf(d.groups[group], id)
}

type clusters struct {
	byName map[string]*cluster
	// crdHashes is for the CRDs of the whole workspace.
	crdHashes
	// warnings are those on CRDs that depend on the other CRDs of their cluster.
	warnings map[manifest.Key][]dryrun.Cause

	// objects holds the objects of each kind that has been asked for, by cluster.
	objects map[schema.GroupKind]map[string][]*manifest.Object
}

// findClusters gives each cluster a server. A CRD anywhere defines its kind, and the cluster's own wins.
func (r *run) findClusters(ctx context.Context, given []workspace.SkimmedCRD) error {
	r.clusters = clusters{
		byName:   map[string]*cluster{},
		warnings: map[manifest.Key][]dryrun.Cause{}, objects: map[schema.GroupKind]map[string][]*manifest.Object{},
	}
	definitions := new(memo.Table)
	if r.cache != nil {
		definitions = &r.cache.results.Table
	}
	define := func(server *dryrun.Server, in *crdHashes, id memo.Key, crd dryrun.CRD) {
		server.Define(memo.Do(definitions, id, func() *dryrun.Definition { return server.Prepare(crd) }))
		in.add(crd.Kind.Group, id)
	}
	shared := r.server.Fork()
	for _, crd := range given {
		define(shared, &r.clusters.crdHashes, memo.KeyOf(crd.Digest, crd.Origin, crd.Defines.Group, crd.Defines.Kind), dryrun.CRD{Kind: crd.Defines, Origin: crd.Origin, Trusted: true, Content: crd.Content})
	}
	crds, err := r.workspace.Indexed(ctx, manifest.CRDKind.Kind)
	if err != nil {
		return err
	}
	crds = slices.DeleteFunc(crds, func(crd *manifest.Object) bool {
		return crd.GroupVersionKind() != manifest.CRDKind || !crd.ParsedCleanly()
	})
	r.clusters.byName[workspace.Loose] = &cluster{name: workspace.Loose}
	for _, a := range r.workspace.Apps {
		r.clusters.byName[a.Cluster] = &cluster{name: a.Cluster}
	}
	for _, c := range r.clusters.byName {
		c.server, c.parameters = shared.Fork(), new(report.Secrets)
	}
	own, firstOrigin := map[string][]*manifest.Object{}, map[memo.Key]string{}
	for _, crd := range crds {
		c, origin, content := r.clusterOf(crd.File), fmt.Sprintf("%s:%d", crd.File.Path, crd.Line), crd.Content
		id := memo.KeyOf(crd.Digest())
		if crd.File.IsRendered() { // the overlays of one base share its compiled CRDs
			origin = cmp.Or(firstOrigin[id], origin)
			firstOrigin[id] = origin
		}
		id = memo.KeyOf(id, origin)
		source := dryrun.CRD{Kind: crd.Defines(), Origin: origin, Content: func() (map[string]any, error) { return runtime.DeepCopyJSON(content), nil }}
		define(shared, &r.clusters.crdHashes, id, source)
		define(c.server, &c.crdHashes, id, source)
		own[c.name] = append(own[c.name], crd)
	}
	for _, name := range slices.Sorted(maps.Keys(r.clusters.byName)) {
		r.compareCRDs(own[name])
		if err := r.addContext(ctx, r.clusters.byName[name]); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) clusterOf(file *manifest.File) *cluster {
	return r.clusters.byName[r.workspace.ClusterOf(file)]
}

// compareCRDs finds the CRDs of one cluster that replace another, or that the server would accept and never serve.
func (r *run) compareCRDs(crds []*manifest.Object) {
	warn := func(crd *manifest.Object, cause dryrun.Cause) {
		r.clusters.warnings[crd.Key()] = append(r.clusters.warnings[crd.Key()], cause)
	}
	last := map[string]*manifest.Object{}
	var names []establish.CRD
	var named []*manifest.Object
	for _, crd := range crds {
		if earlier := last[crd.Name]; earlier != nil && !reflect.DeepEqual(earlier.Content["spec"], crd.Content["spec"]) {
			warn(crd, dryrun.Cause{Rule: "redefined", Field: "metadata.name", Message: fmt.Sprintf("differs from the CRD of this name at %s; the later one wins", earlier.Position())})
		}
		last[crd.Name] = crd
		// The server refuses a CRD whose name is not made of its plural and group, so that one takes no names.
		if own, err := establish.FromContent(crd.Content); err == nil && !crd.IsCRDPatch() && crd.Name == crd.Plural()+"."+crd.Defines().Group {
			names, named = append(names, own), append(named, crd)
		}
	}
	for i, findings := range establish.Check(names) {
		for _, f := range findings {
			warn(named[i], dryrun.Cause{Rule: f.Rule, Field: f.Field, Message: f.Message, Hint: f.Hint})
		}
	}
}

// addContext gives a cluster its webhooks, Namespaces and, if asked, policies, limits and classes.
func (r *run) addContext(ctx context.Context, c *cluster) (err error) {
	objects := func(kind schema.GroupKind) ([]*manifest.Object, error) {
		found, err := r.objectsIn(ctx, c, kind)
		if r.cache != nil {
			for _, object := range found {
				c.context = memo.KeyOf(c.context, object.Digest())
			}
		}
		return found, err
	}
	if c.webhooks, err = findWebhooks(objects); err != nil {
		return err
	}
	source := func(kind schema.GroupKind) (contents []map[string]any, err error) {
		found, err := objects(kind)
		for _, object := range found {
			if contents = append(contents, object.Content); object.Sensitive() {
				c.parameters.AddObject(object.Content)
			}
		}
		return contents, err
	}
	if r.options.Policies {
		return c.server.Enforce(ctx, source, r.options.Namespace)
	}
	return c.server.AddNamespaces(ctx, source)
}

// objectsIn returns the loose objects of a kind, and then the cluster's own.
func (r *run) objectsIn(ctx context.Context, c *cluster, kind schema.GroupKind) ([]*manifest.Object, error) {
	byCluster, known := r.clusters.objects[kind]
	if !known {
		objects, err := r.workspace.Indexed(ctx, kind.Kind)
		if err != nil {
			return nil, err
		}
		byCluster = map[string][]*manifest.Object{}
		for _, object := range objects {
			if name := r.workspace.ClusterOf(object.File); object.GroupVersionKind().GroupKind() == kind && object.ParsedCleanly() {
				byCluster[name] = append(byCluster[name], object)
			}
		}
		r.clusters.objects[kind] = byCluster
		if kind.Kind == "ValidatingAdmissionPolicyBinding" {
			r.reviewPolicyScope(byCluster)
		}
	}
	if c.name == workspace.Loose {
		return byCluster[c.name], nil
	}
	return slices.Concat(byCluster[workspace.Loose], byCluster[c.name]), nil
}

// reviewPolicyScope says so if some apps have policies and others have none, which may be a surprise.
func (r *run) reviewPolicyScope(bindings map[string][]*manifest.Object) {
	var without []string
	for _, a := range r.workspace.Apps {
		if len(bindings[a.Cluster]) == 0 {
			without = append(without, a.Name)
		}
	}
	if len(bindings) > 0 && len(bindings[workspace.Loose]) == 0 && len(without) > 0 {
		r.runReviews = append(r.runReviews, Review{Message: "policies apply only within their own cluster, so none applied to " + report.FirstFew(without, 3)})
	}
}
