package helm

import (
	"fmt"
	"maps"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
)

// largeOutput is the size from which parsing a template's output takes longer than remembering it.
const largeOutput = 32 << 10

type outputKey struct{ template, text string }

// sortManifests is Helm's SortManifests, which parses each document only to learn its kind. A large
// output, such as a CRD, is mostly the same for all sets of values. So it is parsed once, and Helm then sorts short stand-ins.
func (l *loaded) sortManifests(texts map[string]string) ([]*release.Hook, []releaseutil.Manifest, error) {
	const standInStart = "# crdkit stand-in "
	texts, originals := maps.Clone(texts), map[string]releaseutil.Manifest{}
	for template, text := range texts {
		if len(text) < largeOutput {
			continue
		}
		own := once(l, outputKey{template, text}, func() []releaseutil.Manifest {
			hooks, manifests, err := releaseutil.SortManifests(map[string]string{template: text}, nil, releaseutil.InstallOrder)
			if err != nil || len(hooks) > 0 {
				return nil
			}
			return manifests
		})
		var standIns []string
		for _, m := range own {
			standIn := fmt.Sprintf("%s%d\nkind: %q", standInStart, len(originals), m.Head.Kind)
			originals[template+standIn], standIns = m, append(standIns, standIn)
		}
		if len(own) > 0 {
			texts[template] = strings.Join(standIns, "\n---\n")
		}
	}
	hooks, manifests, err := releaseutil.SortManifests(texts, nil, releaseutil.InstallOrder)
	for i, m := range manifests {
		if strings.HasPrefix(m.Content, standInStart) {
			if original, ok := originals[m.Name+strings.TrimSpace(m.Content)]; ok {
				manifests[i] = original
			}
		}
	}
	return hooks, manifests, err
}
