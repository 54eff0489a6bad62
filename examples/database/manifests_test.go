package main

import (
	"testing"

	"github.com/crdkit/crdkit/examples/internal/exampletest"
	"github.com/crdkit/crdkit/operator"
	"github.com/crdkit/crdkit/operator/operatortest"
)

func TestCRDsAreCurrent(t *testing.T) {
	operatortest.CRDsAreCurrent(t, "crds", operator.DefaultCRDFactory{}, newScheme(), versions...)
}

func TestManifestsAreValid(t *testing.T) {
	exampletest.ManifestsAreValid(t, "crds", "deploy", "sample.yaml")
}
