//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/crdkit/crdkit/internal/report"
)

// repository returns a copy of one of the clones, which a benchmark may change.
func (b *bench) repository(ctx context.Context, name string) (string, error) {
	if b.repositories == "" {
		return "", errors.New("-repositories must name a folder")
	}
	folder := filepath.Join(b.work, name)
	_, _, err := b.output(ctx, command{line: []string{"cp", "-R", filepath.Join(b.repositories, name), folder}})
	return folder, err
}

// requireRenderedCharts keeps crdkit from seeming fast because it gave up on a chart.
func (b *bench) requireRenderedCharts(ctx context.Context, folder string) error {
	check := b.check(folder, "-o", "json", "charts")
	check.mayFindErrors = true
	printed, _, err := b.output(ctx, check)
	if err != nil {
		return err
	}
	var result struct{ Apps []report.App }
	if err := json.Unmarshal(printed, &result); err != nil {
		return err
	}
	for _, a := range result.Apps {
		if a.Kind == "Chart" && a.Status != report.Rendered {
			return fmt.Errorf("%s was not rendered: %s", a.Name, a.Reason)
		}
	}
	return nil
}

func (b *bench) charts(ctx context.Context) ([]row, error) {
	folder, err := b.repository(ctx, "argo-helm")
	if err == nil {
		err = errors.Join(b.writeBuiltInSchemas(ctx), b.requireRenderedCharts(ctx, folder))
	}
	if err != nil {
		return nil, err
	}
	const script = `for chart in charts/*; do for values in "$chart/values.yaml" "$chart"/ci/*-values.yaml; do
		"$0" template --include-crds --kube-version 1.37.2 --values "$values" "$chart" | "$@"; [ "${PIPESTATUS[0]}" = 0 ] || exit 2
	done; done`
	loop := command{folder: folder, mayFindErrors: true, line: []string{
		"bash", "-O", "nullglob", "-c", script,
		b.peer("helm"), b.peer("kubeconform"), "-strict", "-ignore-missing-schemas", "-schema-location", filepath.Join(b.work, schemaLocation),
	}}
	check := b.check(folder, "charts")
	check.mayFindErrors = true
	m, err := b.inTurn(b.timed(ctx, check), b.timed(ctx, loop))
	if err != nil {
		return nil, err
	}
	return []row{{"`check`: argo-helm's charts, with each set of values", "helm and kubeconform", "s", m[0][0], m[1][0]}}, nil
}

// changedFiles are in kubeflow/manifests. The first is in one small app, and the second also in example/, which is the largest.
var changedFiles = [...]struct{ work, path string }{
	{"a small app", "applications/model-registry/upstream/overlays/db/kustomization.yaml"},
	{"the largest app", "applications/centraldashboard/overlays/oauth2-proxy/kustomization.yaml"},
}

func (b *bench) changes(ctx context.Context) (rows []row, err error) {
	folder, err := b.repository(ctx, "manifests")
	if err != nil {
		return nil, err
	}
	check := func(flags ...string) trial {
		c := b.check(folder, append(flags, ".")...)
		c.mayFindErrors = true
		return b.timed(ctx, c)
	}
	for _, changed := range changedFiles {
		path := filepath.Join(folder, changed.path)
		text, err := os.ReadFile(path)
		if err == nil {
			err = os.WriteFile(path, slices.Concat(text, []byte("\ncommonAnnotations: {changed: today}\n")), 0o600)
		}
		if err != nil {
			return nil, err
		}
		m, err := b.inTurn(check(), check("--previous", "git:HEAD"), check("--previous", "git:HEAD", "--changed"))
		if err := errors.Join(err, os.WriteFile(path, text, 0o600)); err != nil {
			return nil, err
		}
		rows = append(rows,
			row{"`check --previous`: kubeflow/manifests, a change in " + changed.work, "a plain `check`", "s", m[1][0], m[0][0]},
			row{"The same with `--changed`", "a plain `check`", "s", m[2][0], m[0][0]})
	}
	return rows, nil
}
