// Package release chooses the Kubernetes release that this process behaves as.
//
// Upstream keeps its feature gates and effective version in globals, so the
// first choice holds for the life of the process.
package release

import (
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	basecompatibility "k8s.io/component-base/compatibility"
	baseversion "k8s.io/component-base/version"
)

const (
	// Built is the release whose code is linked in.
	Built = "v1.37.2"
	// Newest is the default, and the latest release that can be chosen.
	Newest = baseversion.DefaultKubeBinaryVersion
	// Oldest is as far back as upstream emulates: three releases.
	Oldest = "1.34"
)

var chosen struct {
	sync.Mutex
	version *version.Version
}

// Parse reads a release written as 1.36, v1.36 or 1.36.2. Empty means Newest.
func Parse(text string) (*version.Version, error) {
	if text == "" {
		text = Newest
	}
	v, err := version.ParseMajorMinor(text)
	if err != nil || v.LessThan(version.MustParse(Oldest)) || v.GreaterThan(version.MustParse(Newest)) {
		return nil, fmt.Errorf("unsupported Kubernetes version %q: choose one from %s to %s", text, Oldest, Newest)
	}
	return v, nil
}

// Emulate makes the process behave as the given release, and returns it. It
// fails if another one was chosen before.
func Emulate(text string) (*version.Version, error) {
	v, err := Parse(text)
	if err != nil {
		return nil, err
	}
	chosen.Lock()
	defer chosen.Unlock()
	if chosen.version != nil {
		if !chosen.version.EqualTo(v) {
			return nil, fmt.Errorf("cannot be Kubernetes %s: this process already behaves as %s, and feature gates are global to it", v, chosen.version)
		}
		return v, nil
	}
	effective, gates := compatibility.DefaultComponentGlobalsRegistry.ComponentGlobalsOrRegister(basecompatibility.DefaultKubeComponent, nil, nil)
	if !effective.EmulationVersion().EqualTo(v) {
		effective.SetEmulationVersion(v)
		if err := gates.SetEmulationVersionAndMinCompatibilityVersion(v, effective.MinCompatibilityVersion()); err != nil {
			return nil, fmt.Errorf("emulating Kubernetes %s: %w", v, err)
		}
	}
	chosen.version = v
	return v, nil
}

// Effective is upstream's view of the chosen release.
func Effective() basecompatibility.EffectiveVersion {
	return compatibility.DefaultComponentGlobalsRegistry.EffectiveVersionFor(basecompatibility.DefaultKubeComponent)
}
