//go:build unix

package child

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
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
	if err := process.Start(); err != nil {
		log.Fatal(err)
	}
	fmt.Println("started")
	if err := process.Wait(); err != nil {
		log.Fatal(err)
	}
}

func TestGroupEndsWhenItsParentIsKilled(t *testing.T) {
	reader, writer, err := os.Pipe()
	Check(t, err)
	Check(t, reader.SetReadDeadline(time.Now().Add(time.Minute)))
	parent := exec.Command(Must(os.Executable())(t))
	parent.Env, parent.Stdout = append(os.Environ(), asParent+"=1"), writer
	Check(t, parent.Start())
	Check(t, writer.Close())
	Must(bufio.NewReader(reader).ReadString('\n'))(t)
	Check(t, parent.Process.Kill())
	_ = parent.Wait()
	if _, err := io.ReadAll(reader); err != nil {
		t.Errorf("the group still holds its output open: %v", err)
	}
	Check(t, reader.Close())
}
