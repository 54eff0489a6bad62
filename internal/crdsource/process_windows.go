package crdsource

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

func shell(ctx context.Context, line string) *exec.Cmd {
	command := program(ctx, "cmd")
	// cmd does not undo the quoting that Go gives to arguments.
	command.SysProcAttr.CmdLine = `cmd /d /s /c "` + line + `"`
	return command
}

func detach(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

func killGroup(command *exec.Cmd) error {
	// Once the process has been waited for, its id may be another's.
	var err error
	if command.Process.WithHandle(func(uintptr) {
		err = exec.Command("taskkill", "/t", "/f", "/pid", strconv.Itoa(command.Process.Pid)).Run()
	}) != nil {
		return os.ErrProcessDone
	}
	return err
}
