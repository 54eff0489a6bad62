// Package release chooses the Kubernetes release that this process behaves as.
//
// Upstream keeps its feature gates and effective version in globals, so the
// first choice holds for the life of the process.
package release

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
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
	gates   featuregate.MutableVersionedFeatureGate
}

// Parse reads a release written as 1.36, v1.36 or 1.36.2. Empty means Newest.
func Parse(text string) (*version.Version, error) {
	v, err := version.ParseMajorMinor(cmp.Or(text, Newest))
	if err != nil || v.LessThan(version.MustParse(Oldest)) || v.GreaterThan(version.MustParse(Newest)) {
		return nil, fmt.Errorf("unsupported Kubernetes version %q: choose one from %s to %s", text, Oldest, Newest)
	}
	return v, nil
}

// Settings are the choices that make one API server's answers differ from another's.
// The zero value is the newest release with its defaults.
type Settings struct {
	// Version is as for Parse.
	Version       string
	FeatureGates  map[string]bool
	RuntimeConfig map[string]string
}

// ErrGlobal is in the error for settings that differ from those that the process has already taken.
var ErrGlobal = errors.New("feature gates are global to it")

// Emulate makes the process behave as the given release, with the given feature
// gates. It fails if an earlier call chose otherwise. It returns the release, and
// the runtime configuration to hand to upstream.
func Emulate(settings Settings) (v *version.Version, runtimeConfig map[string]string, err error) {
	if v, err = Parse(settings.Version); err != nil {
		return nil, nil, err
	}
	if runtimeConfig, err = WithoutRemovedAPIs(v, settings.RuntimeConfig); err != nil {
		return nil, nil, err
	}
	features, err := WithoutRemovedGates(v, settings.FeatureGates)
	if err != nil {
		return nil, nil, fmt.Errorf("feature gates: %w", err)
	}
	return v, runtimeConfig, setGlobals(v, features)
}

func setGlobals(v *version.Version, features map[string]bool) error {
	chosen.Lock()
	defer chosen.Unlock()
	if chosen.version != nil && !chosen.version.EqualTo(v) {
		return fmt.Errorf("cannot be Kubernetes %s: this process already behaves as %s, and %w", v, chosen.version, ErrGlobal)
	}
	effective, gates := compatibility.DefaultComponentGlobalsRegistry.ComponentGlobalsOrRegister(basecompatibility.DefaultKubeComponent, nil, nil)
	// On a copy first, since a failed attempt leaves the gates unusable.
	wanted := gates.DeepCopyAndReset()
	if len(features) > 0 { // that copy lacks the dependencies between gates
		if err := wanted.AddDependencies(gates.Dependencies()); err != nil {
			return err
		}
	}
	if err := choose(wanted, v, features); err != nil {
		return fmt.Errorf("feature gates: %w", err)
	}
	if chosen.version != nil {
		return requireSameGates(wanted, chosen.gates)
	}
	effective.SetEmulationVersion(v)
	if err := choose(gates, v, features); err != nil {
		return fmt.Errorf("emulating Kubernetes %s: %w", v, err)
	}
	chosen.version, chosen.gates = v, wanted
	return nil
}

// requireSameGates also compares the gates that were left at their default, so
// that nobody inherits an earlier caller's choice without knowing.
func requireSameGates(wanted, inUse featuregate.MutableVersionedFeatureGate) error {
	for _, name := range slices.Sorted(maps.Keys(inUse.GetAll())) {
		if on := inUse.Enabled(name); on != wanted.Enabled(name) {
			return fmt.Errorf("this process already runs with %s=%t, and %w: "+
				"give every server and check in a process the same gates", name, on, ErrGlobal)
		}
	}
	return nil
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
	info.GitVersion, info.GitCommit, info.GitTreeState = GitVersion(n.EmulationVersion().String()), "", ""
	if info.GitVersion != Built {
		info.Minor = info.EmulationMinor
	}
	return info
}

// GitVersion is what a server of a release such as "1.36" calls itself. Charts choose their APIs by it.
func GitVersion(release string) string {
	if release == Newest {
		return Built
	}
	return "v" + release + ".0"
}
