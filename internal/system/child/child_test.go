//go:build unix

package child

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	. "github.com/crdkit/crdkit/internal/testkit"
)

const asParent = "CHILD_TEST_PARENT"

func TestMain(m *testing.M) {
	if os.Getenv(asParent) == "" {
		os.Exit(m.Run())
	}
	process := Shell(context.Background(), "sleep 300 | cat")
	process.Stdout = os.Stdout
	Check(process.Start())
	Must(os.Stdout.WriteString("started\n"))
	Check(process.Wait())
}

func TestGroupEndsWhenItsParentIsKilled(t *testing.T) {
	reader, writer, err := os.Pipe()
	Check(err)
	Check(reader.SetReadDeadline(time.Now().Add(time.Minute)))
	parent := exec.Command(Must(os.Executable()))
	parent.Env, parent.Stdout = append(os.Environ(), asParent+"=1"), writer
	Check(parent.Start())
	Check(writer.Close())
	Must(bufio.NewReader(reader).ReadString('\n'))
	Check(parent.Process.Kill())
	_ = parent.Wait()
	if _, err := io.ReadAll(reader); err != nil {
		t.Errorf("the group still holds its output open: %v", err)
	}
	Check(reader.Close())
}
