// Package crdready waits until clients can use a CRD.
package crdready

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// SettleTime is how long API servers get to start using a changed CRD. No response shows when one has:
// even its own discovery can be ahead. kube-apiserver waits as long for the other servers to see a new CRD.
const SettleTime = 2 * time.Second

// Settle waits out SettleTime, of which elapsed has already passed.
func Settle(ctx context.Context, elapsed time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(SettleTime - elapsed):
		return nil
	}
}

// Wait returns once a CRD is established and discovery lists each version that
// it serves. It fails at once if the CRD's names conflict with another CRD's.
func Wait(ctx context.Context, config *rest.Config, name string) error {
	client, err := clientset.NewForConfig(config)
	if err != nil {
		return err
	}
	for pause := 2 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		err := ready(ctx, client, name)
		if err == nil || errors.Is(err, errConflict) {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", err, ctx.Err())
		case <-time.After(pause):
		}
	}
}

var errConflict = errors.New("its names are not accepted")

func ready(ctx context.Context, client clientset.Interface, name string) error {
	crd, err := client.ApiextensionsV1().CustomResourceDefinitions().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if names := apihelpers.FindCRDCondition(crd, apiextensionsv1.NamesAccepted); names != nil && names.Status == apiextensionsv1.ConditionFalse {
		return fmt.Errorf("%w: %s", errConflict, names.Message)
	}
	if !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
		return errors.New("it is not established")
	}
	groups := new(metav1.APIGroupList)
	if err := client.Discovery().RESTClient().Get().AbsPath("/apis").Do(ctx).Into(groups); err != nil {
		return err
	}
	for _, version := range crd.Spec.Versions {
		if !version.Served {
			continue
		}
		groupVersion := crd.Spec.Group + "/" + version.Name
		resources := new(metav1.APIResourceList)
		if err := client.Discovery().RESTClient().Get().AbsPath("/apis", groupVersion).Do(ctx).Into(resources); err != nil {
			return fmt.Errorf("discovery does not list %s: %w", groupVersion, err)
		}
		listed := slices.ContainsFunc(groups.Groups, func(g metav1.APIGroup) bool {
			return slices.Contains(g.Versions, metav1.GroupVersionForDiscovery{GroupVersion: groupVersion, Version: version.Name})
		})
		if !listed || !slices.ContainsFunc(resources.APIResources, func(r metav1.APIResource) bool { return r.Name == crd.Spec.Names.Plural }) {
			return fmt.Errorf("discovery does not list it in %s", groupVersion)
		}
	}
	return nil
}
