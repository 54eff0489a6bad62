package apiserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	flowdefaults "k8s.io/apiserver/pkg/apis/flowcontrol/bootstrap"
	"k8s.io/apiserver/pkg/registry/rest"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
	"k8s.io/component-helpers/auth/rbac/reconciliation"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
	systemclasses "k8s.io/kubernetes/pkg/apis/scheduling/v1"
	"k8s.io/kubernetes/pkg/controlplane/controller/defaultservicecidr"
	rbacrest "k8s.io/kubernetes/pkg/registry/rbac/rest"
	schedulingrest "k8s.io/kubernetes/pkg/registry/scheduling/rest"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/bootstrappolicy"
)

// bootstrap holds the objects that every cluster starts with. Upstream's hooks wait a
// second and then post them one by one; here they go straight into storage.
type bootstrap struct {
	objects map[schema.GroupResource][]object
	// serviceRanges are for upstream's controller, which maintains the default ServiceCIDR.
	serviceRanges [2]net.IPNet

	// existing are the objects that createMissing found in storage.
	existing           []object
	servesServiceCIDRs bool
}

type object interface {
	runtime.Object
	metav1.Object
}

const serviceCIDRHook = "start-kubernetes-service-cidr-controller"

const bootstrapTimeout = 30 * time.Second

var serviceCIDRs = networkingv1.Resource("servicecidrs")

// newBootstrap also turns off the hooks that it replaces.
func newBootstrap(o options.CompletedOptions, config *genericserver.Config) *bootstrap {
	s := &bootstrap{objects: map[schema.GroupResource][]object{}, serviceRanges: [2]net.IPNet{o.PrimaryServiceClusterIPRange, o.SecondaryServiceClusterIPRange}}
	add := func(resource schema.GroupResource, o object) { s.objects[resource] = append(s.objects[resource], o) }
	for _, name := range o.SystemNamespaces {
		add(corev1.Resource("namespaces"), &corev1.Namespace{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}},
			Spec:       corev1.NamespaceSpec{Finalizers: []corev1.FinalizerName{corev1.FinalizerKubernetes}},
			Status:     corev1.NamespaceStatus{Phase: corev1.NamespaceActive},
		})
	}
	for _, class := range systemclasses.SystemPriorityClasses() {
		class.Generation = 1
		add(schedulingv1.Resource("priorityclasses"), class)
	}
	for _, flow := range slices.Concat(flowdefaults.MandatoryFlowSchemas, flowdefaults.SuggestedFlowSchemas) {
		add(flowcontrolv1.Resource("flowschemas"), flow)
	}
	for _, level := range slices.Concat(flowdefaults.MandatoryPriorityLevelConfigurations, flowdefaults.SuggestedPriorityLevelConfigurations) {
		add(flowcontrolv1.Resource("prioritylevelconfigurations"), level)
	}
	cidr := &networkingv1.ServiceCIDR{ObjectMeta: metav1.ObjectMeta{Name: defaultservicecidr.DefaultServiceCIDRName}}
	for _, ips := range s.serviceRanges {
		if ips.IP != nil {
			cidr.Spec.CIDRs = append(cidr.Spec.CIDRs, ips.String())
		}
	}
	add(serviceCIDRs, cidr)
	if !config.DisabledPostStartHooks.Has(rbacrest.PostStartHookName) {
		addRBAC(add)
	}
	config.DisabledPostStartHooks.Insert(rbacrest.PostStartHookName, schedulingrest.PostStartHookName, serviceCIDRHook)
	return s
}

func addRBAC(add func(schema.GroupResource, object)) {
	for _, role := range slices.Concat(bootstrappolicy.ClusterRoles(), bootstrappolicy.ControllerRoles()) {
		add(rbacv1.Resource("clusterroles"), &role)
	}
	for _, binding := range slices.Concat(bootstrappolicy.ClusterRoleBindings(), bootstrappolicy.ControllerRoleBindings()) {
		add(rbacv1.Resource("clusterrolebindings"), &binding)
	}
	for _, roles := range bootstrappolicy.NamespaceRoles() {
		for _, role := range roles {
			add(rbacv1.Resource("roles"), &role)
		}
	}
	for _, bindings := range bootstrappolicy.NamespaceRoleBindings() {
		for _, binding := range bindings {
			add(rbacv1.Resource("rolebindings"), &binding)
		}
	}
}

// createMissing stores the objects that do not exist yet.
func (s *bootstrap) createMissing(ctx context.Context, stores *stores) error {
	// etcd's client would wait for ever for a server that is not there.
	ctx, cancel := context.WithTimeout(ctx, bootstrapTimeout)
	defer cancel()
	s.servesServiceCIDRs = stores.find(serviceCIDRs) != nil
	var mu sync.Mutex
	var writes errgroup.Group
	writes.SetLimit(32) // concurrent writes share one fsync
	for resource, objects := range s.objects {
		store := stores.find(resource)
		if store == nil {
			continue
		}
		for _, wanted := range objects {
			writes.Go(func() error {
				stored := wanted.DeepCopyObject().(object)
				rest.FillObjectMetaSystemFields(stored)
				err := store.Create(ctx, path.Join(store.prefix, wanted.GetNamespace(), wanted.GetName()), stored, nil, 0)
				if !storage.IsExist(err) {
					return err
				}
				mu.Lock()
				defer mu.Unlock()
				s.existing = append(s.existing, wanted)
				return nil
			})
		}
	}
	if err := writes.Wait(); err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("storing the default objects: etcd did not answer in time: %w", err)
	} else if err != nil {
		return fmt.Errorf("storing the default objects: %w", err)
	}
	return nil
}

// reconcileExisting is the start-up hook that brings existing roles and bindings up to date,
// by upstream's rules.
func (s *bootstrap) reconcileExisting(hook genericserver.PostStartHookContext) error {
	client, err := kubernetes.NewForConfig(hook.LoopbackClientConfig)
	if err != nil {
		return err
	}
	if s.servesServiceCIDRs {
		go defaultservicecidr.NewController(s.serviceRanges[0], s.serviceRanges[1], client).Start(hook)
	}
	for _, wanted := range s.existing {
		// The error is only logged: the stored object still works, and a failed hook ends the process.
		if err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return reconcile(client, wanted) }); err != nil {
			utilruntime.HandleErrorWithContext(hook, err, "Cannot reconcile a default object", "name", wanted.GetName())
		}
	}
	return nil
}

func reconcile(client kubernetes.Interface, wanted object) (err error) {
	rbac, namespaces := client.RbacV1(), client.CoreV1().Namespaces()
	role, binding := reconciliation.ReconcileRoleOptions{Confirm: true}, reconciliation.ReconcileRoleBindingOptions{Confirm: true}
	switch wanted := wanted.(type) {
	case *rbacv1.ClusterRole:
		role.Role, role.Client = reconciliation.ClusterRoleRuleOwner{ClusterRole: wanted}, reconciliation.ClusterRoleModifier{Client: rbac.ClusterRoles()}
		_, err = role.Run()
	case *rbacv1.Role:
		role.Role, role.Client = reconciliation.RoleRuleOwner{Role: wanted}, reconciliation.RoleModifier{Client: rbac, NamespaceClient: namespaces}
		_, err = role.Run()
	case *rbacv1.ClusterRoleBinding:
		binding.RoleBinding = reconciliation.ClusterRoleBindingAdapter{ClusterRoleBinding: wanted}
		binding.Client = reconciliation.ClusterRoleBindingClientAdapter{Client: rbac.ClusterRoleBindings()}
		_, err = binding.Run()
	case *rbacv1.RoleBinding:
		binding.RoleBinding = reconciliation.RoleBindingAdapter{RoleBinding: wanted}
		binding.Client = reconciliation.RoleBindingClientAdapter{Client: rbac, NamespaceClient: namespaces}
		_, err = binding.Run()
	}
	return err
}
