package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/check"
	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/crd/vendoring/index"
	"github.com/crdkit/crdkit/internal/report"
)

// addMissing vendors each indexed project whose kinds a check of paths leaves unchecked.
func (r vendorRun) addMissing(ctx context.Context, cmd *cobra.Command, paths []string) error {
	var c checkCommand
	if err := c.configure(cmd); err != nil {
		return err
	}
	c.Previous, c.Changed, c.SchemaLocations = "", false, nil
	projects, unknown := map[string]bool{}, map[string]bool{}
	restore := muteKustomize()
	_, err := check.Stream(ctx, inputPaths(paths), c.Options, func(object check.Object) error {
		kind := schema.FromAPIVersionAndKind(object.APIVersion, object.Kind)
		if object.Status != check.Unchecked || kind.Group == "kustomize.config.k8s.io" || kind.Kind == "" {
			return nil
		}
		if name := index.Defining(kind.Group, kind.Kind); name == "" {
			unknown[kind.Group+" is not in the index; add its CRDs with --from"] = true
		} else if slices.Contains(r.project.Names(), name) {
			unknown[fmt.Sprintf("%s is vendored, but lacks %s", name, kind.GroupKind())] = true
		} else {
			projects[name] = true
		}
		return nil
	})
	if restore(); err != nil {
		return err
	}
	var failures []error
	for _, name := range slices.Sorted(maps.Keys(projects)) {
		source, err := r.project.Complete(name, config.Source{}, false)
		if err == nil {
			err = r.add(ctx, name, source)
		}
		failures = append(failures, err)
	}
	for _, line := range slices.Sorted(maps.Keys(unknown)) {
		fmt.Println(report.Printable("review: " + line))
	}
	if len(projects)+len(unknown) == 0 {
		fmt.Println("no CRD is missing")
	}
	return errors.Join(failures...)
}
