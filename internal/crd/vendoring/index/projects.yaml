# Each entry holds for its project's newest release. Older ones may keep their CRDs elsewhere.
argo-cd:
  groups: [argoproj.io]
  kinds: [AppProject, Application, ApplicationSet]
  from: https://github.com/argoproj/argo-cd
  tag: v{bare}
  path: [manifests/crds]
argo-rollouts:
  groups: [argoproj.io]
  kinds: [AnalysisRun, AnalysisTemplate, ClusterAnalysisTemplate, Experiment, Rollout]
  from: https://github.com/argoproj/argo-rollouts
  tag: v{bare}
  path: [manifests/crds]
argo-workflows:
  groups: [argoproj.io]
  kinds: [ClusterWorkflowTemplate, CronWorkflow, Workflow, WorkflowArtifactGCTask, WorkflowEventBinding, WorkflowTaskResult, WorkflowTaskSet, WorkflowTemplate]
  from: https://github.com/argoproj/argo-workflows
  tag: v{bare}
  path: [manifests/base/crds/full]
calico:
  groups: [crd.projectcalico.org, projectcalico.org]
  from: https://github.com/projectcalico/calico
  tag: v{bare}
  path: [api/config/crd, libcalico-go/config/crd]
cert-manager:
  groups: [acme.cert-manager.io, cert-manager.io]
  from: https://github.com/cert-manager/cert-manager
  tag: v{bare}
  path: [deploy/crds]
cilium:
  groups: [cilium.io]
  from: https://github.com/cilium/cilium
  tag: v{bare}
  path: [pkg/k8s/apis/cilium.io/client/crds]
cloudnative-pg:
  groups: [postgresql.cnpg.io]
  from: https://github.com/cloudnative-pg/cloudnative-pg
  tag: v{bare}
  path: [config/crd/bases]
cluster-api:
  groups: [addons.cluster.x-k8s.io, bootstrap.cluster.x-k8s.io, cluster.x-k8s.io, controlplane.cluster.x-k8s.io, ipam.cluster.x-k8s.io, runtime.cluster.x-k8s.io]
  from: https://github.com/kubernetes-sigs/cluster-api
  tag: v{bare}
  path: [core/config/crd/bases, bootstrap/kubeadm/config/crd/bases, controlplane/kubeadm/config/crd/bases]
contour:
  groups: [projectcontour.io]
  from: https://github.com/projectcontour/contour
  tag: v{bare}
  path: [examples/contour/01-crds.yaml]
crossplane:
  groups: [apiextensions.crossplane.io, ops.crossplane.io, pkg.crossplane.io, protection.crossplane.io]
  from: https://github.com/crossplane/crossplane
  tag: v{bare}
  path: [cluster/crds]
envoy-gateway:
  groups: [gateway.envoyproxy.io]
  from: https://github.com/envoyproxy/gateway
  tag: v{bare}
  path: [charts/gateway-helm/charts/crds/crds/generated]
external-dns:
  groups: [externaldns.k8s.io]
  from: https://github.com/kubernetes-sigs/external-dns
  tag: v{bare}
  path: [config/crd/standard]
external-secrets:
  groups: [external-secrets.io, generators.external-secrets.io]
  from: https://github.com/external-secrets/external-secrets
  tag: v{bare}
  path: [deploy/crds/bundle.yaml]
external-snapshotter:
  groups: [groupsnapshot.storage.k8s.io, snapshot.storage.k8s.io]
  from: https://github.com/kubernetes-csi/external-snapshotter
  tag: v{bare}
  path: [client/config/crd]
flagger:
  groups: [flagger.app]
  from: https://github.com/fluxcd/flagger
  tag: v{bare}
  path: [artifacts/flagger/crd.yaml]
flux-helm-controller:
  groups: [helm.toolkit.fluxcd.io]
  from: https://github.com/fluxcd/helm-controller
  tag: v{bare}
  path: [config/crd/bases]
flux-image-automation-controller:
  groups: [image.toolkit.fluxcd.io]
  kinds: [ImageUpdateAutomation]
  from: https://github.com/fluxcd/image-automation-controller
  tag: v{bare}
  path: [config/crd/bases]
flux-image-reflector-controller:
  groups: [image.toolkit.fluxcd.io]
  kinds: [ImagePolicy, ImageRepository]
  from: https://github.com/fluxcd/image-reflector-controller
  tag: v{bare}
  path: [config/crd/bases]
flux-kustomize-controller:
  groups: [kustomize.toolkit.fluxcd.io]
  from: https://github.com/fluxcd/kustomize-controller
  tag: v{bare}
  path: [config/crd/bases]
flux-notification-controller:
  groups: [notification.toolkit.fluxcd.io]
  from: https://github.com/fluxcd/notification-controller
  tag: v{bare}
  path: [config/crd/bases]
flux-source-controller:
  groups: [source.toolkit.fluxcd.io]
  from: https://github.com/fluxcd/source-controller
  tag: v{bare}
  path: [config/crd/bases]
flux-source-watcher:
  groups: [source.extensions.fluxcd.io]
  from: https://github.com/fluxcd/source-watcher
  tag: v{bare}
  path: [config/crd/bases]
gatekeeper:
  groups: [config.gatekeeper.sh, connection.gatekeeper.sh, expansion.gatekeeper.sh, externaldata.gatekeeper.sh, mutations.gatekeeper.sh, status.gatekeeper.sh, syncset.gatekeeper.sh, templates.gatekeeper.sh]
  from: https://github.com/open-policy-agent/gatekeeper
  tag: v{bare}
  path: [charts/gatekeeper/crds]
gateway-api:
  groups: [gateway.networking.k8s.io]
  from: https://github.com/kubernetes-sigs/gateway-api
  tag: v{bare}
  path: [config/crd/standard]
grafana-operator:
  groups: [grafana.integreatly.org]
  from: https://github.com/grafana/grafana-operator
  tag: v{bare}
  path: [config/crd/bases]
istio:
  groups: [extensions.istio.io, networking.istio.io, security.istio.io, telemetry.istio.io]
  from: https://github.com/istio/api
  tag: "{bare}"
  path: [kubernetes/customresourcedefinitions.gen.yaml]
karpenter:
  groups: [karpenter.sh]
  from: https://github.com/kubernetes-sigs/karpenter
  tag: v{bare}
  path: [pkg/apis/crds]
karpenter-provider-aws:
  groups: [karpenter.k8s.aws]
  from: https://github.com/aws/karpenter-provider-aws
  tag: v{bare}
  path: [pkg/apis/crds]
keda:
  groups: [eventing.keda.sh, keda.sh]
  from: https://github.com/kedacore/keda
  tag: v{bare}
  path: [config/crd/bases]
knative-serving:
  groups: [autoscaling.internal.knative.dev, serving.knative.dev]
  from: https://github.com/knative/serving
  tag: knative-v{bare}
  path: [config/core/300-resources]
kueue:
  groups: [kueue.x-k8s.io]
  from: https://github.com/kubernetes-sigs/kueue
  tag: v{bare}
  path: [config/components/crd/bases]
kyverno:
  groups: [kyverno.io, policies.kyverno.io, reports.kyverno.io]
  from: https://github.com/kyverno/kyverno
  tag: v{bare}
  path: [config/crds]
metallb:
  groups: [metallb.io]
  from: https://github.com/metallb/metallb
  tag: v{bare}
  path: [config/crd/bases]
multus:
  groups: [k8s.cni.cncf.io]
  from: https://github.com/k8snetworkplumbingwg/multus-cni
  tag: v{bare}
  path: [deployments/multus-daemonset.yml]
opentelemetry-operator:
  groups: [opentelemetry.io]
  from: https://github.com/open-telemetry/opentelemetry-operator
  tag: v{bare}
  path: [config/crd/bases]
prometheus-operator:
  groups: [monitoring.coreos.com]
  from: https://github.com/prometheus-operator/prometheus-operator
  tag: v{bare}
  path: [example/prometheus-operator-crd]
rook:
  groups: [ceph.rook.io]
  from: https://github.com/rook/rook
  tag: v{bare}
  path: [deploy/examples/crds.yaml]
sealed-secrets:
  groups: [bitnami.com]
  from: https://github.com/bitnami-labs/sealed-secrets
  tag: v{bare}
  path: [helm/sealed-secrets/crds]
secrets-store-csi-driver:
  groups: [secrets-store.csi.x-k8s.io]
  from: https://github.com/kubernetes-sigs/secrets-store-csi-driver
  tag: v{bare}
  path: [config/crd/bases]
strimzi:
  groups: [core.strimzi.io, kafka.strimzi.io]
  from: https://github.com/strimzi/strimzi-kafka-operator
  tag: "{bare}"
  path: ["install/cluster-operator/*-Crd-*.yaml"]
tekton:
  groups: [resolution.tekton.dev, tekton.dev]
  from: https://github.com/tektoncd/pipeline
  tag: v{bare}
  path: [config/300-crds]
traefik:
  groups: [traefik.io]
  from: https://github.com/traefik/traefik
  tag: v{bare}
  path: [docs/content/reference/dynamic-configuration/kubernetes-crd-definition-v1.yml]
trust-manager:
  groups: [trust-manager.io, trust.cert-manager.io]
  from: https://github.com/cert-manager/trust-manager
  tag: v{bare}
  path: [deploy/crds]
velero:
  groups: [velero.io]
  from: https://github.com/vmware-tanzu/velero
  tag: v{bare}
  path: ["config/crd/*/bases/*.yaml"]
vertical-pod-autoscaler:
  groups: [autoscaling.k8s.io]
  from: https://github.com/kubernetes/autoscaler
  tag: vertical-pod-autoscaler-{bare}
  path: [vertical-pod-autoscaler/deploy/vpa-v1-crd-gen.yaml]
victoriametrics-operator:
  groups: [operator.victoriametrics.com]
  from: https://github.com/VictoriaMetrics/operator
  tag: v{bare}
  path: [config/crd/overlay/crd.descriptionless.yaml]
