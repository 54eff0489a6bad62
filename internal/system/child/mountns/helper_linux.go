package mountns

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// The helper is a second process of this program, born in the new namespace. It reads a
// request from a socket, makes the mounts and becomes the program, which closes the
// socket. If it fails, it writes the cause there.
const (
	helperName   = "crdkit-mounts"
	helperSocket = 3
	ownNamespace = "/proc/self/ns/mnt"
)

type request struct {
	// Program has no Path in a trial.
	Program         Program
	ParentNamespace string
}

// In init, so that it works from any main or test, and on the first thread.
func init() {
	if len(os.Args) != 1 || os.Args[0] != helperName {
		return
	}
	syscall.CloseOnExec(helperSocket)
	socket := os.NewFile(helperSocket, helperName)
	if err := becomeProgram(socket); err != nil {
		_, _ = socket.WriteString(err.Error())
		syscall.Exit(2)
	}
	syscall.Exit(0) // os.Exit would have a test binary write its coverage
}

func becomeProgram(socket *os.File) error {
	var r request
	if err := gob.NewDecoder(socket).Decode(&r); err != nil {
		return err
	}
	if namespace, err := os.Readlink(ownNamespace); err != nil || namespace == r.ParentNamespace {
		return errors.Join(errors.New("the helper has no mount namespace of its own"), err)
	}
	program := r.Program
	if err := enterNewRoot(program.Scratch, program.Mounts); err != nil {
		return err
	}
	if err := os.Chdir(program.Dir); err != nil || program.Path == "" {
		return err
	}
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return fmt.Errorf("dropping the right to mount: %w", err)
	}
	return fmt.Errorf("running %s: %w", program.Path, syscall.Exec(program.Path, program.Args, program.Env))
}
