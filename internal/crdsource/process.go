package crdsource

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const (
	// pipeDelay bounds the wait for children that outlive a program and keep its output open.
	pipeDelay = time.Second
	tailBytes = 4096
	tailLines = 10
)

// program prepares a command that has no terminal to prompt on, and whose
// children end with it when ctx does.
func program(ctx context.Context, name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, name, args...)
	detach(command)
	command.Cancel = func() error { return killGroup(command) }
	command.WaitDelay = pipeDelay
	return command
}

// output runs a program made with ctx. An error ends with its last complaints.
func output(ctx context.Context, command *exec.Cmd) ([]byte, error) {
	stdout, stderr := &capture{command: command}, new(tail)
	command.Stdout, command.Stderr = stdout, stderr
	err := command.Run()
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case stdout.overflowed:
		return nil, fmt.Errorf("its output is %w", errTooLarge)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, stderr.explain(err)
	}
	return stdout.content.Bytes(), nil
}

// capture keeps a program's output, and ends the program if there is too much.
type capture struct {
	command    *exec.Cmd
	content    bytes.Buffer
	overflowed bool
}

func (c *capture) Write(chunk []byte) (int, error) {
	if c.overflowed = c.content.Len()+len(chunk) > maxBytes; c.overflowed {
		return 0, errors.Join(errTooLarge, killGroup(c.command))
	}
	return c.content.Write(chunk)
}

// tail keeps the end of what is written to it.
type tail struct {
	text  []byte
	isCut bool
}

func (t *tail) Write(chunk []byte) (int, error) {
	t.text = append(t.text, chunk...)
	if extra := len(t.text) - tailBytes; extra > 0 {
		t.text, t.isCut = slices.Delete(t.text, 0, extra), true
	}
	return len(chunk), nil
}

func (t *tail) explain(err error) error {
	text := string(t.text)
	if t.isCut {
		// Half a URL would escape redaction.
		text = text[max(0, strings.IndexAny(text, " \n")):]
	}
	if text = strings.TrimSpace(text); text == "" {
		return err
	}
	lines := strings.Split(text, "\n")
	return fmt.Errorf("%w\n  %s", err, strings.Join(lines[max(0, len(lines)-tailLines):], "\n  "))
}

// environmentWithout is this process's, less the entries that start with a prefix.
func environmentWithout(prefixes ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}

// confinedTo is an environment that names no cluster but a kubeconfig's, not
// even the one that a CI job's Pod runs in.
func confinedTo(kubeconfig string) []string {
	return append(environmentWithout("KUBERNETES_SERVICE_", "KUBERNETES_MASTER=", "HELM_KUBE", "HELM_NAMESPACE="),
		"KUBECONFIG="+kubeconfig)
}
