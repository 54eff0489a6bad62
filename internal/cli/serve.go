package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/system/atomicfile"
	"github.com/crdkit/crdkit/internal/system/child/foreground"
	"github.com/crdkit/crdkit/internal/system/memory"
	"github.com/crdkit/crdkit/internal/system/tempdir"
	"github.com/crdkit/crdkit/server"
)

type serveCommand struct {
	server.Options
	images     []string
	kubeconfig string
	verbose    bool
}

func newServe() *cobra.Command {
	var c serveCommand
	cmd := &cobra.Command{
		Use:   "serve [flags] [-- COMMAND [ARG]...]",
		Short: "Run a real Kubernetes API server, temporary or persistent",
		Long: `Run a real Kubernetes API server: kube-apiserver on an embedded etcd, with
garbage collection, namespace deletion and RBAC. With --nodes, workloads run on
simulated nodes: Pods become Ready and Jobs complete, though no container runs.

With a COMMAND, crdkit runs it with KUBECONFIG set, then cleans up and exits
with its status. Without one, it prints how to set KUBECONFIG, and serves until
it is interrupted. Your own kubeconfig is never touched.`,
		Example: `  # Tests in any language, against a server of their own
  crdkit serve --crds config/crd/bases -- npm test

  # A chart's Deployments, hooks and claims, with no cluster
  crdkit serve --nodes 3 -- helm install --wait web ./chart

  # An operator from its own manifests, with no image build
  crdkit serve --nodes 1 --image controller=./bin/manager --apply config/default -- make e2e

  # Keep the objects across restarts
  crdkit serve --data-dir data --kubeconfig admin.kubeconfig`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return fmt.Errorf("unexpected argument %q: a command goes after --, and manifests after --apply", args[0])
			}
			return nil
		},
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&c.CRDs, "crds", nil, "serve the CRDs in the file or folder at `PATH` (repeatable)")
	flags.StringArrayVar(&c.Apply, "apply", nil, "apply the manifests at `PATH` before the server is ready (repeatable)")
	flags.IntVar(&c.Nodes, "nodes", 0, "run workloads on `N` simulated nodes, up to 5000")
	flags.StringArrayVar(&c.images, "image", nil, "run containers of an image as a local process, given as `NAME=COMMAND` (repeatable)")
	flags.StringVar(&c.kubeconfig, "kubeconfig", "", "write an administrator's kubeconfig to `FILE` once the server is ready")
	flags.StringVar(&c.Listen, "listen", "", "`HOST:PORT` to serve on (default: the address that --data-dir last used, or a free port of 127.0.0.1)")
	flags.StringSliceVar(&c.Hosts, "tls-host", nil, "an extra `NAME` or address for the serving certificate (repeatable)")
	flags.StringVar(&c.DataDir, "data-dir", "", "keep objects, keys and address in `DIR`")
	flags.StringSliceVar(&c.Etcd.URLs, "etcd", nil, "be one of several replicas on the etcd cluster at `URLS`")
	flags.StringVar(&c.Etcd.CAFile, "etcd-cafile", "", "`FILE` of the certificate authority for etcd")
	flags.StringVar(&c.Etcd.CertFile, "etcd-certfile", "", "`FILE` of the client certificate for etcd")
	flags.StringVar(&c.Etcd.KeyFile, "etcd-keyfile", "", "`FILE` of that certificate's key")
	addFeatureFlags(cmd, &c.FeatureGates, &c.RuntimeConfig)
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "print the server's logs")
	addKubernetesVersion(cmd, &c.KubernetesVersion)
	return cmd
}

func (c *serveCommand) run(cmd *cobra.Command, command []string) (err error) {
	file, err := config.Find()
	if err != nil {
		return err
	}
	defaultFromConfig(cmd, "kubernetes-version", &c.KubernetesVersion, file.KubernetesVersion)
	if c.Images, err = parseImages(c.images); err != nil {
		return err
	}
	c.Warnings = os.Stderr
	if c.verbose {
		c.Logs = os.Stderr
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	var stream string
	if c.kubeconfig != "" && atomicfile.IsStream(c.kubeconfig) {
		// KUBECONFIG must name a file that can be read back.
		stream, c.kubeconfig = c.kubeconfig, ""
	}
	if c.kubeconfig == "" {
		folder, err := tempdir.New()
		if err != nil {
			return err
		}
		defer func() { _ = folder.Remove() }()
		c.kubeconfig = filepath.Join(folder.Path, "kubeconfig")
	}
	if c.kubeconfig, err = filepath.Abs(c.kubeconfig); err != nil {
		return err
	}

	packed := func() {}
	if len(command) == 0 { // it slows the start, and pays only for a server that is left running
		packed = memory.Pack()
	}
	s, err := server.Start(ctx, c.Options)
	packed()
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer func() {
		if failure := s.Close(); failure != nil {
			err = failure
		}
	}()
	if err := s.WriteKubeconfig(c.kubeconfig); err != nil {
		return err
	}
	if c.DataDir == "" && len(c.Etcd.URLs) == 0 {
		// Its keys die with the server, and whoever waits for the next one must not find it.
		defer func() { _ = atomicfile.Remove(c.kubeconfig) }()
	}
	if stream != "" {
		// A FIFO may never get a reader, and only closing the server ends the wait.
		keepOpen := context.AfterFunc(ctx, func() { _ = s.Close() })
		err := s.WriteKubeconfig(stream)
		keepOpen()
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	if len(command) > 0 {
		return c.runCommand(ctx, s, command)
	}
	fmt.Fprintf(os.Stderr, "Serving on %s until interrupted.\n", s.Config().Host)
	fmt.Println(export("KUBECONFIG", c.kubeconfig))
	select {
	case <-ctx.Done():
	case <-s.Done():
	}
	return nil
}

func (c *serveCommand) runCommand(ctx context.Context, s *server.Server, command []string) error {
	status, err := foreground.Run(ctx, s.Done(), command, "KUBECONFIG="+c.kubeconfig)
	if err != nil || status == 0 {
		return err
	}
	return exitStatus(status)
}
