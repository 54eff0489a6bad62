package podconfig

import (
	"context"
	"maps"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/kubernetes/pkg/volume"
	"k8s.io/kubernetes/pkg/volume/configmap"
	"k8s.io/kubernetes/pkg/volume/downwardapi"
	"k8s.io/kubernetes/pkg/volume/secret"
	volumeutil "k8s.io/kubernetes/pkg/volume/util"
	"k8s.io/utils/ptr"
)

// Volume returns the files of a secret, configMap, downwardAPI or projected
// volume by their paths, and nil for any other type. Each call requests the
// volume's tokens anew. Trust bundles and Pod certificates are left out.
func (r *Resolver) Volume(ctx context.Context, pod *corev1.Pod, volume *corev1.Volume) (map[string]volumeutil.FileProjection, error) {
	projected := asProjected(volume)
	if projected == nil {
		return nil, nil
	}
	return r.project(ctx, pod, projected)
}

// CheckVolume returns the error that Volume would, but requests no token.
func (r *Resolver) CheckVolume(ctx context.Context, pod *corev1.Pod, volume *corev1.Volume) error {
	projected := asProjected(volume)
	if projected == nil {
		return nil
	}
	withoutTokens := *projected
	withoutTokens.Sources = slices.DeleteFunc(slices.Clone(projected.Sources), func(source corev1.VolumeProjection) bool {
		return source.ServiceAccountToken != nil
	})
	_, err := r.project(ctx, pod, &withoutTokens)
	return err
}

// asProjected returns the projected volume that has the same files, or nil if there is none.
func asProjected(volume *corev1.Volume) *corev1.ProjectedVolumeSource {
	of := func(mode *int32, source corev1.VolumeProjection) *corev1.ProjectedVolumeSource {
		return &corev1.ProjectedVolumeSource{DefaultMode: mode, Sources: []corev1.VolumeProjection{source}}
	}
	switch {
	case volume.Secret != nil:
		v := volume.Secret
		return of(v.DefaultMode, corev1.VolumeProjection{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: v.SecretName}, Items: v.Items, Optional: v.Optional,
		}})
	case volume.ConfigMap != nil:
		v := volume.ConfigMap
		return of(v.DefaultMode, corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: v.LocalObjectReference, Items: v.Items, Optional: v.Optional,
		}})
	case volume.DownwardAPI != nil:
		v := volume.DownwardAPI
		return of(v.DefaultMode, corev1.VolumeProjection{DownwardAPI: &corev1.DownwardAPIProjection{Items: v.Items}})
	}
	return volume.Projected
}

func (r *Resolver) project(ctx context.Context, pod *corev1.Pod, projected *corev1.ProjectedVolumeSource) (map[string]volumeutil.FileProjection, error) {
	mode := ptr.Deref(projected.DefaultMode, corev1.ProjectedVolumeSourceDefaultMode)
	all := map[string]volumeutil.FileProjection{}
	var errs []error
	for _, source := range projected.Sources {
		files, err := r.sourceFiles(ctx, pod, source, mode)
		errs = append(errs, err)
		maps.Copy(all, files)
	}
	if err := utilerrors.NewAggregate(errs); err != nil {
		return nil, err
	}
	return all, nil
}

func (r *Resolver) sourceFiles(ctx context.Context, pod *corev1.Pod, source corev1.VolumeProjection, mode int32) (map[string]volumeutil.FileProjection, error) {
	switch {
	case source.Secret != nil:
		object, err := r.secret(ctx, pod.Namespace, source.Secret.Name, source.Secret.Optional)
		if err != nil {
			return nil, err
		}
		return secret.MakePayload(source.Secret.Items, object, &mode, nil, ptr.Deref(source.Secret.Optional, false))
	case source.ConfigMap != nil:
		object, err := r.configMap(ctx, pod.Namespace, source.ConfigMap.Name, source.ConfigMap.Optional)
		if err != nil {
			return nil, err
		}
		return configmap.MakePayload(source.ConfigMap.Items, object, &mode, nil, ptr.Deref(source.ConfigMap.Optional, false))
	case source.DownwardAPI != nil:
		return downwardapi.CollectData(source.DownwardAPI.Items, pod, limitsHost{limits: r.allocatable(pod)}, &mode, nil)
	case source.ServiceAccountToken != nil:
		token, err := r.Token(ctx, pod, source.ServiceAccountToken)
		if err != nil {
			return nil, err
		}
		return map[string]volumeutil.FileProjection{source.ServiceAccountToken.Path: {Data: []byte(token), Mode: mode}}, nil
	}
	return nil, nil
}

// Token requests a token of the Pod's ServiceAccount, which is valid while the Pod exists.
func (r *Resolver) Token(ctx context.Context, pod *corev1.Pod, projection *corev1.ServiceAccountTokenProjection) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: projection.ExpirationSeconds,
		BoundObjectRef:    &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	}}
	if projection.Audience != "" {
		request.Spec.Audiences = []string{projection.Audience}
	}
	response, err := r.client.CoreV1().ServiceAccounts(pod.Namespace).CreateToken(ctx, pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	return response.Status.Token, nil
}

// limitsHost has the one method of VolumeHost that downwardapi.CollectData calls.
type limitsHost struct {
	volume.VolumeHost
	limits corev1.ResourceList
}

func (h limitsHost) GetNodeAllocatable() (corev1.ResourceList, error) { return h.limits, nil }
