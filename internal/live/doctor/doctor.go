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
	"github.com/crdkit/crdkit/internal/report"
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

// These limit what is shown for one CRD.
const (
	maxErrors         = 20
	maxConditionInfos = 3
)

// examiner examines one CRD.
type examiner struct {
	Diagnosis
	*inventory
	options Options
	crd     *live.CRD
	// samples are read once, and shared by the layers.
	samples func() []unstructured.Unstructured
	// account is the controller's ServiceAccount, once that is found.
	account      account
	hiddenErrors int
	// conditionInfos counts the objects whose conditions are worth showing, also past maxConditionInfos.
	conditionInfos int
}

// Run examines each CRD, layer by layer.
func Run(ctx context.Context, cluster *live.Cluster, options Options) (all []Diagnosis, err error) {
	crds, err := cluster.Find(ctx, slices.DeleteFunc([]string{options.CRD}, func(name string) bool { return name == "" })...)
	if absent, ok := errors.AsType[*live.NoMatchError](err); ok {
		finding := newError("absent", absent.Error(), "check the name and the context, or install the CRD with crdkit install")
		return []Diagnosis{{CRD: options.CRD, Layer: "crd", Errors: []Error{finding}}}, nil
	}
	if err != nil {
		return nil, err
	}
	shared := newInventory(ctx, cluster)
	for i, crd := range crds {
		e := &examiner{Diagnosis: Diagnosis{CRD: crd.Name}, inventory: shared, options: options, crd: crd}
		e.samples = sync.OnceValue(func() []unstructured.Unstructured { return e.listSamples(ctx) })
		e.run(ctx)
		if all = append(all, e.Diagnosis); options.Progress != nil {
			options.Progress(int64(i+1), int64(len(crds)))
		}
	}
	return all, ctx.Err()
}

func (e *examiner) run(ctx context.Context) {
	for _, layer := range []struct {
		name    string
		examine func(context.Context)
	}{{"crd", e.checkCRD}, {"webhooks", e.checkWebhooks}, {"controller", e.checkController}, {"rbac", e.checkRBAC}, {"objects", e.checkObjects}} {
		if layer.examine(ctx); len(e.Errors) > 0 {
			e.Layer = layer.name
			break
		}
	}
	if e.hiddenErrors > 0 {
		e.addInfo("not-shown", fmt.Sprintf("%d more errors are not shown; name an object to see its own", e.hiddenErrors))
	}
}

func (e *examiner) addError(rule, message, hint string, evidence ...string) {
	if len(e.Errors) == maxErrors {
		e.hiddenErrors++
		return
	}
	e.Errors = append(e.Errors, newError(rule, message, hint, evidence...))
}

func (e *examiner) addInfo(rule, message string) {
	e.Infos = append(e.Infos, report.Finding{Severity: report.Info, Rule: rule, Message: message})
}

// recordIfUnreadable adds a review for something that could not be read, so that it
// never counts as healthy. It reports whether there was an error.
func (e *examiner) recordIfUnreadable(what string, err error) bool {
	if review := (report.Review{Message: fmt.Sprintf("%s: %v", what, err)}); err != nil && !slices.Contains(e.Reviews, review) {
		e.Reviews = append(e.Reviews, review)
	}
	return err != nil
}
