// Package doctor finds out why a CRD's objects are stuck. It changes nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdkit/crdkit/internal/live"
)

// Options narrow an examination.
type Options struct {
	// CRD is a name as live.Find takes it. Empty means all.
	CRD string
	// Version, if set, must be served.
	Version string
	// Namespace and Name pick objects. Empty means all.
	Namespace, Name string
	// Controller is the Deployment, as NAMESPACE/NAME, if it should not be searched for.
	Controller string
	// Progress is optional.
	Progress func(done, total int64)
}

// Diagnosis is the result for one CRD.
type Diagnosis struct {
	CRD string `json:"crd"`
	// Layer is the first layer that fails, if any. Later layers are not examined.
	Layer  string  `json:"layer,omitempty"`
	Faults []Fault `json:"faults,omitempty"`
	// Notes are observations that a healthy cluster can have too.
	Notes       []string `json:"notes,omitempty"`
	NotExamined []string `json:"notExamined,omitempty"`
}

// Fault is one thing that is wrong.
type Fault struct {
	Rule     string   `json:"rule"`
	Problem  string   `json:"problem"`
	Evidence []string `json:"evidence,omitempty"`
	Next     string   `json:"next"`
}

// These limit what is shown for one CRD.
const (
	maxFaults         = 20
	maxConditionNotes = 3
)

// exam is the examination of one CRD.
type exam struct {
	Diagnosis
	*inventory
	options Options
	crd     *live.CRD
	// samples are read once, and shared by the layers.
	samples func() []unstructured.Unstructured
	// account is the controller's ServiceAccount, once that is found.
	account      account
	hiddenFaults int
	// conditionNotes counts the objects whose conditions deserve a note, shown or not.
	conditionNotes int
}

// Run examines each CRD, layer by layer.
func Run(ctx context.Context, cluster *live.Cluster, options Options) (all []Diagnosis, err error) {
	crds, err := cluster.Find(ctx, slices.DeleteFunc([]string{options.CRD}, func(name string) bool { return name == "" })...)
	if absent, ok := errors.AsType[*live.NoMatchError](err); ok {
		return []Diagnosis{{CRD: options.CRD, Layer: "crd", Faults: []Fault{{
			Rule: "absent", Problem: absent.Error(), Next: "check the name and the context, or install the CRD with crdkit install",
		}}}}, nil
	}
	if err != nil {
		return nil, err
	}
	shared := newInventory(ctx, cluster)
	for i, crd := range crds {
		e := &exam{Diagnosis: Diagnosis{CRD: crd.Name}, inventory: shared, options: options, crd: crd}
		e.samples = sync.OnceValue(func() []unstructured.Unstructured { return e.listSamples(ctx) })
		e.run(ctx)
		if all = append(all, e.Diagnosis); options.Progress != nil {
			options.Progress(int64(i+1), int64(len(crds)))
		}
	}
	return all, ctx.Err()
}

func (e *exam) run(ctx context.Context) {
	for _, layer := range []struct {
		name    string
		examine func(context.Context)
	}{{"crd", e.checkCRD}, {"webhooks", e.checkWebhooks}, {"controller", e.checkController}, {"rbac", e.checkRBAC}, {"objects", e.checkObjects}} {
		if layer.examine(ctx); len(e.Faults) > 0 {
			e.Layer = layer.name
			break
		}
	}
	if e.hiddenFaults > 0 {
		e.Notes = append(e.Notes, fmt.Sprintf("%d more faults are not shown; name an object to see its own", e.hiddenFaults))
	}
}

func (e *exam) addFault(rule, problem, next string, evidence ...string) {
	if len(e.Faults) == maxFaults {
		e.hiddenFaults++
		return
	}
	e.Faults = append(e.Faults, Fault{rule, problem, slices.DeleteFunc(evidence, func(line string) bool { return line == "" }), next})
}

// recordIfUnreadable lists something that could not be read as not examined, so that it
// is never taken as healthy. It reports whether there was an error.
func (e *exam) recordIfUnreadable(what string, err error) bool {
	if line := fmt.Sprintf("%s: %v", what, err); err != nil && !slices.Contains(e.NotExamined, line) {
		e.NotExamined = append(e.NotExamined, line)
	}
	return err != nil
}
