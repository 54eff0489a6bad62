package dryrun

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/crdkit/crdkit/internal/system/bug"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/verdict/workload"
)

// refusal is a cause on an object that a controller makes.
type refusal struct {
	Cause
	kind string
	// source is the field of the workload that the cause's field was made from.
	source string
}

// judgePods says why the server would refuse what the controller of an accepted workload makes.
func (w *write) judgePods(ctx context.Context) (causes []Cause, err error) {
	refusals, err := w.judgeChildren(ctx)
	slices.SortFunc(refusals, func(a, b refusal) int {
		return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
	// One name goes into several labels and fields, and each may be refused.
	refusals = slices.CompactFunc(refusals, func(a, b refusal) bool { return a.source == b.source && a.Field != "" && b.Field != "" })
	for _, r := range refusals {
		if slices.ContainsFunc(w.warnings, r.repeats) {
			continue
		}
		if !strings.HasSuffix(r.source, r.Field) {
			r.Message = r.Field + ": " + r.Message
			if r.source == workload.NameField {
				r.Hint = cmp.Or(r.Hint, "the controller makes that value from this name")
			}
		}
		causes = append(causes, Cause{
			Rule: PodsRefused, Field: r.source, Message: "its " + r.kind + "s would be refused: " + r.Message,
			Hint: r.Hint, AfterPolicy: r.AfterPolicy || r.Rule == Policy || w.mutated,
		})
	}
	return w.dropIgnored(causes), err
}

// repeats says whether a warning on the workload already tells of the refusal.
func (r refusal) repeats(warning Cause) bool {
	if level := upstream.ViolatedPodSecurity(r.Message); level != "" {
		return level == upstream.ViolatedPodSecurity(warning.Message)
	}
	// The warning on a name only recommends another.
	return warning.Rule == ServerWarning && warning.Field == r.source && r.source != workload.NameField
}

func (w *write) judgeChildren(ctx context.Context) (refusals []refusal, err error) {
	if !workload.Is(w.kind.GroupKind()) {
		return nil, nil
	}
	parent, err := w.codec.external(w.object)
	if err != nil {
		return nil, err
	}
	children, err := workload.Children(parent)
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		found, err := w.judgeChild(ctx, child)
		if err != nil {
			return nil, err
		}
		for _, r := range found {
			r.source = child.Source(r.source)
			refusals = append(refusals, r)
		}
	}
	return refusals, nil
}

// judgeChild creates an object as its controller would, and then that object's own children.
func (w *write) judgeChild(ctx context.Context, child workload.Child) (refusals []refusal, err error) {
	refuse := func(causes []Cause) {
		for _, cause := range causes {
			refusals = append(refusals, refusal{cause, child.Kind.Kind, cause.Field})
		}
	}
	defer func() {
		if value := recover(); value != nil {
			var answer Answer
			answer, err = answerPanic(bug.FromPanic(value))
			refuse(answer.Causes)
		}
	}()
	resource, err := w.server.Resource(ctx, child.Kind.GroupVersion().String(), child.Kind.Kind)
	if notServed, ok := errors.AsType[*NotServedError](err); ok {
		refuse([]Cause{{Message: notServed.Message}})
		return refusals, nil
	} else if err != nil {
		return nil, err
	}
	legacyscheme.Scheme.Default(child.Object)
	object, err := legacyscheme.Scheme.UnsafeConvertToVersion(child.Object, resource.codec.(typedCodec).hub())
	if err != nil {
		return nil, err
	}
	metadata, err := meta.Accessor(object)
	if err != nil {
		return nil, err
	}
	c := &write{Resource: resource, plugins: w.plugins, caller: controllerUser(child.Controller), name: metadata.GetName(), namespace: w.namespace}
	generateName := metadata.GetGenerateName()
	c.create(ctx, object)
	// Admission is not asked about an invalid object, so one error gives one warning.
	if len(c.causes) > 0 {
		c.noteMutation(c.causes, nil)
		c.maskRandomValues(c.causes, generateName)
		refuse(c.causes)
		return refusals, nil
	}
	refusals, err = c.judgeChildren(ctx)
	for i := range refusals {
		masked := []Cause{refusals[i].Cause}
		c.maskRandomValues(masked, generateName)
		refusals[i].Cause = masked[0]
		refusals[i].AfterPolicy = refusals[i].AfterPolicy || c.mutated
	}
	return refusals, err
}

// controllerUser is who policies see when a controller makes a request.
func controllerUser(name string) user.Info {
	const namespace = "kube-system"
	return &user.DefaultInfo{Name: serviceaccount.MakeUsername(namespace, name), Groups: append(serviceaccount.MakeGroupNames(namespace), user.AllAuthenticated)}
}
