package main

import (
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/crdkit/crdkit/operator"
)

type Greeting struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              struct {
		Who string `json:"who" minLength:"1" column:"Who"`
	} `json:"spec"`
}

func (g *Greeting) DeepCopyObject() runtime.Object { return operator.DeepCopy(g) }

func validate(_ context.Context, _, g *Greeting) error {
	if g.Spec.Who == "nobody" {
		return errors.New("greet somebody")
	}
	return nil
}

type greeter struct{ *operator.Kit }

func (r greeter) Reconcile(ctx context.Context, g *Greeting) (ctrl.Result, error) {
	return ctrl.Result{}, r.Event(ctx, g, "Normal", "Greeted", "Hello, "+g.Spec.Who)
}

func main() {
	ctrl.SetLogger(klog.NewKlogr())
	ctx := ctrl.SetupSignalHandler()
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: metrics.Options{BindAddress: "0"}})
	must(err)
	operator.Register[Greeting](mgr.GetScheme(), schema.GroupVersion{Group: "hello.example", Version: "v1"})
	kit, err := operator.Setup(ctx, mgr, operator.Options{
		Name: "greeter", Types: []client.Object{&Greeting{}}, Webhooks: []operator.Webhook{operator.ValidateFunc(validate)},
	})
	must(err)
	must(ctrl.NewControllerManagedBy(mgr).For(&Greeting{}).Complete(reconcile.AsReconciler(mgr.GetClient(), greeter{kit})))
	must(mgr.Start(ctx))
}

func must(err error) {
	if err != nil {
		klog.Exit(err)
	}
}
