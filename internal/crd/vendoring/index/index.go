// Package index knows where widely used projects keep their CRDs. It holds
// addresses, and never the CRDs themselves.
package index

import (
	_ "embed"
	"maps"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/crdkit/crdkit/internal/cli/config"
)

//go:embed projects.yaml
var text []byte

type project struct {
	config.Source `yaml:",inline"`
	// Kinds tells apart projects that share an API group.
	Kinds []string `yaml:"kinds"`
}

var projects = sync.OnceValue(func() (all map[string]project) {
	_ = yaml.Unmarshal(text, &all) // it is built in, and tested
	return all
})

// Names lists the projects in order.
func Names() []string { return slices.Sorted(maps.Keys(projects())) }

// Source says where a project's CRDs are.
func Source(name string) (config.Source, bool) {
	p, ok := projects()[name]
	return p.Source, ok
}

// Defining names the project that defines a kind, or gives "".
func Defining(group, kind string) string {
	for name, p := range projects() {
		if slices.Contains(p.Groups, group) && (len(p.Kinds) == 0 || slices.Contains(p.Kinds, kind)) {
			return name
		}
	}
	return ""
}
