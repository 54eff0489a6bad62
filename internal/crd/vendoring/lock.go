package vendoring

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/system/atomicfile"
)

func writeLock(l config.Lock, path string) error {
	text := bytes.NewBufferString("# Written by crdkit vendor. Commit it, and do not edit it.\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(l), encoder.Close()); err != nil {
		return err
	}
	return atomicfile.Write(path, 0o644, text)
}

func digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }
