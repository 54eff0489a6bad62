package nodes

import (
	"fmt"
	"net/netip"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	. "github.com/crdkit/crdkit/internal/testkit"
)

func TestAddressesAreUniqueAndReused(t *testing.T) {
	const number = 300
	node, p := newNode(number), &placements{nodes: map[string]*placedPods{}}
	pod := func(i int) *corev1.Pod {
		return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: types.UID(fmt.Sprint(i))}, Spec: corev1.PodSpec{NodeName: node.Name}}
	}
	restored := pod(0)
	restored.Status = corev1.PodStatus{StartTime: &metav1.Time{}, PodIP: podAddress(number, 7)}
	p.restore(restored)
	seen := map[string]bool{restored.Status.PodIP: true}
	for i := 1; i < 254; i++ {
		address := Must(p.allocate(pod(i), number))(t)
		if seen[address] || !netip.MustParsePrefix(node.Spec.PodCIDR).Contains(netip.MustParseAddr(address)) {
			t.Fatalf("%s is taken, or outside %s", address, node.Spec.PodCIDR)
		}
		seen[address] = true
	}
	if address, err := p.allocate(pod(254), number); err == nil {
		t.Fatalf("a full range gave %s", address)
	}
	p.release(node.Name, restored.UID)
	if address := Must(p.allocate(pod(254), number))(t); address != restored.Status.PodIP {
		t.Errorf("got %s, not the free address", address)
	}
}
