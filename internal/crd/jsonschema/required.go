package jsonschema

// requiredFields are the fields without which the server refuses a built-in object.
//
// Upstream's own "required" mostly records that a Go field lacks omitempty: the
// server defaults many such fields and accepts the zero value of others. So it
// is ignored, and a test checks each entry here against the server.
var requiredFields = map[string][]string{
	"io.k8s.api.apps.v1.DaemonSetSpec":                      {"selector", "template"},
	"io.k8s.api.apps.v1.DeploymentSpec":                     {"selector", "template"},
	"io.k8s.api.apps.v1.StatefulSetSpec":                    {"selector", "template"},
	"io.k8s.api.autoscaling.v2.HorizontalPodAutoscalerSpec": {"maxReplicas", "scaleTargetRef"},
	"io.k8s.api.batch.v1.CronJobSpec":                       {"jobTemplate", "schedule"},
	"io.k8s.api.batch.v1.JobSpec":                           {"template"},
	"io.k8s.api.core.v1.Container":                          {"name"},
	"io.k8s.api.core.v1.ContainerPort":                      {"containerPort"},
	"io.k8s.api.core.v1.EnvVar":                             {"name"},
	"io.k8s.api.core.v1.PodSpec":                            {"containers"},
	"io.k8s.api.core.v1.ServicePort":                        {"port"},
	"io.k8s.api.core.v1.Volume":                             {"name"},
	"io.k8s.api.core.v1.VolumeMount":                        {"mountPath", "name"},
	"io.k8s.api.networking.v1.HTTPIngressPath":              {"backend", "pathType"},
	"io.k8s.api.rbac.v1.ClusterRoleBinding":                 {"roleRef"},
	"io.k8s.api.rbac.v1.PolicyRule":                         {"verbs"},
	"io.k8s.api.rbac.v1.RoleBinding":                        {"roleRef"},
	"io.k8s.api.rbac.v1.RoleRef":                            {"kind", "name"},
	"io.k8s.api.rbac.v1.Subject":                            {"kind", "name"},
}

// RequiredFields returns the fields of a built-in model that the server is known to insist on. The result is shared.
func RequiredFields(model string) []string { return requiredFields[model] }
