package doctor

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/live/livetest"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/text/shell"
	"github.com/crdkit/crdkit/server"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "crash" {
		for i := range 20 {
			fmt.Fprintln(os.Stderr, "stoking", i)
		}
		fmt.Fprintln(os.Stderr, "panic: no fuel")
		os.Exit(3)
	}
	os.Exit(m.Run())
}

func TestACrashLoopShowsTheEndOfTheLog(t *testing.T) {
	t.Parallel()
	c := livetest.Start(t, server.Options{Nodes: 1, Images: map[string]string{"stoker": shell.Quote(Must(os.Executable())(t)) + " crash"}})
	c.Apply(stoker)
	Eventually(t, "it is diagnosed", func() error {
		d := Must(Run(t.Context(), c.Cluster, Options{}))(t)[0]
		if len(d.Errors) != 1 || d.Errors[0].Rule != "crash-looping" || len(d.Reviews) > 0 {
			return fmt.Errorf("got %+v", d)
		}
		evidence := d.Errors[0].Evidence
		if len(evidence) != 12 || !strings.HasPrefix(evidence[1], "last exit: 3 Error") || !slices.Equal([]string{evidence[2], evidence[11]}, []string{"stoking 11", "panic: no fuel"}) {
			return fmt.Errorf("the evidence is %q", evidence)
		}
		return nil
	})
}
