// Package v1 holds the Backup kind.
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/operator"
)

// GroupVersion is where Backups are served.
var GroupVersion = schema.GroupVersion{Group: "backup.example.com", Version: "v1"}

// Register adds Backup and its list to a scheme.
func Register(scheme *runtime.Scheme) { operator.Register[Backup](scheme, GroupVersion) }

// Backup is one archive of a volume.
type Backup struct {
	metav1.TypeMeta   `json:",inline" shortNames:"bkp" description:"A Backup is one archive of a volume. Deleting it removes the archive." columns:"Complete=string=.status.conditions[?(@.type=='Complete')].status;Reason=string=.status.conditions[?(@.type=='Complete')].reason"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              BackupSpec   `json:"spec" rule:"self == oldSelf" ruleMessage:"a Backup runs once, so its spec is immutable: create another"`
	Status            BackupStatus `json:"status,omitzero"`
}

// DeepCopyObject implements runtime.Object.
func (b *Backup) DeepCopyObject() runtime.Object { return operator.DeepCopy(b) }

// BackupList is a list of Backups.
type BackupList = operator.List[Backup]

// BackupSpec says what to archive, where, and for how long.
type BackupSpec struct {
	TargetPVC     string `json:"targetPVC" column:"PVC" maxLength:"253" pattern:"^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$" description:"The claim to archive, in the Backup's namespace."`
	ArchivePVC    string `json:"archivePVC,omitempty" maxLength:"253" pattern:"^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$" description:"The claim that holds the archive. The default is targetPVC itself."`
	RetentionDays *int32 `json:"retentionDays,omitempty" column:"Days" default:"7" minimum:"1" maximum:"36500" description:"The age at which a later Backup to the same claim prunes this archive."`
}

// BackupStatus is what became of a Backup.
type BackupStatus struct {
	JobName    string             `json:"jobName,omitempty" description:"The Job that was started. No other follows it."`
	Archive    string             `json:"archive,omitempty" description:"The archive's path within its volume."`
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// The types of a Backup's conditions.
const (
	// PVCReady says whether the claims could be used when the Job was due.
	PVCReady = "PVCReady"
	// Complete is Unknown until the Job ends, and then True or False for good.
	Complete = "Complete"
	// CleanedUp says why a deleted Backup is still there.
	CleanedUp = "CleanedUp"
)
