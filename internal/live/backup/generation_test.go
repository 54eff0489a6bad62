package backup

import (
	"context"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	. "github.com/crdkit/crdkit/internal/testkit"
)

func parse(t *testing.T, text string) (content map[string]any) {
	Check(t, utilyaml.Unmarshal([]byte(text), &content))
	return content
}

func TestStatusAt(t *testing.T) {
	for _, c := range []struct {
		name       string
		saved, now int64
		status     string
		want       string
	}{
		{"current", 5, 1, "{observedGeneration: 5}", "{observedGeneration: 1}"},
		{"stale", 5, 1, "{observedGeneration: 1}", "{observedGeneration: 0}"},
		{"current, overwriting", 2, 7, "{observedGeneration: 2}", "{observedGeneration: 7}"},
		{"stale, overwriting", 5, 3, "{observedGeneration: 3}", "{observedGeneration: 2}"},
		{"never observed", 5, 1, "{observedGeneration: -1}", "{observedGeneration: -1}"},
		{"already ahead", 1, 1, "{observedGeneration: 5}", "{observedGeneration: 0}"},
		{"generation not saved", 0, 1, "{observedGeneration: 5, conditions: [{observedGeneration: 1}]}", "{observedGeneration: 0, conditions: [{observedGeneration: 1}]}"},
		{"in a string", 5, 1, "{observedGeneration: '5'}", "{observedGeneration: '1'}"},
		{"a hash", 5, 1, "{observedGeneration: 5b7d}", "{observedGeneration: 5b7d}"},
		{"each condition", 5, 1, "{conditions: [{observedGeneration: 5}, {observedGeneration: 4}, {}, x]}", "{conditions: [{observedGeneration: 1}, {observedGeneration: 0}, {}, x]}"},
		{"nested conditions", 5, 1, "{parents: [{conditions: [{observedGeneration: 5}]}]}", "{parents: [{conditions: [{observedGeneration: 1}]}]}"},
		{"another object's", 5, 1, "{child: {observedGeneration: 5, conditions: [{observedGeneration: 9}]}}", "{child: {observedGeneration: 5, conditions: [{observedGeneration: 9}]}}"},
	} {
		saved := &unstructured.Unstructured{Object: map[string]any{"status": parse(t, c.status)}}
		saved.SetGeneration(c.saved)
		if diff := cmp.Diff(any(parse(t, c.want)), statusAt(saved, c.now)); diff != "" {
			t.Errorf("%s: %s", c.name, diff)
		}
	}
}

// addObserved makes a pot whose status is behind its generation, which is at least 3, by lag.
func (p pots) addObserved(name, subresources string, lag int64) {
	Must(p.Create(p.T.Context(), newPot(name, map[string]any{}), metav1.CreateOptions{}))(p.T)
	p.setSize(name, 1)
	p.setSize(name, 2)
	path, generation := "/apis/example.com/v1/pots/"+name+"/status", int64(3)
	if subresources == noSubresource {
		path, generation = "/apis/example.com/v1/pots/"+name, 4
	}
	p.Cluster.Patch(path, fmt.Sprintf("{status: {fired: true, observedGeneration: %d, conditions: [{type: Ready, observedGeneration: %[1]d}]}}", generation-lag))
}

func (p pots) setSize(name string, size int) {
	p.Cluster.Patch("/apis/example.com/v1/pots/"+name, fmt.Sprintf("{spec: {size: %d}}", size))
}

func (p pots) expectStatus(when, name string, current bool) {
	p.T.Helper()
	pot := p.get(name)
	status := pot.Object["status"].(map[string]any)
	for _, fields := range []any{status, status["conditions"].([]any)[0]} {
		observed := fields.(map[string]any)["observedGeneration"].(int64)
		if observed > pot.GetGeneration() || (observed == pot.GetGeneration()) != current {
			p.T.Errorf("%s: %s has generation %d and the status %v", when, name, pot.GetGeneration(), status)
		}
	}
}

func TestACurrentStatusStaysCurrentAndAStaleOneStale(t *testing.T) {
	for _, subresources := range []string{withSubresource, noSubresource} {
		t.Run(subresources, func(t *testing.T) {
			t.Parallel()
			p := startPots(t, subresources, anyObject)
			p.addObserved("current", subresources, 0)
			p.addObserved("stale", subresources, 1)
			path := p.save()
			restore := func(when string, options Options) {
				p.restore(path, options)
				p.expectStatus(when, "current", true)
				p.expectStatus(when, "stale", false)
			}
			restore("overwriting equal objects", Options{Overwrite: true})
			p.deleteAll()
			restore("creating", Options{})
			p.setSize("current", 9)
			p.setSize("stale", 9)
			restore("overwriting changed objects", Options{Overwrite: true})

			p.deleteAll()
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			_, err := Restore(ctx, p.Cluster.Cluster, path, Options{Progress: func(done, total int64) {
				if done == total-2 { // both objects exist, and neither is finished
					interrupt()
				}
			}})
			if err == nil {
				t.Fatal("it was not interrupted")
			}
			p.setSize("current", 9)
			p.restore(path, Options{})
			p.expectStatus("changed before the restore was resumed", "current", false)
		})
	}
}

func TestAStaleStatusComesBackWhereZeroIsForbidden(t *testing.T) {
	for _, subresources := range []string{withSubresource, noSubresource} {
		t.Run(subresources, func(t *testing.T) {
			t.Parallel()
			p := startPots(t, subresources, "{type: object, x-kubernetes-preserve-unknown-fields: true, properties: {observedGeneration: {type: integer, minimum: 1}}}")
			p.addObserved("stale", subresources, 1)
			path := p.save()
			p.deleteAll()
			p.restore(path, Options{})
			pot := p.get("stale")
			status := pot.Object["status"].(map[string]any)
			if observed, _ := observedGenerationOf(status); status["fired"] != true || observed >= pot.GetGeneration() {
				t.Errorf("it has generation %d and the status %v", pot.GetGeneration(), status)
			}
		})
	}
}
