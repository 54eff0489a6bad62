//go:build linux

package main

import (
	"context"
	_ "embed"
	"fmt"
	"path/filepath"
	"strings"
)

const overlayCount, baseCount = 200, 4

//go:embed testdata/app.yaml
var appManifests string

func baseOf(tenant int) string { return fmt.Sprint("app", tenant%baseCount) }

func patchPath(tenant int) string { return fmt.Sprintf("overlays/tenant%d/scale.yaml", tenant) }

func scalePatch(tenant, replicas int) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d}}\n", baseOf(tenant), replicas)
}

// writeOverlays returns a folder with base/ and overlays/.
func (b *bench) writeOverlays() (string, error) {
	tree := map[string]string{}
	for tenant := 1; tenant <= overlayCount; tenant++ {
		base := baseOf(tenant)
		tree["base/"+base+"/kustomization.yaml"] = "resources: [app.yaml]\n"
		tree["base/"+base+"/app.yaml"] = strings.ReplaceAll(appManifests, "APP", base)
		tree[patchPath(tenant)] = scalePatch(tenant, tenant)
		tree[fmt.Sprintf("overlays/tenant%d/kustomization.yaml", tenant)] = fmt.Sprintf(`namespace: tenant%[1]d
resources: [../../base/%[2]s]
patches: [{path: scale.yaml}]
images: [{name: app, newTag: "1.%[1]d"}]
configMapGenerator: [{name: settings, literals: [TENANT=%[1]d]}]
`, tenant, base)
	}
	return b.writeTree(tree)
}

func (b *bench) overlays(ctx context.Context) ([]row, error) {
	folder, err := b.writeOverlays()
	if err != nil {
		return nil, err
	}
	if err := b.writeBuiltInSchemas(ctx); err != nil {
		return nil, err
	}
	loop := command{folder: folder, line: []string{
		"bash", "-e", "-o", "pipefail", "-c", `for overlay in overlays/*; do "$0" build "$overlay" | "$@"; done`,
		b.peer("kustomize"), b.peer("kubeconform"), "-strict", "-schema-location", filepath.Join(b.work, schemaLocation),
	}}
	m, err := b.inTurn(b.timed(ctx, b.check(folder, "--require-checked", ".")), b.timed(ctx, loop))
	if err != nil {
		return nil, err
	}
	return []row{{fmt.Sprintf("`check`: %d overlays", overlayCount), "kustomize and kubeconform", "s", m[0][0], m[1][0]}}, nil
}
