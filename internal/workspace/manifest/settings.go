package manifest

import (
	"slices"
	"strings"
)

const (
	skipKustomize   = "kustomize's own configuration: not sent to a server"
	skipSettings    = "another tool's settings: not sent to a server"
	skipLocalConfig = "marked " + localConfigAnnotation + ": not sent to a server"

	localConfigAnnotation = "config.kubernetes.io/local-config"
)

// settingsGroups are the API groups of files that configure a program. No server serves them.
var settingsGroups = []string{
	"kind.x-k8s.io", "k3d.io", "ctlptl.dev", "eksctl.io", "skaffold", "kpt.dev", "kuttl.dev", "chainsaw.kyverno.io", "cli.kyverno.io",
	"kubeadm.k8s.io", "audit.k8s.io", "apiserver.k8s.io", "kubectl.config.k8s.io", "kubelet.config.k8s.io", "kubeproxy.config.k8s.io",
	"kubescheduler.config.k8s.io", "apiserver.config.k8s.io", "controller-runtime.sigs.k8s.io", "scorecard.operatorframework.io",
}

// whyNotSent recognises objects that only configure a tool. Content is nil for text that does not parse.
func whyNotSent(o outline, content map[string]any) string {
	group, _, _ := strings.Cut(o.apiVersion, "/")
	// By convention a controller's configuration file is in a group such as config.NAME.x-k8s.io, and has no metadata.
	isComponentConfig := content != nil && !o.hasMetadata && slices.Contains(strings.Split(group, "."), "config")
	switch {
	case group == "kustomize.config.k8s.io":
		return skipKustomize
	case slices.Contains(settingsGroups, group), o.apiVersion == "v1" && o.kind == "Config", isComponentConfig:
		return skipSettings
	}
	metadata, _ := content["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	if value, marked := annotations[localConfigAnnotation]; marked && value != "false" && value != false {
		return skipLocalConfig
	}
	return ""
}
