package crdsource

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/system/child"
	"github.com/crdkit/crdkit/internal/system/tempdir"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

// releaseName is fixed because charts put it in labels.
const releaseName = "crdkit"

// chart is a chart's address in helm's terms.
type chart struct {
	args []string
	// hasReleases is false for a folder or a package, which is one version.
	hasReleases bool
	// mayLackTLS is true for a registry on this machine.
	mayLackTLS bool
}

func locateChart(address, folder string) (chart, error) {
	if !isURL(address) {
		return chart{args: []string{localPath(address, folder)}}, nil
	}
	u, err := parseURL(address)
	if err != nil {
		return chart{}, err
	}
	if u.Scheme == "oci" {
		return chart{args: []string{address}, hasReleases: !strings.ContainsAny(u.Path, ":@"), mayLackTLS: fetch.IsLoopback(u)}, nil
	}
	if isArchiveURL(address) {
		return chart{args: []string{address}}, nil
	}
	var name string
	if u.Path, name = path.Split(u.Path); !isSafeWord(name) {
		return chart{}, errors.New("chart must end in a slash and the chart's name, after the repository's URL")
	}
	return chart{args: []string{name, "--repo=" + u.String()}, hasReleases: true}, nil
}

// helm runs in an empty folder, so that it cannot mistake a local file for the chart, and with
// an empty kubeconfig.
func (c chart) helm(ctx context.Context, verb []string, flags ...string) (_ []byte, err error) {
	scratch, err := tempdir.New()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, scratch.Remove()) }()
	kubeconfig := filepath.Join(scratch.Path, ".kubeconfig")
	if err := os.WriteFile(kubeconfig, nil, 0o600); err != nil {
		return nil, err
	}
	run := func(more ...string) ([]byte, error) {
		command := child.Detached(ctx, "helm", slices.Concat(verb, c.args, flags, more)...)
		command.Dir, command.Env = scratch.Path, isolatedEnvironment(kubeconfig)
		return command.Output()
	}
	content, err := run()
	if err != nil && c.mayLackTLS && upstream.ServerLacksTLS(err.Error()) {
		content, err = run("--plain-http")
	}
	if err != nil {
		return nil, fmt.Errorf("helm %s: %w", verb[0], err)
	}
	return upstream.WithoutHelmPullLines(content), nil
}

func renderChart(ctx context.Context, source config.Source, options Options) ([]File, error) {
	c, err := locateChart(source.Chart, options.Folder)
	if err != nil {
		return nil, err
	}
	flags := []string{"--include-crds", "--namespace=default"}
	if source.Version != "" && c.hasReleases {
		flags = append(flags, "--version="+source.Version)
	}
	if options.KubernetesVersion != "" {
		flags = append(flags, "--kube-version="+options.KubernetesVersion)
	}
	for _, value := range source.Set {
		flags = append(flags, "--set="+value)
	}
	content, err := c.helm(ctx, []string{"template", releaseName}, flags...)
	if err != nil {
		return nil, err
	}
	return []File{{Name: "chart.yaml", Content: content}}, nil
}

func latestChart(ctx context.Context, address string) (string, error) {
	if usesVersion(address) {
		return "", ErrNoReleases
	}
	c, err := locateChart(address, "")
	if err != nil {
		return "", err
	}
	if !c.hasReleases {
		return "", ErrNoReleases
	}
	content, err := c.helm(ctx, []string{"show", "chart"})
	if err != nil {
		return "", err
	}
	var about struct{ Version string }
	if err := yaml.Unmarshal(content, &about); err != nil {
		return "", fmt.Errorf("reading the answer of helm show: %w", err)
	}
	if !isSafeWord(about.Version) {
		return "", fmt.Errorf("helm gives %q as the chart's version", about.Version)
	}
	return about.Version, nil
}
