package jsonschema

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/crdkit/crdkit/internal/system/atomicfile"
)

func fileName(kind schema.GroupVersionKind) string {
	return cmp.Or(kind.Group, "v1") + "/" + strings.ToLower(kind.Kind) + "_" + kind.Version + ".json"
}

// checkNames applies the server's rules to the names that become a path.
func checkNames(kind schema.GroupVersionKind) error {
	switch {
	case len(validation.IsDNS1123Subdomain(kind.Group)) > 0 || !strings.Contains(kind.Group, "."):
		return fmt.Errorf("group %q must be a domain name with at least one dot", kind.Group)
	case len(validation.IsDNS1035Label(strings.ToLower(kind.Kind))) > 0:
		return fmt.Errorf("kind %q must be a DNS label, apart from its case", kind.Kind)
	case len(validation.IsDNS1035Label(kind.Version)) > 0:
		return fmt.Errorf("version %q must be a DNS label", kind.Version)
	}
	return nil
}

func writeFiles(ctx context.Context, folder string, files map[string]*node) (written int, err error) {
	output, err := atomicfile.OpenFolder(folder)
	if err != nil {
		return 0, err
	}
	defer func() { _ = output.Close() }()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := ctx.Err(); err != nil {
			return written, err
		}
		if err := writeFile(ctx, output, name, files[name]); err != nil {
			return written, fmt.Errorf("writing %s in %s: %w", name, folder, err)
		}
		written++
	}
	return written, nil
}

// writeFile renames into place, so that an editor never reads half a schema.
func writeFile(ctx context.Context, output *atomicfile.Folder, name string, document *node) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		return err
	}
	return output.Write(ctx, name, text.Bytes())
}
