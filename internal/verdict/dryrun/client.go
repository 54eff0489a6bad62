package dryrun

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	nodev1client "k8s.io/client-go/kubernetes/typed/node/v1"
)

// admissionClient is the client that admission plugins get. It has the calls that they make.
type admissionClient struct {
	kubernetes.Clientset
	// limits are those of the write's namespace. LimitRanger lists them without the write's context.
	limits []corev1.LimitRange
}

func (c *admissionClient) CoreV1() corev1client.CoreV1Interface { return &coreClient{limits: c.limits} }
func (*admissionClient) NodeV1() nodev1client.NodeV1Interface   { return new(nodeClient) }

type coreClient struct {
	corev1client.CoreV1Client
	limits []corev1.LimitRange
}

func (*coreClient) Namespaces() corev1client.NamespaceInterface {
	return namespaceClient{enforced: true}
}

func (c *coreClient) LimitRanges(string) corev1client.LimitRangeInterface {
	return limitRangeClient{limits: c.limits}
}

type limitRangeClient struct {
	corev1client.LimitRangeInterface
	limits []corev1.LimitRange
}

func (c limitRangeClient) List(context.Context, metav1.ListOptions) (*corev1.LimitRangeList, error) {
	return &corev1.LimitRangeList{Items: c.limits}, nil
}

type nodeClient struct{ nodev1client.NodeV1Client }

func (*nodeClient) RuntimeClasses() nodev1client.RuntimeClassInterface { return runtimeClassClient{} }

type runtimeClassClient struct {
	nodev1client.RuntimeClassInterface
}

// Get returns a copy, since the plugin puts the class's own maps into the Pod.
func (runtimeClassClient) Get(ctx context.Context, name string, _ metav1.GetOptions) (*nodev1.RuntimeClass, error) {
	if class, ok := writeOf(ctx).server.enforced().runtimes[name]; ok {
		return class.DeepCopy(), nil
	}
	return nil, apierrors.NewNotFound(nodev1.Resource("runtimeclasses"), name)
}
