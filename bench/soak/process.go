//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

// hangTimeout is how long a server may take to start, answer or stop, on a busy machine.
const hangTimeout = 3 * time.Minute

// process is one run of crdkit serve.
type process struct {
	command    *exec.Cmd
	stdout     io.Reader
	stderr     bytes.Buffer
	kubeconfig string

	// These are set once it is ready.
	authority  []byte
	configMaps typedv1.ConfigMapInterface
}

func launch(ctx context.Context, crdkit, folder string) (p *process, err error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	p = &process{kubeconfig: filepath.Join(folder, "kubeconfig")}
	if err := os.RemoveAll(p.kubeconfig); err != nil {
		return nil, err
	}
	// A new port each time, since another program may take the last one.
	p.command = exec.CommandContext(ctx, crdkit, "serve", "--data-dir", filepath.Join(folder, "data"), "--kubeconfig", p.kubeconfig, "--listen", "127.0.0.1:0")
	p.command.Env, p.command.Stderr = append(os.Environ(), "TMPDIR="+folder), &p.stderr
	if p.stdout, err = p.command.StdoutPipe(); err != nil {
		return nil, err
	}
	return p, p.command.Start()
}

// dumpIfHung ends the server with its goroutines on standard error, unless it is cancelled in time.
func (p *process) dumpIfHung() (cancel func() bool) {
	return time.AfterFunc(hangTimeout, func() { _ = p.command.Process.Signal(syscall.SIGQUIT) }).Stop
}

func awaitFile(ctx context.Context, path string) {
	for began := time.Now(); ctx.Err() == nil && time.Since(began) < hangTimeout; time.Sleep(time.Millisecond) {
		if _, err := os.Stat(path); err == nil {
			return
		}
	}
}

func (p *process) awaitReady() error {
	defer p.dumpIfHung()()
	if _, err := bufio.NewReader(p.stdout).ReadString('\n'); err != nil {
		return fmt.Errorf("the server did not come back: %w", err)
	}
	config, err := clientcmd.BuildConfigFromFlags("", p.kubeconfig)
	if err != nil {
		return err
	}
	config.QPS, config.Timeout, config.ContentType, config.DisableCompression = -1, hangTimeout, runtime.ContentTypeProtobuf, true
	client, err := typedv1.NewForConfig(config)
	if err != nil {
		return err
	}
	p.authority, p.configMaps = config.CAData, client.ConfigMaps("default")
	return nil
}

// stop returns an error if the server had ended by itself, or if it crashed.
func (p *process) stop(signal syscall.Signal) error {
	defer p.dumpIfHung()()
	_ = p.command.Process.Signal(signal)
	_ = p.command.Wait() // its status is read below
	status := p.command.ProcessState.Sys().(syscall.WaitStatus)
	if signal == syscall.SIGKILL && status.Signal() != signal || bytes.Contains(p.stderr.Bytes(), []byte("goroutine ")) {
		return fmt.Errorf("the server ended with %s:\n%s", p.command.ProcessState, &p.stderr)
	}
	return nil
}
