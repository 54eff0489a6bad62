package release_test

import (
	"strings"
	"testing"

	_ "k8s.io/apiserver/pkg/features" // registers the gates

	"github.com/crdkit/crdkit/internal/release"
)

func TestLaterCallerInheritsNoGate(t *testing.T) {
	emulate := func(gates map[string]bool) error {
		_, _, err := release.Emulate(release.Settings{FeatureGates: gates})
		return err
	}
	for range 2 {
		if err := emulate(map[string]bool{"CBORServingAndStorage": true}); err != nil {
			t.Fatal(err)
		}
	}
	if err := emulate(map[string]bool{"CBORServingAndStorage": true, "WatchList": true}); err != nil {
		t.Errorf("naming a gate's default is no difference, but got %v", err)
	}
	for _, gates := range []map[string]bool{nil, {"CBORServingAndStorage": false}} {
		if err := emulate(gates); err == nil || !strings.Contains(err.Error(), "already runs with CBORServingAndStorage=true") {
			t.Errorf("%v: got %v, want a refusal that names the gate", gates, err)
		}
	}
}
