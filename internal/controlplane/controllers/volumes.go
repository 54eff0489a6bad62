package controllers

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/volume"
	storageutil "k8s.io/kubernetes/pkg/apis/storage/util"
	"k8s.io/kubernetes/pkg/controller/volume/ephemeral"
	"k8s.io/kubernetes/pkg/controller/volume/persistentvolume"
)

const (
	// provisioner makes volumes that are only API objects. It is also named as their CSI driver.
	provisioner = "crdkit-simulated"
	// defaultClass has the name that it has in kind and minikube.
	defaultClass = "standard"
	// binderResync is kube-controller-manager's default.
	binderResync = 15 * time.Second
)

func (c *clients) volumeControllers(ctx context.Context) []builder {
	core := c.informers.Core().V1()
	return []builder{
		func() (controller, error) {
			binder, err := persistentvolume.NewController(ctx, persistentvolume.ControllerParameters{
				KubeClient: c.typed, SyncPeriod: binderResync, EnableDynamicProvisioning: true,
				VolumeInformer: core.PersistentVolumes(), ClaimInformer: core.PersistentVolumeClaims(), PodInformer: core.Pods(), NodeInformer: core.Nodes(),
				ClassInformer: c.informers.Storage().V1().StorageClasses(),
			})
			return runFunc(binder.Run), err
		},
		func() (controller, error) {
			return ephemeral.NewController(ctx, c.typed, core.Pods(), core.PersistentVolumeClaims())
		},
		func() (controller, error) {
			r := newReconciler(c.ensureDefaultClass)
			r.queue.Add(defaultClass)
			return r, nil
		},
		func() (controller, error) {
			r := newReconciler(c.serveClaim)
			return r, onChange(core.PersistentVolumeClaims().Informer(), func(claim metav1.Object) { r.queue.Add(cache.MetaObjectToName(claim)) })
		},
		func() (controller, error) {
			r := newReconciler(c.reclaimVolume)
			return r, onChange(core.PersistentVolumes().Informer(), func(pv metav1.Object) { r.queue.Add(pv.GetName()) })
		},
	}
}

func hasDefaultClass(classes []storagev1.StorageClass) bool {
	return slices.ContainsFunc(classes, func(class storagev1.StorageClass) bool {
		return class.Name == defaultClass || storageutil.IsDefaultAnnotation(class.ObjectMeta)
	})
}

// ensureDefaultClass runs once at the start, so that users can replace the class.
func (c *clients) ensureDefaultClass(ctx context.Context, name string) error {
	classes, err := c.typed.StorageV1().StorageClasses().List(ctx, metav1.ListOptions{})
	if err != nil || hasDefaultClass(classes.Items) {
		return err
	}
	_, err = c.typed.StorageV1().StorageClasses().Create(ctx, &storagev1.StorageClass{
		ObjectMeta:  metav1.ObjectMeta{Name: name, Annotations: map[string]string{storageutil.IsDefaultStorageClassAnnotation: "true"}},
		Provisioner: provisioner, AllowVolumeExpansion: new(true),
	}, metav1.CreateOptions{})
	return err
}

// serveClaim is an external provisioner and resizer. Upstream's binder names the
// provisioner on a claim once it is due, which may be after a Pod is scheduled.
func (c *clients) serveClaim(ctx context.Context, name cache.ObjectName) error {
	claim, err := c.informers.Core().V1().PersistentVolumeClaims().Lister().PersistentVolumeClaims(name.Namespace).Get(name.Name)
	switch {
	case err != nil || claim.DeletionTimestamp != nil || claim.Annotations[volume.AnnStorageProvisioner] != provisioner:
		return nil
	case claim.Spec.VolumeName == "":
		return c.provision(ctx, claim)
	case claim.Status.Phase == corev1.ClaimBound && claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0:
		return c.expand(ctx, claim.DeepCopy())
	}
	return nil
}

func (c *clients) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	class, err := c.informers.Storage().V1().StorageClasses().Lister().Get(volume.GetPersistentVolumeClaimClass(claim))
	if err != nil {
		return err
	}
	name := "pvc-" + string(claim.UID)
	_, err = c.typed.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{volume.AnnDynamicallyProvisioned: provisioner}},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: provisioner, VolumeHandle: name}},
			ClaimRef:               &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			Capacity:               corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:            claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode, VolumeAttributesClassName: claim.Spec.VolumeAttributesClassName,
			StorageClassName: class.Name, PersistentVolumeReclaimPolicy: *class.ReclaimPolicy, MountOptions: class.MountOptions,
		},
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (c *clients) expand(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	pv, err := c.typed.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if size := claim.Spec.Resources.Requests.Storage(); size.Cmp(*pv.Spec.Capacity.Storage()) > 0 {
		pv.Spec.Capacity = corev1.ResourceList{corev1.ResourceStorage: *size}
		if _, err := c.typed.CoreV1().PersistentVolumes().Update(ctx, pv, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	claim.Status.Capacity = pv.Spec.Capacity
	_, err = c.typed.CoreV1().PersistentVolumeClaims(claim.Namespace).UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return err
}

func (c *clients) reclaimVolume(ctx context.Context, name string) error {
	pv, err := c.informers.Core().V1().PersistentVolumes().Lister().Get(name)
	if err != nil || pv.DeletionTimestamp != nil || pv.Annotations[volume.AnnDynamicallyProvisioned] != provisioner ||
		pv.Status.Phase != corev1.VolumeReleased || pv.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
		return nil
	}
	return c.typed.CoreV1().PersistentVolumes().Delete(ctx, name, *metav1.NewRVDeletionPrecondition(pv.ResourceVersion))
}
