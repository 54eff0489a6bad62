package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/kubernetes/pkg/controller/certificates/rootcacertpublisher"
	nodeutil "k8s.io/kubernetes/pkg/util/node"
)

// readyTimeout is well over the time that a dead replica's lease lasts.
const readyTimeout = 2 * time.Minute

// AwaitNodes returns once that many nodes are Ready, and the default namespace has all that a Pod needs.
func AwaitNodes(ctx context.Context, config *rest.Config, count int) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(readyTimeout)
	for {
		began := time.Now()
		missing := checkReady(ctx, client, count)
		if missing == nil {
			return nil
		}
		if began.After(deadline) {
			return fmt.Errorf("the nodes were not ready within %s: %w", readyTimeout, missing)
		}
		select {
		case <-time.After(5*time.Millisecond + 2*time.Since(began)): // listing many nodes must not starve them
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func checkReady(ctx context.Context, client kubernetes.Interface, count int) error {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	ready := slices.DeleteFunc(nodes.Items, func(node corev1.Node) bool {
		return !nodeutil.IsNodeReady(&node) || slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == corev1.TaintNodeNotReady })
	})
	if len(ready) < count {
		return fmt.Errorf("%d of %d are Ready; replicas must all ask for the same number", len(ready), count)
	}
	if _, err := client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{}); err != nil {
		return err
	}
	if _, err := client.CoreV1().ConfigMaps(metav1.NamespaceDefault).Get(ctx, rootcacertpublisher.RootCACertConfigMapName, metav1.GetOptions{}); err != nil {
		return err
	}
	classes, err := client.StorageV1().StorageClasses().List(ctx, metav1.ListOptions{})
	if err == nil && !hasDefaultClass(classes.Items) {
		return errors.New("there is no default StorageClass")
	}
	return err
}
