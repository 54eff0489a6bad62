package child

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

const (
	// maxOutputBytes is stated in docs/limits.md.
	maxOutputBytes = 256 << 20
	tailBytes      = 4096
	tailLines      = 10
)

var errTooMuchOutput = fmt.Errorf("its output is larger than the limit of %d MiB", maxOutputBytes>>20)

// Output runs the program, and returns its standard output. An error ends with
// the last lines of its standard error.
func (p *Process) Output() ([]byte, error) {
	stdout, stderr := &capture{process: p}, new(Tail)
	p.Stdout, p.Stderr = stdout, stderr
	err := p.Run()
	switch {
	case p.ctx.Err() != nil:
		return nil, context.Cause(p.ctx)
	case stdout.overflowed:
		return nil, errTooMuchOutput
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, stderr.Explain(err)
	}
	return stdout.content.Bytes(), nil
}

// capture keeps a program's output, and ends the program if there is too much.
type capture struct {
	process    *Process
	content    bytes.Buffer
	overflowed bool
}

func (c *capture) Write(chunk []byte) (int, error) {
	if c.overflowed = c.content.Len()+len(chunk) > maxOutputBytes; c.overflowed {
		return 0, errors.Join(errTooMuchOutput, c.process.Kill())
	}
	return c.content.Write(chunk)
}

// Tail keeps the end of what is written to it.
type Tail struct {
	text  []byte
	isCut bool
}

// Write implements io.Writer.
func (t *Tail) Write(chunk []byte) (int, error) {
	t.text = append(t.text, chunk...)
	if extra := len(t.text) - tailBytes; extra > 0 {
		t.text, t.isCut = slices.Delete(t.text, 0, extra), true
	}
	return len(chunk), nil
}

// Explain adds the last lines to an error.
func (t *Tail) Explain(err error) error {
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
