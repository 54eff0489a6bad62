package servertest_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	clientcache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
	"github.com/crdkit/crdkit/server/servertest"
)

func TestAsServiceAccount(t *testing.T) {
	t.Parallel()
	ctx, config := t.Context(), servertest.Start(t)
	admin, name := kubernetes.NewForConfigOrDie(config), metav1.ObjectMeta{Name: "reader"}
	Must(admin.CoreV1().ServiceAccounts("default").Create(ctx, &corev1.ServiceAccount{ObjectMeta: name}, metav1.CreateOptions{}))(t)
	Must(admin.RbacV1().RoleBindings("default").Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: name,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Name: "reader"}},
	}, metav1.CreateOptions{}))(t)

	reader := kubernetes.NewForConfigOrDie(servertest.AsServiceAccount(t, config, "default", "reader")).CoreV1()
	Eventually(t, "it may list ConfigMaps", func() error {
		_, err := reader.ConfigMaps("default").List(ctx, metav1.ListOptions{})
		return err
	})
	_, err := reader.Secrets("default").List(ctx, metav1.ListOptions{})
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "system:serviceaccount:default:reader") {
		t.Errorf("listing Secrets gives %v", err)
	}
}

const serverLine = "Serving securely"

// klog is global, so each case is a process of its own.
func TestTheProgramsOwnLogsAreKept(t *testing.T) {
	if setting := os.Getenv("SERVERTEST_LOGS"); setting != "" {
		logBesideAServer(t, setting)
		return
	}
	t.Parallel()
	ownLines := []string{"own info", "own warning", "own klogr", "own error", "own handled error", "secrets is forbidden"}
	for setting, want := range map[string]struct{ ownOnStdout, serverOnStdout bool }{
		"default":      {false, false},
		"Options.Logs": {false, true},
		"SetOutput":    {true, true},
		"SetLogger":    {true, true},
	} {
		t.Run(setting, func(t *testing.T) {
			var stdout, stderr strings.Builder
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestTheProgramsOwnLogsAreKept$")
			child.Env, child.Stdout, child.Stderr = append(os.Environ(), "SERVERTEST_LOGS="+setting), &stdout, &stderr
			if err := child.Run(); err != nil {
				t.Fatalf("%v\n%s%s", err, &stdout, &stderr)
			}
			own := stderr.String()
			if want.ownOnStdout {
				own = stdout.String()
			}
			for _, line := range ownLines {
				if !strings.Contains(own, line) {
					t.Errorf("%q is missing from:\n%s", line, own)
				}
			}
			if got := strings.Contains(stdout.String(), serverLine); got != want.serverOnStdout {
				t.Errorf("the server's lines are on standard output: %t, want %t", got, want.serverOnStdout)
			}
			if want.ownOnStdout {
				return
			}
			for line := range strings.Lines(own) {
				if !strings.Contains(line, "own ") && !strings.Contains(line, "secrets is forbidden") {
					t.Errorf("standard error has a line of the server's: %s", line)
				}
			}
		})
	}
}

func logBesideAServer(t *testing.T, setting string) {
	var options server.Options
	switch setting {
	case "Options.Logs":
		options.Logs = os.Stdout
	case "SetOutput":
		klog.LogToStderr(false)
		klog.SetOutput(os.Stdout)
	case "SetLogger":
		klog.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(os.Stdout))))
	}
	log.SetLogger(klog.NewKlogr())
	config := servertest.StartWith(t, options).Config()
	klog.Info("own info")
	klog.Warningf("own %s", "warning")
	log.Log.WithName("test").Info("own klogr")
	klog.FromContext(t.Context()).Error(errors.New("dry"), "own error")
	utilruntime.HandleError(errors.New("own handled error"))

	// client-go logs this one, on behalf of the program's cache.
	accounts := kubernetes.NewForConfigOrDie(config).CoreV1().ServiceAccounts("default")
	Must(accounts.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "visitor"}}, metav1.CreateOptions{}))(t)
	logged := make(chan struct{})
	signal := sync.OnceFunc(func() { close(logged) })
	informers := Must(cache.New(servertest.AsServiceAccount(t, config, "default", "visitor"), cache.Options{
		DefaultWatchErrorHandler: func(ctx context.Context, reflector *clientcache.Reflector, err error) {
			clientcache.DefaultWatchErrorHandler(ctx, reflector, err)
			signal()
		},
	}))(t)
	Must(informers.GetInformer(t.Context(), &corev1.Secret{}))(t)
	stopped := make(chan error, 1)
	go func() { stopped <- informers.Start(t.Context()) }()
	select {
	case <-logged:
	case err := <-stopped:
		t.Fatalf("the cache stopped: %v", err)
	}
}
