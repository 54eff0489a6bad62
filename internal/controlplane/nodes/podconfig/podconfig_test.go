package podconfig

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"sigs.k8s.io/yaml"

	. "github.com/crdkit/crdkit/internal/testkit"
)

func decode[Object any](t *testing.T, text string) *Object {
	object := new(Object)
	Check(t, yaml.UnmarshalStrict([]byte(text), object))
	return object
}

// newResolver has no client, so the server's tests are the ones that cover missing objects.
func newResolver(t *testing.T) *Resolver {
	factory := informers.NewSharedInformerFactory(nil, 0)
	core := factory.Core().V1()
	Check(t, core.ConfigMaps().Informer().GetStore().Add(decode[corev1.ConfigMap](t, "{metadata: {namespace: ns, name: c}, data: {A: a}}")))
	Check(t, core.Secrets().Informer().GetStore().Add(decode[corev1.Secret](t, "{metadata: {namespace: ns, name: s}, data: {B: Yg==}}")))
	Check(t, core.Services().Informer().GetStore().Add(decode[corev1.Service](t, "{metadata: {namespace: ns, name: db}, spec: {clusterIP: 10.96.0.9, ports: [{port: 5}]}}")))
	Check(t, core.Nodes().Informer().GetStore().Add(decode[corev1.Node](t, "{metadata: {name: node}, status: {allocatable: {cpu: 32}}}")))
	return NewResolver(nil, factory)
}

func TestEnv(t *testing.T) {
	pod := decode[corev1.Pod](t, `
metadata: {namespace: ns, name: p}
status: {podIP: 240.0.1.1}
spec:
  nodeName: node
  containers:
  - name: app
    envFrom: [{configMapRef: {name: c}, prefix: X_}, {secretRef: {name: s}}]
    env:
    - {name: B, value: "$(B) $(X_A) $(DB_SERVICE_PORT) $(LATER) $$(B)"}
    - {name: LATER, valueFrom: {secretKeyRef: {name: s, key: B}}}
    - {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
    - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
    - {name: OPTIONAL, valueFrom: {configMapKeyRef: {name: c, key: absent, optional: true}}}
  - name: broken
    env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: absent}}}]`)
	r := newResolver(t)
	env := Must(r.Env(t.Context(), pod, &pod.Spec.Containers[0]))(t)
	got := strings.Join(Expand([]string{"$(B)", "$(LATER)", "$(IP)", "$(CPU)", "$(OPTIONAL)"}, env), "|")
	if want := "b a 5 $(LATER) $(B)|b|240.0.1.1|32|$(OPTIONAL)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if err := r.CheckEnv(t.Context(), pod, &pod.Spec.Containers[1]); err == nil || err.Error() != "couldn't find key absent in Secret ns/s" {
		t.Errorf("a missing key gives %v", err)
	}
}

func TestVolume(t *testing.T) {
	r, pod := newResolver(t), decode[corev1.Pod](t, "{metadata: {namespace: ns, name: p}}")
	files := Must(r.Volume(t.Context(), pod, decode[corev1.Volume](t, `
projected:
  sources:
  - configMap: {name: c}
  - secret: {name: s, items: [{key: B, path: dir/b, mode: 0400}]}
  - downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}`)))(t)
	if len(files) != 3 || string(files["A"].Data)+string(files["dir/b"].Data)+string(files["name"].Data) != "abp" || files["dir/b"].Mode != 0o400 {
		t.Errorf("the files are %v", files)
	}
	if files := Must(r.Volume(t.Context(), pod, decode[corev1.Volume](t, "emptyDir: {}")))(t); files != nil {
		t.Errorf("an emptyDir has the files %v", files)
	}
	err := r.CheckVolume(t.Context(), pod, decode[corev1.Volume](t, "projected: {sources: [{serviceAccountToken: {path: t}}, {secret: {name: s, items: [{key: absent, path: a}]}}]}"))
	if err == nil || err.Error() != "references non-existent secret key: absent" {
		t.Errorf("a missing key gives %v", err)
	}
}
