package main

import (
	"testing"

	backupv1 "github.com/crdkit/crdkit/examples/backup/api/v1"
	"github.com/crdkit/crdkit/examples/internal/exampletest"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/operator"
	"github.com/crdkit/crdkit/operator/operatortest"
)

func TestCRDIsCurrent(t *testing.T) {
	operatortest.CRDsAreCurrent(t, "crds", operator.DefaultCRDFactory{}, Must(newScheme())(t), &backupv1.Backup{})
}

func TestManifestsAreValid(t *testing.T) {
	t.Parallel()
	exampletest.ManifestsAreValid(t, "crds", "deploy", "sample.yaml")
}
