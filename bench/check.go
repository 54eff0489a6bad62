//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// schemaLocation tells kubeconform where crdkit schema writes.
const schemaLocation = "schemas/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json"

func (b *bench) check(folder string, arguments ...string) command {
	return command{folder: folder, line: append([]string{b.crdkit, "check"}, arguments...)}
}

func (b *bench) checkBulk(folder string, flags ...string) command {
	return b.check(folder, append(flags, "--require-checked", "--crds", "crds", "manifests")...)
}

func (b *bench) writeBuiltInSchemas(ctx context.Context) error {
	_, _, err := b.output(ctx, command{folder: b.work, line: []string{b.crdkit, "schema", "--builtin", "-d", "schemas"}})
	return err
}

func (b *bench) bulk(ctx context.Context) ([]row, error) {
	folder, err := b.writeBulk(ctx, bulkObjects)
	if err != nil {
		return nil, err
	}
	if _, _, err := b.output(ctx, command{folder: folder, line: []string{b.crdkit, "schema", "--builtin", "--crds", "crds", "-d", "schemas"}}); err != nil {
		return nil, err
	}
	kubeconform := command{folder: folder, line: []string{
		b.peer("kubeconform"), "-strict", "-schema-location", schemaLocation, "manifests",
	}}
	noBuild := b.checkBulk(folder, "--no-build")
	m, err := b.inTurn(b.timed(ctx, b.checkBulk(folder)), b.timed(ctx, kubeconform), b.timed(ctx, noBuild))
	if err != nil {
		return nil, err
	}
	return []row{
		{"`check`: 50,000 objects", "kubeconform", "s", m[0][0], m[1][0]},
		{"Its peak memory", "kubeconform", "MB", m[0][1], m[1][1]},
		{"`check --no-build`: 50,000 objects", "kubeconform", "s", m[2][0], m[1][0]},
		{"Its peak memory", "kubeconform", "MB", m[2][1], m[1][1]},
	}, nil
}

func (b *bench) scale(ctx context.Context) ([]row, error) {
	usual, usualErr := b.writeBulk(ctx, bulkObjects)
	large, largeErr := b.writeBulk(ctx, 10*bulkObjects)
	if err := errors.Join(usualErr, largeErr); err != nil {
		return nil, err
	}
	m, err := b.inTurn(b.timed(ctx, b.checkBulk(large)), b.timed(ctx, b.checkBulk(usual)))
	if err != nil {
		return nil, err
	}
	return []row{
		{"`check`: 500,000 objects", "crdkit on 50,000", "s", m[0][0], m[1][0]},
		{"Its peak memory", "crdkit on 50,000", "MB", m[0][1], m[1][1]},
	}, nil
}

func (b *bench) corpus(ctx context.Context) ([]row, error) {
	projects, err := filepath.Glob(filepath.Join(b.shared, "corpus", "*", "slips.yaml"))
	if len(projects) == 0 {
		return nil, errors.Join(err, fmt.Errorf("%s holds no corpus", b.shared))
	}
	var ours, theirs []command
	for _, file := range projects {
		project, arguments := filepath.Dir(file), []string{"manifests", "slips.yaml"}
		if _, err := os.Stat(filepath.Join(project, "crds")); err == nil {
			arguments = append([]string{"--crds", "crds"}, arguments...)
		}
		check := b.check(project, append([]string{"-o", "json"}, arguments...)...)
		check.mayFindErrors = true
		ours, theirs = append(ours, check), append(theirs, command{folder: project, line: append([]string{b.peer("record")}, arguments...)})
	}
	m, err := b.inTurn(b.timed(ctx, ours...), b.timed(ctx, theirs...))
	if err != nil {
		return nil, err
	}
	return []row{{fmt.Sprintf("`check`: %d projects, one run each", len(projects)), "`record`", "s", m[0][0], m[1][0]}}, nil
}

func (b *bench) gatewayCRDs() string { return filepath.Join(b.shared, "corpus", "gateway-api", "crds") }

func (b *bench) smallFile(ctx context.Context) ([]row, error) {
	if err := os.WriteFile(filepath.Join(b.work, "gateway.yaml"), gatewayManifests, 0o600); err != nil {
		return nil, err
	}
	m, err := b.inTurn(
		b.timed(ctx, b.check(b.work, "--require-checked", "--crds", b.gatewayCRDs(), "gateway.yaml")),
		b.timed(ctx, command{folder: b.work, line: []string{b.peer("record"), "--crds", b.gatewayCRDs(), "gateway.yaml"}}))
	if err != nil {
		return nil, err
	}
	return []row{{"`check`: 3 objects, with Gateway API's CRDs", "`record`", "s", m[0][0], m[1][0]}}, nil
}

func (b *bench) manyCRDs(ctx context.Context) ([]row, error) {
	many, err := b.writeCRDs(1000)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(b.work, "certificate.yaml"), certificateManifest, 0o600); err != nil {
		return nil, err
	}
	own := filepath.Join(b.shared, "corpus", "cert-manager", "crds", "cert-manager.io_certificates.yaml")
	m, err := b.inTurn(
		b.timed(ctx, b.check(b.work, "--require-checked", "--crds", many, "certificate.yaml")),
		b.timed(ctx, b.check(b.work, "--require-checked", "--crds", own, "certificate.yaml")))
	if err != nil {
		return nil, err
	}
	return []row{{"`check`: 1 object, with 1,000 CRDs", "crdkit with its one CRD", "s", m[0][0], m[1][0]}}, nil
}

// oneObject shows what it costs to start the program, beside an earlier release.
func (b *bench) oneObject(ctx context.Context) ([]row, error) {
	folder, err := b.writeTree(map[string]string{"map.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n"})
	if err != nil {
		return nil, err
	}
	// How a file was written decides how the kernel maps it, which changes this time by a third. So both are copied.
	var trials []trial
	for i, program := range []string{b.crdkit, b.peer("crdkit")} {
		copied := filepath.Join(folder, fmt.Sprint("crdkit", i))
		if _, _, err := b.output(ctx, command{line: []string{"cp", program, copied}}); err != nil {
			return nil, err
		}
		trials = append(trials, b.timed(ctx, command{folder: folder, line: []string{copied, "check", "map.yaml"}}))
	}
	m, err := b.inTurn(trials...)
	if err != nil {
		return nil, err
	}
	return []row{{"`check`: 1 built-in object", "crdkit at 87f279d", "s", m[0][0], m[1][0]}}, nil
}
