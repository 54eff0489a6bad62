package main

import (
	"encoding/json"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	v1 "github.com/crdkit/crdkit/examples/database/api/v1"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
)

// These tests send the requests of kubectl scale and kubectl get.

var versionNames = []string{"v1", "v1alpha1"}

func pathOf(version, name string) string {
	return "/apis/data.example.com/" + version + "/namespaces/default/databases/" + name
}

func TestScale(t *testing.T) {
	t.Parallel()
	c := deployOn(t, server.Options{Nodes: 1})
	api := kubernetes.NewForConfigOrDie(c.config).Discovery().RESTClient()
	for _, version := range versionNames {
		name := "by-" + version
		path := pathOf(version, name) + "/scale"
		scaleTo := func(replicas int) error {
			return api.Patch(types.MergePatchType).AbsPath(path).Body(fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas)).Do(t.Context()).Error()
		}
		c.createPassword(name)
		c.create(name, v1.Postgres)
		c.awaitPhase(name, v1.Ready, 1)

		Check(t, scaleTo(3))
		set := await(c, name, "the StatefulSet is scaled", func(set *appsv1.StatefulSet) bool { return *set.Spec.Replicas == 3 })
		hasCondition(t, c.awaitPhase(name, v1.Ready, 3), v1.ConditionReady, metav1.ConditionTrue, "ServersReady")

		var scale autoscalingv1.Scale
		Check(t, json.Unmarshal(Must(api.Get().AbsPath(path).DoRaw(t.Context()))(t), &scale))
		if want := (autoscalingv1.ScaleStatus{Replicas: 3, Selector: metav1.FormatLabelSelector(set.Spec.Selector)}); scale.Spec.Replicas != 3 || scale.Status != want {
			t.Errorf("%s: the scale is %+v, want the status %+v", version, scale, want)
		}
		if err := scaleTo(10); !apierrors.IsInvalid(err) {
			t.Errorf("%s: scaling past the limit gave %v", version, err)
		}
	}
}

func TestColumns(t *testing.T) {
	t.Parallel()
	c := deploy(t)
	api := kubernetes.NewForConfigOrDie(c.config).Discovery().RESTClient()
	c.create("orders", v1.MySQL)
	c.awaitPhase("orders", v1.Pending, 0)
	for _, version := range versionNames {
		var table metav1.Table
		request := api.Get().AbsPath(pathOf(version, "orders")).SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io")
		Check(t, json.Unmarshal(Must(request.DoRaw(t.Context()))(t), &table))
		var names []string
		for _, column := range table.ColumnDefinitions {
			names = append(names, column.Name)
		}
		if got, want := fmt.Sprint(names, table.Rows[0].Cells[:5]), "[Name Engine Replicas Phase Ready Age] [orders mysql 1 Pending 0]"; got != want {
			t.Errorf("%s: got %s, want %s", version, got, want)
		}
	}
}
