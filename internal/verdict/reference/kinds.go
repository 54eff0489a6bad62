package reference

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

type kind = schema.GroupKind

func kinds(group string, names ...string) (all []kind) {
	for _, name := range names {
		all = append(all, kind{Group: group, Kind: name})
	}
	return all
}

const (
	gatewayGroup = "gateway.networking.k8s.io"
	rbacGroup    = "rbac.authorization.k8s.io"
	sourceGroup  = "source.toolkit.fluxcd.io"
)

var (
	configMap      = kind{Kind: "ConfigMap"}
	secret         = kind{Kind: "Secret"}
	service        = kind{Kind: "Service"}
	serviceAccount = kind{Kind: "ServiceAccount"}
	claim          = kind{Kind: "PersistentVolumeClaim"}
	deployment     = kind{Group: "apps", Kind: "Deployment"}
	statefulSet    = kind{Group: "apps", Kind: "StatefulSet"}
	role           = kind{Group: rbacGroup, Kind: "Role"}
	clusterRole    = kind{Group: rbacGroup, Kind: "ClusterRole"}
	gateway        = kind{Group: gatewayGroup, Kind: "Gateway"}
	gitRepository  = kind{Group: sourceGroup, Kind: "GitRepository"}
	helmChart      = kind{Group: sourceGroup, Kind: "HelmChart"}
	kustomization  = kind{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}
	helmRelease    = kind{Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"}
)

// podTemplates says where each kind of workload has the metadata and spec of its Pods.
var podTemplates = map[kind]string{
	{Kind: "Pod"}:                           "",
	{Kind: "ReplicationController"}:         "spec.template",
	deployment:                              "spec.template",
	statefulSet:                             "spec.template",
	{Group: "apps", Kind: "DaemonSet"}:      "spec.template",
	{Group: "apps", Kind: "ReplicaSet"}:     "spec.template",
	{Group: "batch", Kind: "Job"}:           "spec.template",
	{Group: "batch", Kind: "CronJob"}:       "spec.jobTemplate.spec.template",
	{Group: "argoproj.io", Kind: "Rollout"}: "spec.template",
}

// targets are the kinds that can be referred to. No two have the same Kind.
var targets = slices.Concat(
	[]kind{configMap, secret, service, serviceAccount, claim, role, clusterRole, gateway, helmChart},
	fluxApps, fluxSources, slices.Collect(maps.Keys(podTemplates)),
)

// confusable are the sets of kinds of which a reference may well name the wrong one.
var confusable = [][]kind{{role, clusterRole}, kinds("apps", "Deployment", "StatefulSet", "DaemonSet"), fluxSources}

func isFlux(k kind) bool { return strings.HasSuffix(k.Group, ".toolkit.fluxcd.io") }

// builtIn are the names that Kubernetes or Flux's bootstrap makes.
var builtIn = map[kind][]string{
	configMap:      {"kube-root-ca.crt"},
	secret:         {"flux-system"},
	service:        {"kubernetes"},
	serviceAccount: {"default"},
	role:           {"extension-apiserver-authentication-reader"},
	clusterRole:    {"cluster-admin", "admin", "edit", "view", "system:auth-delegator"},
	gitRepository:  {"flux-system"},
	kustomization:  {"flux-system"},
}

func isBuiltIn(id identity) bool {
	return slices.Contains(builtIn[id.kind], id.name) || id.kind.Group == rbacGroup && strings.HasPrefix(id.name, "system:")
}

// maker says what a controller makes for an object. Its keys and ports are not known.
type maker struct {
	makes kind
	// name is the path of the name. The default is the object's own name, with each of the suffixes if there are any.
	name     string
	suffixes []string
	// anyNamespace is set if it need not be made in the object's own namespace.
	anyNamespace bool
}

var makers = map[kind][]maker{
	{Group: "external-secrets.io", Kind: "ExternalSecret"}: {{makes: secret, name: "spec.target.name"}},
	{Group: "external-secrets.io", Kind: "ClusterExternalSecret"}: {
		{makes: secret, name: "spec.externalSecretSpec.target.name", anyNamespace: true}, {makes: secret, name: "spec.externalSecretName", anyNamespace: true},
	},
	{Group: "bitnami.com", Kind: "SealedSecret"}:                       {{makes: secret, name: "spec.template.metadata.name"}},
	{Group: "cert-manager.io", Kind: "Certificate"}:                    {{makes: secret, name: "spec.secretName"}},
	{Group: "trust.cert-manager.io", Kind: "Bundle"}:                   {{makes: configMap, anyNamespace: true}, {makes: secret, anyNamespace: true}},
	{Group: "onepassword.com", Kind: "OnePasswordItem"}:                {{makes: secret}},
	{Group: "isindir.github.com", Kind: "SopsSecret"}:                  {{makes: secret, name: "spec.secretTemplates[].name"}},
	{Group: "secrets.hashicorp.com", Kind: "VaultStaticSecret"}:        {{makes: secret, name: "spec.destination.name"}},
	{Group: "secrets.hashicorp.com", Kind: "VaultDynamicSecret"}:       {{makes: secret, name: "spec.destination.name"}},
	{Group: "secrets.hashicorp.com", Kind: "VaultPKISecret"}:           {{makes: secret, name: "spec.destination.name"}},
	{Group: "secrets-store.csi.x-k8s.io", Kind: "SecretProviderClass"}: {{makes: secret, name: "spec.secretObjects[].secretName"}},
	{Group: "secrets.doppler.com", Kind: "DopplerSecret"}:              {{makes: secret, name: "spec.managedSecret.name", anyNamespace: true}},
	{Group: "secrets.infisical.com", Kind: "InfisicalSecret"}:          {{makes: secret, name: "spec.managedSecretReference.secretName", anyNamespace: true}},
	{Group: "objectbucket.io", Kind: "ObjectBucketClaim"}:              {{makes: secret}, {makes: configMap}},
	{Group: "kafka.strimzi.io", Kind: "KafkaUser"}:                     {{makes: secret}},
	{Group: "serving.knative.dev", Kind: "Service"}:                    {{makes: service}},
	{Group: "flagger.app", Kind: "Canary"}:                             {{makes: service, name: "spec.targetRef.name", suffixes: []string{"", "-primary", "-canary"}}},
	{Group: "postgresql.cnpg.io", Kind: "Cluster"}: {
		{makes: secret, suffixes: []string{"-app", "-superuser", "-ca"}}, {makes: service, suffixes: []string{"-rw", "-ro", "-r"}},
	},
}

// fillers are parts of the annotations and labels that have a controller add keys to a Secret or ConfigMap.
var fillers = []string{
	"replicate-from", "reflector.v1.k8s.emberstack.com/reflects", "secret-generator", "inject", "kubernetes.io/service-account.name",
	"sealedsecrets.bitnami.com/", "kustomize.toolkit.fluxcd.io/ssa",
}

// controllerLabels are set on Pods by their controllers, and are in no template.
var controllerLabels = []string{
	"statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "controller-revision-hash", "pod-template-hash", "rollouts-pod-template-hash",
	"job-name", "batch.kubernetes.io/job-name", "batch.kubernetes.io/job-completion-index",
}
