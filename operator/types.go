package operator

import (
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// List is the list type of the custom resource T, for those who generate no code.
type List[T any] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []T `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (l *List[T]) DeepCopyObject() runtime.Object { return DeepCopy(l) }

// Register adds the custom resource T to a scheme, with its name as its kind, and
// List[T] as its list.
func Register[T any, Pointer interface {
	*T
	client.Object
}](scheme *runtime.Scheme, version schema.GroupVersion) {
	kind := reflect.TypeFor[T]().Name()
	scheme.AddKnownTypeWithName(version.WithKind(kind), Pointer(new(T)))
	scheme.AddKnownTypeWithName(version.WithKind(kind+"List"), new(List[T]))
	metav1.AddToGroupVersion(scheme, version)
}
