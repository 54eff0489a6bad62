package reference

import (
	"cmp"
	"slices"
	"strings"
)

// row is one sort of reference. A path is keys with dots between them, and [] after a key stands for each item of its list.
type row struct {
	from []kind
	// at is the path of the map that holds the reference. The other paths start there.
	// If that map has optional: true, there is no reference.
	at, name string
	// to is the target's kind. With typed, the map's kind, and its group or apiVersion, may say otherwise.
	to    kind
	typed bool
	// namespaced is set if the map's namespace may differ from the object's.
	namespaced bool
	// part names keys, ports or listeners that the target must have. defaultPart counts if the field is left out.
	part        string
	defaultPart any
	// unless is the start of annotations that have a controller make the target.
	unless string
	// waits is set if the object is not applied until its target is ready.
	waits bool
}

var (
	routes        = kinds(gatewayGroup, "HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute")
	ingresses     = kinds("networking.k8s.io", "Ingress")
	bindings      = kinds(rbacGroup, "RoleBinding", "ClusterRoleBinding")
	webhooks      = kinds("admissionregistration.k8s.io", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")
	fluxSources   = kinds(sourceGroup, "GitRepository", "OCIRepository", "HelmRepository", "Bucket")
	fluxApps      = []kind{kustomization, helmRelease}
	certManagerIO = "cert-manager.io/"
)

var references = []row{
	{from: ingresses, at: "spec.tls[]", name: "secretName", to: secret, unless: certManagerIO},
	{from: ingresses, at: "spec.defaultBackend.service", to: service, part: "port.*"},
	{from: ingresses, at: "spec.rules[].http.paths[].backend.service", to: service, part: "port.*"},
	{from: []kind{gateway}, at: "spec.listeners[].tls.certificateRefs[]", to: secret, typed: true, namespaced: true, unless: certManagerIO},
	{from: routes, at: "spec.parentRefs[]", to: gateway, typed: true, namespaced: true, part: "sectionName"},
	{from: routes, at: "spec.rules[].backendRefs[]", to: service, typed: true, namespaced: true, part: "port"},
	{from: routes, at: "spec.rules[].filters[].requestMirror.backendRef", to: service, typed: true, namespaced: true, part: "port"},
	{from: []kind{statefulSet}, at: "spec", name: "serviceName", to: service},

	{from: []kind{serviceAccount}, at: "imagePullSecrets[]", to: secret},
	{from: bindings, at: "roleRef", typed: true},
	{from: bindings, at: "subjects[]", typed: true, namespaced: true},

	{from: kinds("autoscaling", "HorizontalPodAutoscaler"), at: "spec.scaleTargetRef", typed: true},
	{from: kinds("autoscaling.k8s.io", "VerticalPodAutoscaler"), at: "spec.targetRef", typed: true},
	{from: kinds("keda.sh", "ScaledObject"), at: "spec.scaleTargetRef", to: deployment, typed: true},

	{from: webhooks, at: "webhooks[].clientConfig.service", to: service, namespaced: true, part: "port", defaultPart: int64(443)},
	{from: kinds("apiextensions.k8s.io", "CustomResourceDefinition"), at: "spec.conversion.webhook.clientConfig.service", to: service, namespaced: true, part: "port", defaultPart: int64(443)},
	{from: kinds("apiregistration.k8s.io", "APIService"), at: "spec.service", to: service, namespaced: true, part: "port", defaultPart: int64(443)},

	{from: []kind{kustomization, helmChart}, at: "spec.sourceRef", typed: true, namespaced: true},
	{from: []kind{kustomization}, at: "spec.dependsOn[]", to: kustomization, namespaced: true, waits: true},
	{from: []kind{kustomization}, at: "spec.postBuild.substituteFrom[]", typed: true},
	{from: []kind{kustomization}, at: "spec.decryption.secretRef", to: secret},
	{from: []kind{helmRelease}, at: "spec.chart.spec.sourceRef", typed: true, namespaced: true},
	{from: []kind{helmRelease}, at: "spec.chartRef", typed: true, namespaced: true},
	{from: []kind{helmRelease}, at: "spec.dependsOn[]", to: helmRelease, namespaced: true, waits: true},
	{from: []kind{helmRelease}, at: "spec.valuesFrom[]", typed: true, part: "valuesKey", defaultPart: "values.yaml"},
	{from: fluxApps, at: "spec", name: "serviceAccountName", to: serviceAccount},
	{from: fluxSources, at: "spec.secretRef", to: secret},
}

// podReferences start at the spec of a Pod, and containerReferences at one of its containers.
var (
	podReferences = []row{
		{name: "serviceAccountName", to: serviceAccount},
		{at: "imagePullSecrets[]", to: secret},
		{at: "volumes[].configMap", to: configMap, part: "items[].key"},
		{at: "volumes[].secret", name: "secretName", to: secret, part: "items[].key"},
		{at: "volumes[].projected.sources[].configMap", to: configMap, part: "items[].key"},
		{at: "volumes[].projected.sources[].secret", to: secret, part: "items[].key"},
		{at: "volumes[].csi.nodePublishSecretRef", to: secret},
		{at: "volumes[].persistentVolumeClaim", name: "claimName", to: claim},
	}
	containerReferences = []row{
		{at: "env[].valueFrom.configMapKeyRef", to: configMap, part: "key"},
		{at: "env[].valueFrom.secretKeyRef", to: secret, part: "key"},
		{at: "envFrom[].configMapRef", to: configMap},
		{at: "envFrom[].secretRef", to: secret},
	}
	containerLists = []string{"containers[]", "initContainers[]"}
	// ownPorts name a port of the same container.
	ownPorts = []string{
		"livenessProbe.httpGet.port", "livenessProbe.tcpSocket.port", "readinessProbe.httpGet.port", "readinessProbe.tcpSocket.port",
		"startupProbe.httpGet.port", "startupProbe.tcpSocket.port", "lifecycle.*.httpGet.port",
	}
)

// rowsFrom holds all rows, by the kind that refers.
var rowsFrom = func() map[kind][]row {
	byKind := map[kind][]row{}
	add := func(from kind, prefix string, rows ...row) {
		for _, r := range rows {
			r.at, r.name = join(prefix, r.at), cmp.Or(r.name, "name")
			byKind[from] = append(byKind[from], r)
		}
	}
	for _, r := range references {
		for _, from := range r.from {
			add(from, "", r)
		}
	}
	for from, template := range podTemplates {
		add(from, join(template, "spec"), podReferences...)
		for _, list := range containerLists {
			add(from, join(template, "spec", list), containerReferences...)
		}
	}
	return byKind
}()

// target returns the kind that a reference is to. It is false for a kind that is not indexed.
func (r row) target(holder value) (kind, bool) {
	if !r.typed {
		return r.to, true
	}
	i := slices.IndexFunc(targets, func(k kind) bool { return k.Kind == cmp.Or(holder.text("kind"), r.to.Kind) })
	if i < 0 {
		return kind{}, false
	}
	group := holder.text("group")
	if before, _, found := strings.Cut(holder.text("apiVersion"), "/"); found {
		group = before
	}
	return targets[i], group == "" || group == targets[i].Group
}
