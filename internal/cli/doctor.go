package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/live/doctor"
)

func newDoctor() *cobra.Command {
	var options doctor.Options
	var format string
	cmd := &cobra.Command{
		Use:   "doctor [CRD [NAME]]",
		Short: "Find out why custom resources are stuck",
		Long: `Go through the CRD, its webhooks, its controller, that one's RBAC and the objects,
and name the first layer that fails, with the evidence and the next step. It changes
nothing. CRD may end in /VERSION, and NAME may start with NAMESPACE/.`,
		Example: `  crdkit doctor
  crdkit doctor database shop/orders --controller database-system/database-operator`,
		Args: arguments(cobra.MaximumNArgs(2)),
	}
	cmd.RunE = addClusterFlags(cmd).run(func(ctx context.Context, r clusterRun, args []string) error {
		if format != "text" && format != "json" {
			return fmt.Errorf("unknown output format %q; choose text or json", format)
		}
		if options.Controller != "" && !strings.Contains(options.Controller, "/") {
			return errors.New("write --controller as NAMESPACE/NAME")
		}
		args = append(args, "", "")
		options.CRD, options.Version, _ = strings.Cut(args[0], "/")
		options.Name, options.Progress = args[1], r.progress.Set
		if namespace, name, ok := strings.Cut(args[1], "/"); ok {
			options.Namespace, options.Name = namespace, name
		}
		all, err := doctor.Run(ctx, r.Cluster, options)
		if err != nil {
			return err
		}
		if format == "text" {
			r.sayDiagnoses(all)
		} else if err := json.NewEncoder(os.Stdout).Encode(map[string][]doctor.Diagnosis{"crds": append([]doctor.Diagnosis{}, all...)}); err != nil {
			return err
		}
		if slices.ContainsFunc(all, func(d doctor.Diagnosis) bool { return len(d.Faults) > 0 }) {
			return foundFaults
		}
		return nil
	})
	cmd.Flags().StringVarP(&options.Namespace, "namespace", "n", "", "look only at the objects in `NAMESPACE`")
	cmd.Flags().StringVar(&options.Controller, "controller", "", "the controller's Deployment, as `NAMESPACE/NAME`")
	cmd.Flags().StringVarP(&format, "output", "o", "text", "`FORMAT`: text or json")
	return cmd
}

func (r clusterRun) sayDiagnoses(all []doctor.Diagnosis) {
	if len(all) == 0 {
		r.say("the cluster has no CRDs")
	}
	for _, d := range all {
		switch {
		case len(d.Faults) > 0:
			r.say(d.CRD + ": the first layer that fails is " + d.Layer)
		case len(d.NotExamined) > 0:
			r.say(d.CRD + ": nothing found in what was examined")
		default:
			r.say(d.CRD + ": nothing found")
		}
		for _, fault := range d.Faults {
			r.say("  error: " + fault.Problem)
			for _, line := range fault.Evidence {
				r.say("    | " + line)
			}
			r.say("    next: " + fault.Next)
		}
		for _, line := range d.Notes {
			r.say("  note: " + line)
		}
		for _, line := range d.NotExamined {
			r.say("  not examined: " + line)
		}
	}
}
