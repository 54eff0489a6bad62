package helm

import (
	"cmp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// part is a chart or one of its subcharts, as it was written. A subchart that is switched off has one too.
type part struct {
	// name is Helm's prefix for its templates, such as shop/charts/db.
	name string
	// scope is the path of its values among those of the top chart.
	scope        []string
	parent       *part
	subcharts    map[string]*part
	defaults     map[string]any
	dependencies []chart.Dependency
	templates    []*common.File
	raw          []*common.File
}

// partsOf must see a chart before ProcessDependencies, which renames and drops subcharts.
func partsOf(c *chart.Chart) *part { return newPart(c, c.Name(), nil) }

// maxPartDepth ends the search of subcharts, whose aliases multiply at each level.
const maxPartDepth = 6

func newPart(c *chart.Chart, key string, parent *part) *part {
	p := &part{name: key, parent: parent, subcharts: map[string]*part{}, defaults: c.Values, raw: c.Raw}
	if parent != nil {
		p.name, p.scope = parent.name+"/charts/"+key, below(parent.scope, key)
	}
	for _, template := range c.Templates {
		p.templates = append(p.templates, new(*template)) // a run changes its own
	}
	for _, dependency := range c.Metadata.Dependencies {
		p.dependencies = append(p.dependencies, *dependency)
	}
	for _, sub := range c.Dependencies() {
		var keys []string
		for _, dependency := range p.dependencies {
			if dependency.Name == sub.Name() {
				keys = append(keys, cmp.Or(dependency.Alias, dependency.Name))
			}
		}
		if len(keys) == 0 {
			keys = []string{sub.Name()}
		}
		for _, key := range keys {
			if len(p.scope) < maxPartDepth {
				p.subcharts[key] = newPart(sub, key, p)
			}
		}
	}
	return p
}

// all lists the part and those beneath it, parents first.
func (p *part) all() []*part {
	parts := []*part{p}
	for _, key := range sortedKeys(p.subcharts) {
		parts = append(parts, p.subcharts[key].all()...)
	}
	return parts
}

// owner returns the innermost part whose values hold a path.
func (p *part) owner(path []string) *part {
	if len(path) > 0 && p.subcharts[path[0]] != nil {
		return p.subcharts[path[0]].owner(path[1:])
	}
	return p
}

// holder takes Helm's name for a file, and returns the part that has it and its name there.
func (p *part) holder(name string) (*part, string) {
	for _, sub := range p.subcharts {
		if strings.HasPrefix(name, sub.name+"/") {
			return sub.holder(name)
		}
	}
	return p, strings.TrimPrefix(name, p.name+"/")
}

// file returns the content of one of the part's files, or nil.
func (p *part) file(name string) []byte {
	if i := slices.IndexFunc(p.raw, func(f *common.File) bool { return f.Name == name }); i >= 0 {
		return p.raw[i].Data
	}
	return nil
}

// source returns the text of a file, by Helm's name for it.
func (p *part) source(name string) string {
	holder, name := p.holder(name)
	return string(holder.file(name))
}
