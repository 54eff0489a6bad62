// Package v1 is the stored version of Database.
package v1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/operator"
)

// GroupVersion is the apiVersion of this package's Database.
var GroupVersion = schema.GroupVersion{Group: "data.example.com", Version: "v1"}

// Register adds Database and its list to a scheme.
func Register(scheme *runtime.Scheme) { operator.Register[Database](scheme, GroupVersion) }

// Database is a set of database servers, each with a volume of its own.
type Database struct {
	metav1.TypeMeta   `json:",inline" storage:"true" shortNames:"db" description:"A Database is a set of database servers, each with a volume of its own."`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              DatabaseSpec   `json:"spec"`
	Status            DatabaseStatus `json:"status,omitzero"`
}

// DeepCopyObject implements runtime.Object.
func (d *Database) DeepCopyObject() runtime.Object { return operator.DeepCopy(d) }

// DatabaseSpec is what the user asks for.
type DatabaseSpec struct {
	Engine Engine `json:"engine" enum:"postgres,mysql,redis" column:"Engine" description:"The server to run. It cannot be changed."`
	// The bounds are in the schema because writes to /scale do not pass the webhooks.
	Replicas *int32             `json:"replicas,omitempty" default:"1" minimum:"1" maximum:"9" column:"Replicas" scale:"specReplicas" description:"How many servers to run."`
	Storage  *resource.Quantity `json:"storage,omitempty" description:"The size of each server's volume: by default 10Gi, or 1Gi for redis. It cannot be changed."`
}

// Engine is a kind of database server.
type Engine string

// The engines.
const (
	Postgres Engine = "postgres"
	MySQL    Engine = "mysql"
	Redis    Engine = "redis"
)

// DatabaseStatus is what the operator last saw. Its counts have no omitempty:
// defaults are not applied after a conversion, which would lose a zero.
type DatabaseStatus struct {
	Phase         Phase              `json:"phase,omitempty" enum:"Pending,Provisioning,Ready,Failed" column:"Phase" description:"A summary of the conditions."`
	Replicas      int32              `json:"replicas" required:"false" default:"0" scale:"statusReplicas" description:"How many servers exist."`
	ReadyReplicas int32              `json:"readyReplicas" required:"false" default:"0" column:"Ready" description:"How many servers accept connections."`
	Selector      string             `json:"selector,omitempty" scale:"labelSelector" description:"Selects the servers' Pods, for autoscalers."`
	Conditions    []metav1.Condition `json:"conditions,omitempty" description:"Reconciled and Ready."`
}

// Phase is a summary of a Database's conditions.
type Phase string

const (
	// Pending means that Kubernetes has not yet acted on the StatefulSet.
	Pending Phase = "Pending"
	// Provisioning means that servers are being started, replaced or stopped.
	Provisioning Phase = "Provisioning"
	// Ready means that just the servers asked for run, up to date and ready.
	Ready Phase = "Ready"
	// Failed means that the StatefulSet or the Service cannot be written.
	Failed Phase = "Failed"
)

const (
	// ConditionReconciled is true when the StatefulSet and the Service match the spec.
	ConditionReconciled = "Reconciled"
	// ConditionReady is true in the phase Ready.
	ConditionReady = "Ready"
)
