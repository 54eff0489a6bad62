package v1alpha1

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	v1 "github.com/crdkit/crdkit/examples/database/api/v1"
	"github.com/crdkit/crdkit/operator"
)

// ConversionWebhook serves FromV1 and ToV1. Both versions must be in the manager's scheme.
func ConversionWebhook() operator.Webhook {
	return operator.Convert(conversion.NewSpokeConverter(&Database{}, FromV1, ToV1))
}

// FromV1 fills in all but the TypeMeta of to, which then shares memory with from.
func FromV1(_ context.Context, from *v1.Database, to *Database) error {
	to.ObjectMeta, to.Status = from.ObjectMeta, from.Status
	to.Spec = DatabaseSpec{DBEngine: from.Spec.Engine, Replicas: from.Spec.Replicas, Storage: from.Spec.Storage}
	return nil
}

// ToV1 is the inverse of FromV1.
func ToV1(_ context.Context, from *Database, to *v1.Database) error {
	to.ObjectMeta, to.Status = from.ObjectMeta, from.Status
	to.Spec = v1.DatabaseSpec{Engine: from.Spec.DBEngine, Replicas: from.Spec.Replicas, Storage: from.Spec.Storage}
	return nil
}
