package crdsource

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/system/child"
	"github.com/crdkit/crdkit/internal/system/tempdir"
	"github.com/crdkit/crdkit/internal/workspace/fetch"
	"github.com/crdkit/crdkit/server"
)

const pollInterval = 200 * time.Millisecond

func runOperator(ctx context.Context, line string, options Options) (_ []File, err error) {
	api, err := server.Start(ctx, server.Options{KubernetesVersion: options.KubernetesVersion})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, api.Close()) }()
	scratch, err := tempdir.New()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, scratch.Remove()) }()
	kubeconfig := filepath.Join(scratch.Path, "kubeconfig")
	if err := api.WriteKubeconfig(kubeconfig); err != nil {
		return nil, err
	}

	log := new(child.Tail)
	command := child.Shell(ctx, line)
	command.Dir, command.Env, command.Stdout, command.Stderr = options.Folder, isolatedEnvironment(kubeconfig), log, log
	if err := command.Start(); err != nil {
		return nil, fmt.Errorf("starting the operator: %w", err)
	}
	exited := make(chan struct{})
	go func() {
		_ = command.Wait() // ProcessState tells how it ended
		close(exited)
	}()
	err = awaitCRDs(ctx, api.Config(), exited)
	// A kill gives it no chance to remove its CRDs on the way out.
	_ = command.Kill()
	<-exited
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, log.Explain(fmt.Errorf("waiting for the operator's CRDs: %w", err))
	}

	crds, err := crdfile.List(ctx, api.Config())
	if err != nil {
		return nil, err
	}
	if len(crds) == 0 {
		return nil, log.Explain(fmt.Errorf("the operator ended (%v) and registered no CRD", command.ProcessState))
	}
	for _, crd := range crds {
		replaceLocalWebhook(crd)
	}
	return stableFiles(crds)
}

// awaitCRDs returns when there are CRDs that have stopped changing, or the operator has exited.
func awaitCRDs(ctx context.Context, config *rest.Config, exited <-chan struct{}) error {
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	crds := client.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	var last string
	for changed := time.Now(); ; {
		select {
		case <-exited:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
		list, err := crds.List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		var state []byte
		for _, crd := range list.Items {
			state = fmt.Appendln(state, crd.UID, crd.Generation, crd.Labels, crd.Annotations)
		}
		switch {
		case string(state) != last:
			last, changed = string(state), time.Now()
		case last != "" && time.Since(changed) >= quietPeriod:
			return nil
		case time.Since(changed) >= firstCRDTimeout:
			return fmt.Errorf("it registered none within %v", firstCRDTimeout)
		}
	}
}

// replaceLocalWebhook drops a loopback URL, which was only valid for this run. The server refuses a
// webhook with no address, so it gets the placeholder that kubebuilder writes.
func replaceLocalWebhook(crd *apiextensionsv1.CustomResourceDefinition) {
	client := conversionClient(crd)
	if client == nil || client.URL == nil {
		return
	}
	if u, err := parseURL(*client.URL); err == nil && fetch.IsLoopback(u) {
		*client = apiextensionsv1.WebhookClientConfig{
			Service: &apiextensionsv1.ServiceReference{Namespace: "system", Name: "webhook-service", Path: new("/convert"), Port: new(int32(443))},
		}
	}
}
