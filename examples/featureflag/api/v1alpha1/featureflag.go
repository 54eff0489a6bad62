// Package v1alpha1 holds the old version of FeatureFlag. It shares v1's schema,
// so the API server converts between them with no webhook.
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/crdkit/crdkit/examples/featureflag/api/v1"
	"github.com/crdkit/crdkit/operator"
)

// GroupVersion is this version's apiVersion.
var GroupVersion = schema.GroupVersion{Group: v1.GroupVersion.Group, Version: "v1alpha1"}

// Register adds FeatureFlag and its list to a scheme.
func Register(scheme *runtime.Scheme) { operator.Register[FeatureFlag](scheme, GroupVersion) }

// FeatureFlag is still served, with a warning.
type FeatureFlag struct {
	metav1.TypeMeta   `json:",inline" deprecated:"flags.example.com/v1alpha1 FeatureFlag is deprecated; use flags.example.com/v1" description:"A FeatureFlag turns a feature on for a share of users."`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   v1.FeatureFlagSpec   `json:"spec" rule:"self.enabled || self.rolloutPercent == 0" ruleMessage:"rolloutPercent must be 0 when enabled is false"`
	Status v1.FeatureFlagStatus `json:"status,omitzero"`
}

// DeepCopyObject implements runtime.Object.
func (f *FeatureFlag) DeepCopyObject() runtime.Object { return operator.DeepCopy(f) }
