package apiserver

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/admission"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/kubernetes"
	"k8s.io/kubernetes/pkg/registry/core/service/ipallocator"
)

// serviceGate holds writes of Services until addresses can be allocated. The
// allocators need up to 100 ms longer than the rest of the server, no health
// check covers them, and until then they report that their ranges are full.
type serviceGate struct {
	*admission.Handler
	open chan struct{}
}

const probeService = "crdkit-allocator-probe"

func newServiceGate() serviceGate {
	return serviceGate{admission.NewHandler(admission.Create, admission.Update), make(chan struct{})}
}

func (g serviceGate) Admit(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	if a.GetResource().GroupResource() != corev1.Resource("services") || a.IsDryRun() && a.GetName() == probeService {
		return nil
	}
	select {
	case <-g.open:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// probe is the start-up hook that opens the gate once a dry run gets its addresses.
func (g serviceGate) probe(hook genericserver.PostStartHookContext) error {
	client, err := kubernetes.NewForConfig(hook.LoopbackClientConfig)
	if err != nil {
		return err
	}
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: probeService},
		Spec:       corev1.ServiceSpec{IPFamilyPolicy: new(corev1.IPFamilyPolicyPreferDualStack), Ports: []corev1.ServicePort{{Port: 443}}},
	}
	go func() {
		defer close(g.open)
		_ = wait.PollUntilContextTimeout(hook, 50*time.Millisecond, 10*time.Second, false, func(ctx context.Context) (bool, error) {
			_, err := client.CoreV1().Services(metav1.NamespaceDefault).Create(ctx, service, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return err == nil || !strings.Contains(err.Error(), ipallocator.ErrNotReady.Error()), nil
		})
	}()
	return nil
}
