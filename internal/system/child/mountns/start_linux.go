package mountns

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/crdkit/crdkit/internal/system/child"
)

// Starter starts programs in the way that this machine permits.
type Starter struct{ needsUserNamespace bool }

// New tries the mounts out on the folder scratch. Its error says why they are refused.
func New(ctx context.Context, scratch string) (starter *Starter, err error) {
	trial := Program{Dir: "/", Scratch: scratch, Mounts: []Mount{{Source: scratch, Target: "/crdkit-trial", ReadOnly: true}}}
	// Even root may lack the right to mount, as in a container.
	for _, starter := range []*Starter{{false}, {true}} {
		var helper *child.Process
		if helper, err = starter.Start(ctx, trial, nil); err == nil {
			if err = helper.Wait(); err == nil {
				return starter, nil
			}
		}
	}
	return nil, fmt.Errorf("this machine refuses a mount namespace: %w", err)
}

// Start returns once the program runs, as child.Detached would run it, with both of its
// streams going to output. The caller must call Wait.
func (s *Starter) Start(ctx context.Context, program Program, output *os.File) (*child.Process, error) {
	namespace, err := os.Readlink(ownNamespace)
	if err != nil {
		return nil, err
	}
	// The helper has our environment. The program's travels in the request, so that
	// LD_PRELOAD, GODEBUG and their like do not act on the helper.
	helper := child.Detached(ctx, "/proc/self/exe")
	helper.Args = []string{helperName}
	if output != nil {
		helper.Stdout, helper.Stderr = output, output
	}
	helper.SysProcAttr.Cloneflags = unix.CLONE_NEWNS
	if s.needsUserNamespace {
		helper.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		helper.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		helper.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		helper.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(ends[0]), helperName), os.NewFile(uintptr(ends[1]), helperName)
	defer func() { _ = ours.Close() }()
	helper.ExtraFiles = []*os.File{theirs}
	err = helper.Start()
	_ = theirs.Close()
	if err != nil {
		return nil, err
	}
	err = gob.NewEncoder(ours).Encode(request{Program: program, ParentNamespace: namespace})
	if failure, _ := io.ReadAll(ours); len(failure) > 0 {
		err = errors.New(string(failure))
	}
	if err != nil {
		_ = helper.Wait() // err says more than its status
		return nil, err
	}
	return helper, nil
}
