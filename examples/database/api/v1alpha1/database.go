// Package v1alpha1 is the first version of Database, and its conversion to and from v1.
package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/crdkit/crdkit/examples/database/api/v1"
	"github.com/crdkit/crdkit/operator"
)

// GroupVersion is the apiVersion of this package's Database.
var GroupVersion = schema.GroupVersion{Group: v1.GroupVersion.Group, Version: "v1alpha1"}

// Register adds Database and its list to a scheme.
func Register(scheme *runtime.Scheme) { operator.Register[Database](scheme, GroupVersion) }

// Database is a set of database servers, each with a volume of its own.
type Database struct {
	metav1.TypeMeta   `json:",inline" shortNames:"db" description:"A Database is a set of database servers, each with a volume of its own."`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              DatabaseSpec      `json:"spec"`
	Status            v1.DatabaseStatus `json:"status,omitzero"`
}

// DeepCopyObject implements runtime.Object.
func (d *Database) DeepCopyObject() runtime.Object { return operator.DeepCopy(d) }

// DatabaseSpec says dbEngine where v1 says engine.
type DatabaseSpec struct {
	DBEngine v1.Engine          `json:"dbEngine" enum:"postgres,mysql,redis" column:"Engine" description:"The server to run. It cannot be changed."`
	Replicas *int32             `json:"replicas,omitempty" default:"1" minimum:"1" maximum:"9" column:"Replicas" scale:"specReplicas" description:"How many servers to run."`
	Storage  *resource.Quantity `json:"storage,omitempty" description:"The size of each server's volume: by default 10Gi, or 1Gi for redis. It cannot be changed."`
}
