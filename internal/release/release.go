// Package release chooses the Kubernetes release that this process behaves as.
//
// Upstream keeps its feature gates and effective version in globals, so the
// first choice holds for the life of the process.
package release

import (
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"
	machineryversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	basecompatibility "k8s.io/component-base/compatibility"
	"k8s.io/component-base/featuregate"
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

// Emulate makes the process behave as the given release, with the given feature
// gates, and returns the release. It fails if an earlier call chose otherwise.
func Emulate(text string, features map[string]bool) (*version.Version, error) {
	v, err := Parse(text)
	if err != nil {
		return nil, err
	}
	chosen.Lock()
	defer chosen.Unlock()
	effective, gates := compatibility.DefaultComponentGlobalsRegistry.ComponentGlobalsOrRegister(basecompatibility.DefaultKubeComponent, nil, nil)
	if chosen.version != nil && !chosen.version.EqualTo(v) {
		return nil, fmt.Errorf("cannot be Kubernetes %s: this process already behaves as %s, and feature gates are global to it", v, chosen.version)
	}
	// On a copy first, since a failed attempt leaves the gates unusable.
	trial := gates.DeepCopy()
	if chosen.version == nil {
		trial = gates.DeepCopyAndReset()
	}
	if err := choose(trial, v, features); err != nil {
		return nil, fmt.Errorf("feature gates: %w", err)
	}
	if chosen.version != nil {
		for name, on := range features {
			if gates.Enabled(featuregate.Feature(name)) != on {
				return nil, fmt.Errorf("cannot set %s=%t: feature gates are global to this process, and already in use", name, on)
			}
		}
		return v, nil
	}
	effective.SetEmulationVersion(v)
	if err := choose(gates, v, features); err != nil {
		return nil, fmt.Errorf("emulating Kubernetes %s: %w", v, err)
	}
	chosen.version = v
	return v, nil
}

func choose(gates featuregate.MutableVersionedFeatureGate, v *version.Version, features map[string]bool) error {
	if !gates.EmulationVersion().EqualTo(v) {
		if err := gates.SetEmulationVersionAndMinCompatibilityVersion(v, v.SubtractMinor(1)); err != nil {
			return err
		}
	}
	if len(features) == 0 {
		return nil
	}
	return gates.SetFromMap(features)
}

// Effective is upstream's view of the chosen release.
func Effective() basecompatibility.EffectiveVersion {
	return named{compatibility.DefaultComponentGlobalsRegistry.EffectiveVersionFor(basecompatibility.DefaultKubeComponent)}
}

// named gives the version that the stock program gets from its linker flags.
// Without one it calls itself v0.0.0, which kubectl and Helm refuse.
type named struct {
	basecompatibility.EffectiveVersion
}

func (n named) Info() *machineryversion.Info {
	info := n.EffectiveVersion.Info()
	info.GitVersion, info.GitCommit, info.GitTreeState = Built, "", ""
	// Charts choose their APIs by this, so it must be the release that is served.
	if emulated := n.EmulationVersion(); emulated.String() != Newest {
		info.GitVersion, info.Minor = fmt.Sprintf("v%s.0", emulated), info.EmulationMinor
	}
	return info
}
