package cli

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crdkit/crdkit/internal/live/doctor"
	"github.com/crdkit/crdkit/internal/report"
)

func newDoctor() *cobra.Command {
	var options doctor.Options
	var out output
	cmd := &cobra.Command{
		Use:   "doctor [CRD [NAME]]",
		Short: "Find out why custom resources are stuck",
		Long: `Find out why custom resources are stuck. It examines the CRD, its webhooks, its
controller, the controller's RBAC and the objects, and names the first of these
layers that fails, with the evidence and the next step. It changes nothing.

CRD may end in /VERSION, and NAME may start with NAMESPACE/.`,
		Example: `  crdkit doctor
  crdkit doctor database shop/orders --controller database-system/database-operator`,
		Args: arguments(cobra.MaximumNArgs(2)),
	}
	cmd.RunE = addClusterFlags(cmd).run(func(ctx context.Context, r clusterRun, args []string) error {
		writer, err := out.newWriter()
		if err != nil {
			return err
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
		r.progress.Clear()
		switch out.format {
		case "text":
			r.sayDiagnoses(all)
		case "json":
			err = json.NewEncoder(os.Stdout).Encode(map[string][]doctor.Diagnosis{"crds": append([]doctor.Diagnosis{}, all...)})
		default:
			err = writeDiagnoses(writer, all)
		}
		if err == nil && slices.ContainsFunc(all, func(d doctor.Diagnosis) bool { return len(d.Errors) > 0 }) {
			return foundErrors
		}
		return err
	})
	cmd.Flags().StringVarP(&options.Namespace, "namespace", "n", "", "look only at the objects in `NAMESPACE`")
	cmd.Flags().StringVar(&options.Controller, "controller", "", "the controller's Deployment, as `NAMESPACE/NAME`")
	out.addFormatFlag(cmd)
	return cmd
}

func writeDiagnoses(writer report.Writer, all []doctor.Diagnosis) error {
	outcome := report.Outcome{Summary: report.Summary{Files: 1}}
	if len(all) == 0 {
		outcome.Reviews = []report.Review{{Message: "the cluster has no CRDs"}}
	}
	for i, d := range all {
		object := d.Object(i)
		report.Count(&outcome.Summary, object)
		if err := writer.Write(object); err != nil {
			return err
		}
		for _, review := range d.Reviews {
			outcome.Reviews = append(outcome.Reviews, report.Review{Message: d.CRD + ": not examined: " + review.Message})
		}
	}
	return writer.Close(outcome)
}

func (r clusterRun) sayDiagnoses(all []doctor.Diagnosis) {
	if len(all) == 0 {
		r.say("the cluster has no CRDs")
	}
	for _, d := range all {
		switch {
		case len(d.Errors) > 0:
			r.say(d.CRD + ": the first layer that fails is " + d.Layer)
		case len(d.Reviews) > 0:
			r.say(d.CRD + ": nothing found in what was examined")
		default:
			r.say(d.CRD + ": nothing found")
		}
		for _, finding := range d.Errors {
			r.say("  error: " + finding.Message)
			for _, line := range finding.Evidence {
				r.say("    | " + line)
			}
			r.say("    next: " + finding.Hint)
		}
		for _, info := range d.Infos {
			r.say("  note: " + info.Message)
		}
		for _, review := range d.Reviews {
			r.say("  not examined: " + review.Message)
		}
	}
}
