package helm

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// metadata reads the Chart.yaml at a prefix, and the requirements.yaml of an older chart.
func (r *reader) metadata(prefix string) (*chart.Metadata, error) {
	if r.file(prefix+manifest.ChartFile) == nil {
		return nil, r.refuse("", "the chart has no "+prefix+manifest.ChartFile)
	}
	metadata := &chart.Metadata{APIVersion: chart.APIVersionV1}
	for _, name := range []string{prefix + manifest.ChartFile, prefix + "requirements.yaml"} {
		if file := r.file(name); file == nil {
			continue
		} else if err := yaml.Unmarshal(file.Data, metadata); err != nil {
			if finding := manifest.CheckSyntax(file.Data); finding != nil {
				return nil, r.refuseAt(name, *finding)
			}
			key, cause := upstream.HelmDecoding(err.Error())
			return nil, r.refuseKey(name, key, strings.TrimSpace(key+" "+cause))
		}
	}
	if metadata.APIVersion == "v3" {
		return nil, stop{app.Unavailable("Helm does not yet install charts of apiVersion v3")}
	}
	if err := metadata.Validate(); err != nil {
		key, cause := upstream.HelmMetadata(err.Error())
		return nil, r.refuseKey(prefix+manifest.ChartFile, key, cause)
	}
	return metadata, nil
}

// addDependencies does what helm dependency build would, for those that charts/ lacks. An archive has no source.
func (r *reader) addDependencies(ctx context.Context, source files.Source, folder, prefix string) error {
	metadata, err := r.metadata(prefix)
	if err != nil {
		return err
	}
	var vendored []string
	for _, file := range r.files {
		if rest, ok := strings.CutPrefix(file.Name, prefix+"charts/"); ok && strings.Count(rest, "/") == 1 && nameInChart(file.Name) == manifest.ChartFile {
			var subchart chart.Metadata
			_ = yaml.Unmarshal(file.Data, &subchart) // Helm's loader reports it
			vendored = append(vendored, subchart.Name)
		}
	}
	added := map[[2]string]bool{}
	for i, dependency := range metadata.Dependencies {
		id := [2]string{dependency.Name, r.lockedVersion(prefix, dependency)}
		if slices.Contains(vendored, dependency.Name) || added[id] {
			continue
		}
		added[id] = true
		from, at, err := r.locate(ctx, source, folder, dependency, id[1], r.dependencyNode(prefix, i))
		if err != nil {
			return err
		}
		if err := r.addChart(ctx, from, at, fmt.Sprintf("%scharts/dependency %d/", prefix, i+1)); err != nil {
			return err
		}
	}
	return nil
}

// locate returns a dependency's folder or archive.
func (r *reader) locate(ctx context.Context, source files.Source, folder string, dependency *chart.Dependency, version string, field manifest.Node) (files.Source, string, error) {
	absent := stop{app.Result{Missing: []string{fmt.Sprintf("its dependency %s is not in charts/", dependency.Name)}, Hint: "run helm dependency build"}}
	switch scheme, rest, _ := strings.Cut(dependency.Repository, "://"); {
	case source == nil:
		absent.Hint = ""
	case scheme == "file":
		at := filepath.FromSlash(rest)
		if !filepath.IsAbs(at) {
			at = filepath.Join(folder, at)
		}
		at = files.Real(source, at)
		if files.Exists(source, filepath.Join(at, manifest.ChartFile)) && (!r.isFetched(folder) || files.Within(r.env.Root(folder), at)) {
			return source, at, nil
		}
		return nil, "", stop{app.Unavailable(fmt.Sprintf("its dependency %s is not at %s", dependency.Name, dependency.Repository))}
	case scheme == "oci" || scheme == "https" || scheme == "http":
		if r.env.Fetcher == nil {
			return nil, "", stop{app.Result{Missing: []string{"a dependency is not in charts/"}, Hint: "add --fetch, or run helm dependency build", NeedsFetch: true}}
		}
		at, result, err := r.env.Fetch(ctx, remote.Source{Kind: remote.Chart, URL: dependency.Repository, Name: dependency.Name, Version: version}, field)
		if at == "" && err == nil {
			err = stop{result}
		}
		r.hasFetchedDependency = true
		return r.env.Files, at, err
	}
	return nil, "", absent
}

// lockedVersion prefers the version in the lock file, as long as the chart still allows it.
func (r *reader) lockedVersion(prefix string, dependency *chart.Dependency) string {
	for _, name := range []string{"Chart.lock", "requirements.lock"} {
		var lock chart.Lock
		if file := r.file(prefix + name); file == nil || yaml.Unmarshal(file.Data, &lock) != nil {
			continue
		}
		for _, locked := range lock.Dependencies {
			if locked != nil && locked.Name == dependency.Name && locked.Repository == dependency.Repository &&
				(dependency.Version == "" || chartutil.IsCompatibleRange(dependency.Version, locked.Version)) {
				return locked.Version
			}
		}
	}
	return dependency.Version
}

// dependencyNode returns where a chart lists one of its dependencies.
func (r *reader) dependencyNode(prefix string, i int) manifest.Node {
	for _, name := range []string{"requirements.yaml", manifest.ChartFile} {
		if real := r.written[prefix+name]; real != "" {
			for _, node := range r.env.Nodes(real) {
				if item := node.Get("dependencies").Item(i); item.Exists() {
					return item.Nearest("version")
				}
			}
		}
	}
	return manifest.Node{}
}
