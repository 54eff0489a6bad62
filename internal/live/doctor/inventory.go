package doctor

import (
	"context"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdkit/crdkit/internal/live"
)

// inventory reads each cluster-wide list at most once, for all CRDs.
type inventory struct {
	*live.Cluster
	validating          func() (*admissionv1.ValidatingWebhookConfigurationList, error)
	mutating            func() (*admissionv1.MutatingWebhookConfigurationList, error)
	deployments         func() (*appsv1.DeploymentList, error)
	roles               func() (*rbacv1.RoleList, error)
	clusterRoles        func() (*rbacv1.ClusterRoleList, error)
	roleBindings        func() (*rbacv1.RoleBindingList, error)
	clusterRoleBindings func() (*rbacv1.ClusterRoleBindingList, error)
}

func newInventory(ctx context.Context, cluster *live.Cluster) *inventory {
	admission, rbac := cluster.Kube.AdmissionregistrationV1(), cluster.Kube.RbacV1()
	return &inventory{
		Cluster:             cluster,
		validating:          once(ctx, admission.ValidatingWebhookConfigurations().List),
		mutating:            once(ctx, admission.MutatingWebhookConfigurations().List),
		deployments:         once(ctx, cluster.Kube.AppsV1().Deployments("").List),
		roles:               once(ctx, rbac.Roles("").List),
		clusterRoles:        once(ctx, rbac.ClusterRoles().List),
		roleBindings:        once(ctx, rbac.RoleBindings("").List),
		clusterRoleBindings: once(ctx, rbac.ClusterRoleBindings().List),
	}
}

func once[List any](ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error)) func() (List, error) {
	return sync.OnceValues(func() (List, error) { return list(ctx, metav1.ListOptions{}) })
}
