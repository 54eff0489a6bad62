package generate

import (
	"path"
	"reflect"
	"slices"
	"strings"
)

// Kubernetes' own types keep their validation in comments, which reflection cannot
// see. The tables here restate it, by name so that k8s.io/api need not be linked.

const (
	optional   = `required:"false"`
	required   = `required:"true"`
	atomicList = `listType:"atomic"`
)

var upstreamTags = map[string]reflect.StructTag{
	"meta/v1.Condition.Type":                  `maxLength:"316" pattern:"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$"`,
	"meta/v1.Condition.Status":                `enum:"True,False,Unknown"`,
	"meta/v1.Condition.ObservedGeneration":    `minimum:"0"`,
	"meta/v1.Condition.Reason":                `minLength:"1" maxLength:"1024" pattern:"^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$"`,
	"meta/v1.Condition.Message":               `maxLength:"32768"`,
	"meta/v1.LabelSelector.MatchExpressions":  atomicList,
	"meta/v1.LabelSelectorRequirement.Values": atomicList,

	"core/v1.ContainerPort.Protocol":      `default:"TCP"`,
	"core/v1.ServicePort.Protocol":        `default:"TCP"`,
	"core/v1.LocalObjectReference.Name":   `default:""`,
	"core/v1.ResourceRequirements.Claims": `listType:"map" listMapKeys:"name"`,

	"core/v1.AzureFilePersistentVolumeSource.SecretNamespace": optional,
	"core/v1.ContainerImage.Names":                            optional,
	"core/v1.Event.ReportingController":                       optional,
	"core/v1.Event.ReportingInstance":                         optional,
	"core/v1.GRPCAction.Service":                              optional,
	"core/v1.NodeRuntimeHandler.Name":                         optional,
	"core/v1.ProjectedVolumeSource.Sources":                   optional,
	"core/v1.TypedLocalObjectReference.APIGroup":              optional,
	"core/v1.TypedObjectReference.APIGroup":                   optional,
	"apps/v1.ControllerRevision.Revision":                     optional,
	"apps/v1.DaemonSetCondition.Status":                       optional,
	"apps/v1.DaemonSetCondition.Type":                         optional,
	"apps/v1.DeploymentCondition.Status":                      optional,
	"apps/v1.DeploymentCondition.Type":                        optional,
	"apps/v1.ReplicaSetCondition.Status":                      optional,
	"apps/v1.ReplicaSetCondition.Type":                        optional,
	"apps/v1.StatefulSetCondition.Status":                     optional,
	"apps/v1.StatefulSetCondition.Type":                       optional,
	"apps/v1.StatefulSetOrdinals.Start":                       optional,
	"apps/v1.StatefulSetSpec.ServiceName":                     optional,
	"apps/v1.StatefulSetStatus.AvailableReplicas":             optional,
	"batch/v1.PodFailurePolicyOnPodConditionsPattern.Status":  optional,
	"networking/v1.IngressClassParametersReference.Scope":     optional,
	"networking/v1.NetworkPolicySpec.PodSelector":             optional,
	"policy/v1.PodDisruptionBudgetStatus.CurrentHealthy":      optional,
	"policy/v1.PodDisruptionBudgetStatus.DesiredHealthy":      optional,
	"policy/v1.PodDisruptionBudgetStatus.DisruptionsAllowed":  optional,
	"policy/v1.PodDisruptionBudgetStatus.ExpectedPods":        optional,
	"rbac/v1.ClusterRole.Rules":                               optional,
	"rbac/v1.Role.Rules":                                      optional,
	"rbac/v1.RoleRef.APIGroup":                                optional,

	"core/v1.ContainerRestartRule.Action":              required,
	"core/v1.ContainerRestartRuleOnExitCodes.Operator": required,
	"core/v1.ImageVolumeStatus.ImageRef":               required,
	"core/v1.PodCertificateProjection.KeyType":         required,
	"core/v1.PodCertificateProjection.SignerName":      required,
	"apps/v1.DaemonSet.Spec":                           required,
	"apps/v1.Deployment.Spec":                          required,
	"apps/v1.ReplicaSet.Spec":                          required,
	"apps/v1.StatefulSet.Spec":                         required,
	"autoscaling/v1.HorizontalPodAutoscaler.Spec":      required,
	"batch/v1.CronJob.Spec":                            required,
	"networking/v1.IPAddress.Spec":                     required,
	"networking/v1.IPAddressSpec.ParentRef":            required,
	"networking/v1.ParentReference.Name":               required,
	"networking/v1.ParentReference.Resource":           required,
}

var atomicStructs = []string{
	"meta/v1.LabelSelector", "meta/v1.OwnerReference",
	"core/v1.ConfigMapKeySelector", "core/v1.LocalObjectReference", "core/v1.ObjectReference",
	"core/v1.SecretKeySelector", "core/v1.SecretReference", "core/v1.TypedLocalObjectReference",
}

func isUpstream(t reflect.Type) bool {
	return strings.HasPrefix(t.PkgPath(), "k8s.io/api/") || t.PkgPath() == typeMetaType.PkgPath()
}

// upstreamName is like core/v1.Pod, and empty for a type that is not Kubernetes' own.
func upstreamName(t reflect.Type) string {
	if !isUpstream(t) {
		return ""
	}
	group, version := path.Split(t.PkgPath())
	return path.Base(group) + "/" + version + "." + t.Name()
}

func fieldTag(owner reflect.Type, field reflect.StructField) reflect.StructTag {
	if isUpstream(owner) {
		return upstreamTags[upstreamName(owner)+"."+field.Name]
	}
	return field.Tag
}

// upstreamDocs gives descriptions by JSON name, and the type's own under "". A
// user's type is not asked, since it may inherit the method from one it embeds.
func upstreamDocs(t reflect.Type) map[string]string {
	if isUpstream(t) {
		if documented, ok := reflect.Zero(t).Interface().(interface{ SwaggerDoc() map[string]string }); ok {
			return documented.SwaggerDoc()
		}
	}
	return nil
}

// upstreamStruct is the schema of a struct before its fields are added.
func upstreamStruct(t reflect.Type) props {
	schema := props{Type: "object", Description: upstreamDocs(t)[""]}
	if slices.Contains(atomicStructs, upstreamName(t)) {
		schema.XMapType = new("atomic")
	}
	return schema
}
