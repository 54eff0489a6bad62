// Package stock runs an unmodified kube-apiserver for tests to compare with.
//
// The server is the test binary started again, so it needs no download and
// shares no globals with the code under test.
package stock

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/storage/etcd3/testserver"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/component-base/cli"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"

	. "github.com/crdkit/crdkit/internal/testkit"
)

const marker = "CRDKIT_TEST_BE_STOCK"

// Main becomes the server if Start started this process. Call it first in TestMain.
func Main() {
	if os.Getenv(marker) == "" {
		return
	}
	go func() {
		// The pipe closes when the test process ends, however it does.
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	os.Exit(cli.Run(app.NewAPIServerCommand()))
}

// Start runs a server until the test ends, and returns an administrator's access to it.
func Start(t *testing.T, flags ...string) *rest.Config {
	t.Helper()
	folder, token := t.TempDir(), rand.Text()
	key := Must(keyutil.MakeEllipticPrivateKeyPEM())(t)
	Check(t, os.WriteFile(filepath.Join(folder, "key"), key, 0o600))
	Check(t, os.WriteFile(filepath.Join(folder, "tokens"), []byte(token+",admin,admin,system:masters\n"), 0o600))
	etcd := testserver.RunEtcd(t, nil)
	port, self := strconv.Itoa(FreeAddress(t).Port), Must(os.Executable())(t)

	var log bytes.Buffer
	server := exec.CommandContext(t.Context(), self, append([]string{
		"--etcd-servers=" + etcd.Endpoints()[0], "--cert-dir=.", "--secure-port=" + port,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--token-auth-file=tokens", "--authorization-mode=RBAC", "--allow-privileged",
		"--service-account-issuer=https://kubernetes.default.svc", "--service-account-key-file=key", "--service-account-signing-key-file=key",
		"--service-cluster-ip-range=10.96.0.0/12,fd00::/108",
	}, flags...)...)
	server.Dir, server.Env, server.Stderr = folder, append(os.Environ(), marker+"=1"), &log
	Must(server.StdinPipe())(t)
	Check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })

	config := &rest.Config{Host: "https://127.0.0.1:" + port, BearerToken: token, QPS: -1, TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
	client := Must(discovery.NewDiscoveryClientForConfig(config))(t)
	err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		return client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() == nil, nil
	})
	if err != nil {
		_ = server.Process.Kill()
		_ = server.Wait()
		t.Fatalf("the stock server never became ready:\n%s", &log)
	}
	return config
}
