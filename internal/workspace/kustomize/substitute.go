package kustomize

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"

	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// substitute does Flux's postBuild on the builds that ask for it.
func (r *resolver) substitute(ctx context.Context, builds []*Build, outputs map[*manifest.File]*Build) error {
	for _, b := range builds {
		if b.Failure != nil || b.flux.Spec.PostBuild == nil {
			continue
		}
		variables, err := r.variables(ctx, b, append(slices.Collect(maps.Keys(outputs)), outputsOf(builds)...))
		if err != nil {
			return err
		}
		for i := range b.objects {
			if err = b.substituteIn(&b.objects[i], variables); err != nil {
				b.Failure = b.newFailure(fmt.Errorf("substituting variables: %w", err))
				break
			}
		}
		b.render()
	}
	return nil
}

func outputsOf(builds []*Build) (files []*manifest.File) {
	for _, build := range builds {
		files = append(files, build.output)
	}
	return files
}

// variables follow Flux's order: ConfigMaps, then inline values, and last ours.
// Secrets are not read, so that none of their values can get into a finding.
func (r *resolver) variables(ctx context.Context, b *Build, outputs []*manifest.File) (map[string]string, error) {
	f, variables := b.flux, map[string]string{}
	slices.SortFunc(outputs, func(a, b *manifest.File) int { return strings.Compare(a.Relative, b.Relative) })
	for _, from := range f.Spec.PostBuild.SubstituteFrom {
		if from.Kind != "ConfigMap" {
			continue
		}
		// Each cluster may have its own of that name: the nearest is meant.
		var nearest *manifest.Object
		closeness := func(o *manifest.Object) int {
			if o.File == f.foundIn {
				return math.MaxInt
			}
			return sharedPrefix(realPath(o.File.Path), realPath(f.foundIn.Path))
		}
		err := manifest.Scan(ctx, slices.Concat(outputs, r.files), from.Name, func(o *manifest.Object) error {
			if o.Kind == "ConfigMap" && o.Name == from.Name && (o.Namespace == "" || f.Metadata.Namespace == "" || o.Namespace == f.Metadata.Namespace) &&
				len(o.Encrypted) == 0 && (nearest == nil || closeness(o) > closeness(nearest)) {
				nearest = o
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if nearest != nil {
			data, _ := nearest.Content["data"].(map[string]any)
			for name, value := range data {
				variables[name] = fmt.Sprint(value)
			}
		}
	}
	maps.Copy(variables, f.Spec.PostBuild.Substitute)
	maps.Copy(variables, r.options.Variables)
	return variables, nil
}

// sharedPrefix counts the leading folders that two paths have in common.
func sharedPrefix(a, b string) (count int) {
	as, bs := strings.Split(filepath.ToSlash(a), "/"), strings.Split(filepath.ToSlash(b), "/")
	for count < min(len(as), len(bs)) && as[count] == bs[count] {
		count++
	}
	return count
}

var (
	optedOut = regexp.MustCompile(`(?m)^    kustomize\.toolkit\.fluxcd\.io/substitute: disabled$`)
	// reference matches an escaped dollar, or a variable with the start of what is done to it.
	reference = regexp.MustCompile(`\$\$|\$\{#?(\w+)(:?[=-])?`)
)

// substituteIn leaves a variable that has neither a value nor a default as it is written.
func (b *Build) substituteIn(object *built, variables map[string]string) error {
	if !bytes.Contains(object.text, []byte("$")) || optedOut.Match(object.text) {
		return nil
	}
	template := reference.ReplaceAllStringFunc(string(object.text), func(found string) string {
		match := reference.FindStringSubmatch(found)
		if _, known := variables[match[1]]; known || match[1] == "" || match[2] != "" {
			return found
		}
		b.unset[match[1]] = true
		return "$" + found
	})
	result, err := envsubst.Eval(template, func(name string) (string, bool) {
		return strings.ReplaceAll(variables[name], "\n", ""), true // as Flux does
	})
	object.text = []byte(result)
	return err
}

// Unset returns the fields of a built object whose values hold variables that have
// none, and the names of those variables.
func (b *Build) Unset(object *manifest.Object) (fields, names []string) {
	if b == nil || len(b.unset) == 0 {
		return nil, nil
	}
	note := func(path, text string) {
		for _, match := range reference.FindAllStringSubmatch(text, -1) {
			if b.unset[match[1]] {
				fields, names = append(fields, strings.TrimPrefix(path, ".")), append(names, match[1])
			}
		}
	}
	var visit func(path string, value any)
	visit = func(path string, value any) {
		switch value := value.(type) {
		case string:
			note(path, value)
		case []any:
			for i, item := range value {
				visit(fmt.Sprintf("%s[%d]", path, i), item)
			}
		case map[string]any:
			for key, child := range value {
				note(path+"."+key, key)
				visit(path+"."+key, child)
			}
		}
	}
	visit("", object.Content)
	slices.Sort(names)
	return fields, slices.Compact(names)
}
