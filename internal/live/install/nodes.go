package install

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// controllerGrace is how long a Deployment may go unobserved before runsNoPods is asked.
const controllerGrace = 2 * time.Second

var errNoNodes = errors.New("the server has no nodes and nothing acts on Deployments (crdkit serve needs --nodes)")

// runsNoPods tells a bare API server from a cluster that is scaling up from no nodes: that one has a
// controller manager, which publishes kube-root-ca.crt. If the user may not look, the answer is no.
func (in installer) runsNoPods(ctx context.Context, namespace string) bool {
	nodes, err := in.client.Resource(corev1.SchemeGroupVersion.WithResource("nodes")).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil || len(nodes.Items) > 0 {
		return false
	}
	_, err = in.client.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(namespace).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{})
	return apierrors.IsNotFound(err)
}
