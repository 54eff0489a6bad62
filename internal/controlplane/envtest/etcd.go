package envtest

import (
	"github.com/spf13/cobra"
	"go.etcd.io/etcd/client/pkg/v3/types"

	"github.com/crdkit/crdkit/internal/controlplane/etcd"
)

func newEtcd() *cobra.Command {
	var options etcd.Options
	var listen []string
	var noSync bool
	cmd := &cobra.Command{
		Use:   "etcd",
		Short: "A single etcd member for envtest. Other flags of etcd are accepted and ignored.",
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx, stop := untilStopped(cmd.Context())
			defer stop()
			options.Durable = !noSync
			if options.Listen, err = types.NewURLs(listen); err != nil {
				return err
			}
			member, err := etcd.Start(ctx, options)
			if err != nil {
				return err
			}
			defer member.Close()
			select {
			case <-ctx.Done():
			case <-member.Failed():
			}
			return member.Err()
		},
	}
	cmd.FParseErrWhitelist.UnknownFlags = true
	cmd.Flags().StringVar(&options.Folder, "data-dir", "default.etcd", "folder of the data")
	cmd.Flags().StringSliceVar(&listen, "listen-client-urls", []string{"http://localhost:2379"}, "URLs to serve clients on")
	cmd.Flags().BoolVar(&noSync, "unsafe-no-fsync", false, "do not sync writes to disk")
	return cmd
}
