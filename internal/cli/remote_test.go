package cli_test

import (
	"os"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/crdkit/crdkit/internal/testkit/remotetest"
)

// remoteKey is that of a script's *scriptRemote.
type remoteKey struct{}

type scriptRemote struct{ *remotetest.Server }

// remote serves what --fetch downloads, on loopback.
//
//	remote                           starts the server, and sets $CHARTS, $REGISTRY and $GIT
//	remote chart FOLDER              publishes a chart in $CHARTS and in $REGISTRY/charts
//	remote artifact FOLDER NAME TAG  publishes $REGISTRY/NAME
//	remote commit FOLDER NAME TAG... commits to the branch main of $GIT/NAME.git
//	remote stop
func remote(ts *testscript.TestScript, _ bool, args []string) {
	s := ts.Value(remoteKey{}).(*scriptRemote)
	if len(args) == 0 {
		folder := ts.MkAbs(".remote")
		ts.Check(os.Mkdir(folder, 0o700))
		s.Server = remotetest.Start(folder)
		ts.Defer(s.Close)
		ts.Setenv("CHARTS", s.Charts)
		ts.Setenv("REGISTRY", s.Registry)
		ts.Setenv("GIT", s.URL+"/git")
		return
	}
	if args[0] == "stop" {
		s.Close()
		return
	}
	files, err := remotetest.ReadFolder(ts.MkAbs(args[1]))
	ts.Check(err)
	switch args[0] {
	case "chart":
		err = s.AddChart(files)
	case "artifact":
		_, err = s.AddArtifact(args[2], args[3], files)
	case "commit":
		_, err = s.Commit(args[2], files, args[3:]...)
	default:
		ts.Fatalf("remote has no command %q", args[0])
	}
	ts.Check(err)
}
