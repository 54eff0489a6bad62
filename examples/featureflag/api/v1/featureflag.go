// Package v1 holds the stored version of FeatureFlag.
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/operator"
)

// GroupVersion is this version's apiVersion.
var GroupVersion = schema.GroupVersion{Group: "flags.example.com", Version: "v1"}

// Register adds FeatureFlag and its list to a scheme.
func Register(scheme *runtime.Scheme) { operator.Register[FeatureFlag](scheme, GroupVersion) }

// FeatureFlag turns a feature on for a share of users.
type FeatureFlag struct {
	metav1.TypeMeta   `json:",inline" storage:"true" shortNames:"ff" categories:"flags" description:"A FeatureFlag turns a feature on for a share of users."`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   FeatureFlagSpec   `json:"spec" rule:"self.enabled || self.rolloutPercent == 0" ruleMessage:"rolloutPercent must be 0 when enabled is false"`
	Status FeatureFlagStatus `json:"status,omitzero"`
}

// DeepCopyObject implements runtime.Object.
func (f *FeatureFlag) DeepCopyObject() runtime.Object { return operator.DeepCopy(f) }

// FeatureFlagSpec says who gets the feature. Fields with a default are pointers,
// or else a client could not send false or 0.
type FeatureFlagSpec struct {
	Enabled        *bool         `json:"enabled,omitempty" default:"true" column:"Enabled" description:"Whether the flag is on for anyone."`
	RolloutPercent *int32        `json:"rolloutPercent,omitempty" default:"100" minimum:"0" maximum:"100" column:"Rollout" description:"The share of users for whom it is on. It must be 0 when the flag is disabled."`
	Environments   []Environment `json:"environments,omitempty" listType:"set" items.enum:"dev,staging,prod" description:"Where it may be on. With none, it may be on everywhere."`
	Owner          string        `json:"owner" pattern:"^[a-z][a-z0-9-]*$" maxLength:"63" rule:"self == oldSelf" ruleMessage:"owner is immutable" column:"Owner" description:"The team that answers for the flag, in lower case. It cannot be changed."`
}

// FeatureFlagStatus is for tools that manage rollouts. flags-api only reads.
type FeatureFlagStatus struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty" description:"The generation that this status describes."`
	Conditions         []metav1.Condition `json:"conditions,omitempty" description:"What the tools that manage the rollout have observed."`
}

// Environment is a stage on the way to production.
type Environment string

// Environments are all that the CRD allows.
var Environments = []Environment{"dev", "staging", "prod"}
