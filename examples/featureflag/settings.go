package main

import (
	"flag"
	"fmt"
	"os"
	"slices"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	v1 "github.com/crdkit/crdkit/examples/featureflag/api/v1"
)

type settings struct {
	listen      string
	environment v1.Environment
	namespace   string
	config      *rest.Config
}

func readSettings() (s settings, err error) {
	options := flag.NewFlagSet("flags-api", flag.ExitOnError)
	options.StringVar(&s.listen, "listen", "127.0.0.1:8080", "the host:port to serve on")
	options.StringVar((*string)(&s.environment), "environment", "dev", fmt.Sprint("the environment to answer for, one of ", v1.Environments))
	if err := options.Parse(os.Args[1:]); err != nil {
		return s, err
	}
	if options.NArg() > 0 {
		return s, fmt.Errorf("unexpected argument %q; see --help", options.Arg(0))
	}
	if !slices.Contains(v1.Environments, s.environment) {
		return s, fmt.Errorf("--environment is %q; use one of %v", s.environment, v1.Environments)
	}

	// With no kubeconfig, as in a Pod, this gives the ServiceAccount's access.
	overrides := new(clientcmd.ConfigOverrides)
	overrides.Context.Namespace = os.Getenv("POD_NAMESPACE")
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), overrides)
	if s.config, err = kubeconfig.ClientConfig(); err != nil {
		return s, fmt.Errorf("finding the API server: %w", err)
	}
	s.namespace, _, err = kubeconfig.Namespace()
	return s, err
}
