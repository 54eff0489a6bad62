package cli_test

import (
	"archive/zip"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	controlplane "k8s.io/kubernetes/pkg/controlplane/apiserver"

	"github.com/crdkit/crdkit/internal/cli"
	. "github.com/crdkit/crdkit/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the expected output of scripts and of the docs' examples")

// quickLease makes the API server renew its lease often.
const quickLease = "CRDKIT_TEST_QUICK_LEASE"

func TestMain(m *testing.M) {
	path := os.Args[0]
	main := func() {
		os.Args[0] = path // testscript cuts the folder off
		if os.Getenv(quickLease) != "" {
			controlplane.IdentityLeaseRenewIntervalPeriod = 50 * time.Millisecond
		}
		os.Exit(cli.Main())
	}
	testscript.Main(m, map[string]func(){"crdkit": main, "etcd": main, "kube-apiserver": main, "fetch": program(fetch), "abandon": program(abandon)})
}

// program makes a main function, which prints the error and exits with status 1.
func program(run func() error) func() {
	return func() {
		if err := run(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
}

func TestScripts(t *testing.T) {
	repository, testdata := Must(filepath.Abs(root))(t), Must(filepath.Abs("testdata"))(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		UpdateScripts:       *update,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir+"/.home")
			env.Setenv("XDG_CACHE_HOME", env.WorkDir+"/.home/cache")
			for _, name := range []string{"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"} {
				env.Setenv(name, "test")
			}
			env.Values[remoteKey{}] = new(scriptRemote)
			env.Setenv("ROOT", repository)
			env.Setenv("TESTDATA", testdata)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status":     status,
			"windows":    saveAsOnWindows,
			"repeat":     repeat,
			"terminate":  terminate,
			"replace":    replace,
			"await":      await,
			"awaitlabel": awaitLabel,
			"unzip":      unzip,
			"remote":     remote,
			"httpd":      serveFolder,
		},
	})
}

// status N ARGS... runs crdkit, and wants exactly that exit status.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err := ts.Exec("crdkit", args[1:]...); err != nil {
		exit, ok := err.(interface{ ExitCode() int })
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// windows utf8|utf16 FILE saves a file again with a BOM and CRLF.
func saveAsOnWindows(ts *testscript.TestScript, _ bool, args []string) {
	encoding := unicode.UTF8BOM
	if args[0] == "utf16" {
		encoding = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	}
	text, err := encoding.NewEncoder().String(strings.ReplaceAll(ts.ReadFile(args[1]), "\n", "\r\n"))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(text), 0o600))
}

// repeat FILE WORD N replaces a word in a file with N of it.
func repeat(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[2])
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(ts.ReadFile(args[0]), args[1], strings.Repeat(args[1], count))), 0o600))
}

// terminate sends SIGTERM to the command in the background.
func terminate(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.BackgroundCmds()[0].Process.Signal(syscall.SIGTERM))
}

// replace FILE OLD NEW edits a file.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s does not hold %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o600))
}

// await FILE waits until a file exists.
func await(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(wait.PollUntilContextTimeout(context.Background(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		_, err := os.Stat(ts.MkAbs(args[0]))
		return err == nil, nil
	}))
}

// awaitlabel KUBECONFIG LABEL waits until admission gives a new ConfigMap that label.
func awaitLabel(ts *testscript.TestScript, _ bool, args []string) {
	config, err := clientcmd.BuildConfigFromFlags("", ts.MkAbs(args[0]))
	ts.Check(err)
	client, err := kubernetes.NewForConfig(config)
	ts.Check(err)
	maps := client.CoreV1().ConfigMaps("default")
	ts.Check(wait.PollUntilContextTimeout(context.Background(), 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		created, err := maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"}}, metav1.CreateOptions{})
		return err == nil && created.Labels[args[1]] != "", nil
	}))
}

// fetch PATH is a program that prints the answer of the server that KUBECONFIG names.
func fetch() error {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	body, err := client.RESTClient().Get().AbsPath(os.Args[1]).DoRaw(context.Background())
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(body)
	return err
}

// httpd FOLDER [slowly] serves a folder on loopback, at $URL. A slow answer takes long enough for a progress bar.
func serveFolder(ts *testscript.TestScript, _ bool, args []string) {
	folder := http.FileServer(http.Dir(ts.MkAbs(args[0])))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(args) > 1 {
			time.Sleep(time.Second)
		}
		folder.ServeHTTP(w, r)
	}))
	ts.Defer(server.Close)
	ts.Setenv("URL", server.URL)
}

// unzip FILE FOLDER unpacks an archive.
func unzip(ts *testscript.TestScript, _ bool, args []string) {
	archive, err := zip.OpenReader(ts.MkAbs(args[0]))
	ts.Check(err)
	ts.Check(errors.Join(os.CopyFS(ts.MkAbs(args[1]), archive), archive.Close()))
}
