// Package v1alpha1 is an older version of the fixture.
// +groupName=pottery.example.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// +kubebuilder:deprecatedversion:warning="use v1"
type Kiln struct {
	metav1.TypeMeta   `json:",inline" deprecated:"use v1"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Fuel              string `json:"fuel"`
}

func (k *Kiln) DeepCopyObject() runtime.Object { return k }
