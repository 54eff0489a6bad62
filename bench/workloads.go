//go:build linux

package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

const bulkObjects = 50_000

var (
	//go:embed testdata/gateway.yaml
	gatewayManifests []byte
	//go:embed testdata/certificate.yaml
	certificateManifest []byte
	//go:embed testdata/crd.json
	probeCRD string
)

// writeTree returns a new folder with some files, by their paths.
func (b *bench) writeTree(tree map[string]string) (string, error) {
	folder, err := os.MkdirTemp(b.work, "tree-")
	for name, text := range tree {
		if path := filepath.Join(folder, name); err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
		}
	}
	return folder, err
}

// writeBulk returns a folder with crds/ and manifests/.
func (b *bench) writeBulk(ctx context.Context, objects int) (folder string, err error) {
	folder = filepath.Join(b.work, "bulk-"+strconv.Itoa(objects))
	if _, err = os.Stat(folder); err != nil {
		_, _, err = b.output(ctx, command{line: []string{filepath.Join(b.shared, "tools", "bulk"), folder, strconv.Itoa(objects)}})
	}
	return folder, err
}

var crdGroup = regexp.MustCompile(`(?m)^  group: (\S+)$`)

// writeCRDs returns a folder with the corpus's CRDs, and copies of them in other groups.
func (b *bench) writeCRDs(count int) (string, error) {
	folder := filepath.Join(b.work, "many-crds")
	originals, err := filepath.Glob(filepath.Join(b.shared, "corpus", "*", "crds", "*"))
	if len(originals) == 0 {
		return "", errors.Join(err, fmt.Errorf("%s holds no corpus", b.shared))
	}
	if err := os.Mkdir(folder, 0o700); err != nil {
		return "", err
	}
	for i, written := 0, 0; written < count; i++ {
		text, err := os.ReadFile(originals[i%len(originals)])
		if err != nil {
			return "", err
		}
		groups := map[string]bool{}
		for _, match := range crdGroup.FindAllSubmatch(text, -1) {
			groups[string(match[1])] = true
			written++
		}
		for group := range groups {
			if round := i / len(originals); round > 0 {
				text = bytes.ReplaceAll(text, []byte(group+"\n"), fmt.Appendf(nil, "%s.copy%d.example\n", group, round))
			}
		}
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprintf("%04d.yaml", i)), text, 0o600); err != nil {
			return "", err
		}
	}
	return folder, nil
}
