package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "github.com/crdkit/crdkit/examples/featureflag/api/v1"
	"github.com/crdkit/crdkit/examples/featureflag/api/v1alpha1"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
	"github.com/crdkit/crdkit/server/servertest"
)

const (
	namespace = "flags"
	// asProgram makes the test binary be flags-api, which spares a second build.
	asProgram = "RUN_AS_FLAGS_API"
)

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

func newScheme(t T) *runtime.Scheme {
	scheme := runtime.NewScheme()
	Check(t, errors.Join(clientscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme)))
	v1.Register(scheme)
	v1alpha1.Register(scheme)
	return scheme
}

// cluster is a server, and an administrator's client of it.
type cluster struct {
	client.Client
	server *server.Server
}

func startCluster(t *testing.T, options server.Options) cluster {
	t.Helper()
	s := servertest.StartWith(t, options)
	return cluster{clientFor(t, s.Config()), s}
}

func deployed() server.Options {
	return server.Options{CRDs: []string{"crds"}, Apply: []string{"deploy"}}
}

func clientFor(t T, config *rest.Config) client.Client {
	return Must(client.New(config, client.Options{Scheme: newScheme(t)}))(t)
}

func committedCRD(t T) *apiextensionsv1.CustomResourceDefinition {
	crd := new(apiextensionsv1.CustomResourceDefinition)
	Check(t, yaml.UnmarshalStrict(Must(os.ReadFile("crds/flags.example.com_featureflags.yaml"))(t), crd))
	return crd
}

func newFlag(name string) *v1.FeatureFlag {
	return &v1.FeatureFlag{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: v1.FeatureFlagSpec{Owner: "payments"}}
}

func (c cluster) patchSpec(ctx context.Context, name, spec string) error {
	return c.Patch(ctx, newFlag(name), client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`)))
}

// replica is a running flags-api.
type replica struct {
	url string
}

// program is flags-api as its Deployment would run it: with its arguments, its
// Downward API and its ServiceAccount, but on a free loopback port.
func (c cluster) program(t *testing.T, arguments ...string) *exec.Cmd {
	t.Helper()
	var deployment appsv1.Deployment
	Check(t, c.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "flags-api"}, &deployment))
	pod := deployment.Spec.Template.Spec
	config := servertest.AsServiceAccount(t, c.server.Config(), namespace, pod.ServiceAccountName)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	Check(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}, kubeconfig))

	command := exec.Command(Must(os.Executable())(t), pod.Containers[0].Args...)
	command.Args = append(append(command.Args, "--listen=127.0.0.1:0"), arguments...)
	command.Env = []string{asProgram + "=true", "KUBECONFIG=" + kubeconfig}
	for _, variable := range pod.Containers[0].Env {
		if variable.ValueFrom.FieldRef.FieldPath == "metadata.namespace" {
			command.Env = append(command.Env, variable.Name+"="+namespace)
		}
	}
	return command
}

func (c cluster) startReplica(t *testing.T, arguments ...string) replica {
	t.Helper()
	command := c.program(t, arguments...)
	command.Stderr = t.Output()
	output := bufio.NewReader(Must(command.StdoutPipe())(t))
	Check(t, command.Start())
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections() // a shutdown waits for those that were never used
		if err := errors.Join(command.Process.Signal(syscall.SIGTERM), command.Wait()); err != nil {
			t.Errorf("stopping flags-api: %v", err)
		}
	})
	greeting, err := output.ReadString('\n')
	if err != nil {
		t.Fatalf("starting flags-api: %v", err)
	}
	words := strings.Fields(greeting)
	return replica{words[len(words)-1]}
}

func (r replica) get(t T, path string) (status int, body []byte) {
	response, err := http.Get(r.url + path)
	Check(t, err)
	defer func() { Check(t, response.Body.Close()) }()
	return response.StatusCode, Must(io.ReadAll(response.Body))(t)
}

func (r replica) wantStatus(t *testing.T, path string, want int) {
	t.Helper()
	if status, body := r.get(t, path); status != want {
		t.Errorf("%s gives %d %q, want %d", path, status, body, want)
	}
}

func (r replica) ask(t T, flag, user string) (a answer, err error) {
	status, body := r.get(t, "/flags/"+flag+"?user="+url.QueryEscape(user))
	if status != http.StatusOK {
		return a, fmt.Errorf("status %d: %s", status, body)
	}
	err = json.Unmarshal(body, &a)
	return a, err
}

// await waits until a flag has one answer for a user.
func (r replica) await(t *testing.T, flag, reason string) {
	t.Helper()
	want := answer{On: reason == "InRollout", Reason: reason}
	Eventually(t, fmt.Sprintf("%s is %+v", flag, want), func() error {
		got, err := r.ask(t, flag, "user-1")
		if err == nil && got != want {
			return fmt.Errorf("it is %+v", got)
		}
		return err
	})
}
