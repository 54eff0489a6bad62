package argocd

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/kustomize/api/pkg/util"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/kustomize"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

type kustomizeOptions struct {
	NamePrefix string   `json:"namePrefix"`
	NameSuffix string   `json:"nameSuffix"`
	Namespace  string   `json:"namespace"`
	Images     []string `json:"images"`
	Replicas   []struct {
		Name  string             `json:"name"`
		Count intstr.IntOrString `json:"count"`
	} `json:"replicas"`
	Patches                   []types.Patch     `json:"patches"`
	Components                []string          `json:"components"`
	IgnoreMissingComponents   bool              `json:"ignoreMissingComponents"`
	CommonLabels              map[string]string `json:"commonLabels"`
	ForceCommonLabels         bool              `json:"forceCommonLabels"`
	LabelWithoutSelector      bool              `json:"labelWithoutSelector"`
	LabelIncludeTemplates     bool              `json:"labelIncludeTemplates"`
	CommonAnnotations         map[string]string `json:"commonAnnotations"`
	ForceCommonAnnotations    bool              `json:"forceCommonAnnotations"`
	CommonAnnotationsEnvsubst bool              `json:"commonAnnotationsEnvsubst"`
}

// build builds a folder's kustomization with the source's overrides.
func (s *source) build(ctx context.Context, env *app.Env, repo *repository, folder string) (app.Result, error) {
	file := kustomizationIn(repo.files, folder)
	if file == "" {
		return app.Result{}, refuse(s.field("kustomize"), "", "path %s has no kustomization", s.Path)
	}
	request := kustomize.Request{Files: repo.files, Folder: folder}
	var k types.Kustomization
	// The build reports a file that cannot be read.
	if text, err := files.Read(repo.files, file); s.Kustomize != nil && err == nil && manifest.CheckLimits(text) == nil && k.Unmarshal(manifest.DecodeText(text)) == nil {
		if err := s.edit(&k, repo, folder); err != nil {
			return app.Result{}, err
		}
		if request.Top, err = json.Marshal(k); err != nil {
			return app.Result{}, err
		}
		request.TopPath, request.Settings = file, s.field("kustomize")
		env.Use(file)
	}
	result, err := kustomize.Build(ctx, env, request)
	if _, failed := result.FirstError(); failed && liftsLoadRestrictions(env) {
		request.Unrestricted = true
		return kustomize.Build(ctx, env, request)
	}
	return result, err
}

type unrestrictedKey string

var unrestricted = lazyregexp.New(`(?i)kustomize\.?buildOptions[^\n]*(\n[^\n]*)?load[-_]restrictor[ =]+(LoadRestrictions)?None`)

// liftsLoadRestrictions looks for Argo CD's setting in the text of the user's files, since it may be in
// argocd-cm, a patch, a chart's values or Terraform.
func liftsLoadRestrictions(env *app.Env) bool {
	here := newRepository(env, env.Root(env.App.Anchor))
	return app.Once(env, unrestrictedKey(here.top), func() bool {
		return slices.ContainsFunc(here.list(env), func(name string) bool {
			if !slices.Contains([]string{".yaml", ".yml", ".tf", ".hcl"}, path.Ext(name)) {
				return false
			}
			text, _ := files.Read(here.files, filepath.Join(here.top, name)) // one that cannot be read sets nothing
			return strings.Contains(string(text), "restrictor") && unrestricted().Match(text)
		})
	})
}

// edit does what Argo CD does with "kustomize edit", whose code is internal. Each list keeps
// the file's items and then has the source's, so that a finding can be traced to either.
func (s *source) edit(k *types.Kustomization, repo *repository, folder string) error {
	o := s.Kustomize
	k.NamePrefix, k.NameSuffix, k.Namespace = cmp.Or(o.NamePrefix, k.NamePrefix), cmp.Or(o.NameSuffix, k.NameSuffix), cmp.Or(o.Namespace, k.Namespace)
	k.Patches = append(k.Patches, o.Patches...)
	for i, replicas := range o.Replicas {
		count, err := strconv.ParseInt(replicas.Count.String(), 10, 64)
		if err != nil {
			return refuse(s.field("kustomize", "replicas").Item(i).Nearest("count"), "", "the count %q is not a number", replicas.Count.String())
		}
		k.Replicas = append(k.Replicas, types.Replica{Name: replicas.Name, Count: count})
	}
	for _, component := range o.Components {
		if !slices.Contains(k.Components, component) && (!o.IgnoreMissingComponents || files.Exists(repo.files, filepath.Join(folder, component))) {
			k.Components = append(k.Components, component)
		}
	}
	if err := s.setImages(k); err != nil {
		return err
	}
	labels, err := s.labelsIn(k)
	if err != nil {
		return err
	}
	return cmp.Or(s.addPairs(labels, "commonLabels", o.CommonLabels, true, o.ForceCommonLabels),
		s.addPairs(&k.CommonAnnotations, "commonAnnotations", o.CommonAnnotations, o.CommonAnnotationsEnvsubst, o.ForceCommonAnnotations))
}

// labelsIn returns the map that the source's labels go into.
func (s *source) labelsIn(k *types.Kustomization) (*map[string]string, error) {
	o := s.Kustomize
	switch {
	case len(o.CommonLabels) > 0 && o.LabelIncludeTemplates && !o.LabelWithoutSelector:
		return nil, refuse(s.field("kustomize", "labelIncludeTemplates"), "", "labelIncludeTemplates needs labelWithoutSelector")
	case len(o.CommonLabels) == 0 || !o.LabelWithoutSelector:
		return &k.CommonLabels, nil //nolint:staticcheck // it is what kustomize edit sets
	}
	i := slices.IndexFunc(k.Labels, func(l types.Label) bool { return !l.IncludeSelectors && l.IncludeTemplates == o.LabelIncludeTemplates })
	if i < 0 {
		i, k.Labels = len(k.Labels), append(k.Labels, types.Label{IncludeTemplates: o.LabelIncludeTemplates})
	}
	return &k.Labels[i].Pairs, nil
}

func (s *source) addPairs(to *map[string]string, field string, pairs map[string]string, expand, force bool) error {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if _, taken := (*to)[key]; taken && !force {
			return refuse(s.field("kustomize", field, key), "to replace it, set forceC"+field[1:], "the kustomization already sets %s", key)
		}
		value := pairs[key]
		if expand {
			value = s.expand(value)
		}
		if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
			value = value[1 : len(value)-1]
		}
		if *to == nil {
			*to = map[string]string{}
		}
		(*to)[key] = value
	}
	return nil
}

func (s *source) setImages(k *types.Kustomization) error {
	if len(s.Kustomize.Images) == 0 {
		return nil
	}
	k.Images, k.ImageTags = append(k.Images, k.ImageTags...), nil //nolint:staticcheck // older files have it
	own := slices.Clone(k.Images)
	for i, written := range s.Kustomize.Images {
		written = s.expand(written)
		var image types.Image
		if name, replacement, renames := strings.Cut(written, "="); renames {
			image.Name = name
			image.NewName, image.NewTag, image.Digest = util.SplitImageName(replacement)
		} else if image.Name, image.NewTag, image.Digest = util.SplitImageName(written); image.Name == written {
			return refuse(s.field("kustomize", "images").Item(i), "write NAME:TAG, NAME@DIGEST or NAME=OTHER", "the image %q changes nothing, which kustomize refuses", written)
		}
		var earlier types.Image
		if at := slices.IndexFunc(own, func(other types.Image) bool { return other.Name == image.Name }); at >= 0 {
			earlier = own[at]
		}
		// A * keeps what the file has.
		for part, was := range map[*string]string{&image.NewName: earlier.NewName, &image.NewTag: earlier.NewTag, &image.Digest: earlier.Digest} {
			if *part == "*" {
				*part = was
			}
		}
		for at := range k.Images {
			if k.Images[at].Name == image.Name {
				k.Images[at] = types.Image{Name: image.Name}
			}
		}
		k.Images = append(k.Images, image)
	}
	// kustomize edit sorts them, which matters only if one renames an image to another's name.
	if slices.ContainsFunc(k.Images, func(a types.Image) bool {
		return a.NewName != a.Name && slices.ContainsFunc(k.Images, func(b types.Image) bool { return b.Name == a.NewName })
	}) {
		slices.SortStableFunc(k.Images, func(a, b types.Image) int { return strings.Compare(a.Name, b.Name) })
	}
	return nil
}
