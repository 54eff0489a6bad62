package child

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Shell is Detached for a line of the system's shell.
func Shell(ctx context.Context, line string) *Process {
	p := Detached(ctx, "cmd")
	// cmd does not undo the quoting that Go gives to arguments.
	p.SysProcAttr.CmdLine = `cmd /d /s /c "` + line + `"`
	return p
}

func detachedAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

func killGroup(leader *os.Process) error {
	// Once the process has been waited for, its id may be another's.
	var err error
	if leader.WithHandle(func(uintptr) {
		err = exec.Command("taskkill", "/t", "/f", "/pid", strconv.Itoa(leader.Pid)).Run()
	}) != nil {
		return os.ErrProcessDone
	}
	return err
}

// startWatchdog returns nil if the process cannot be put in a job.
func startWatchdog(leader *os.Process) (stop func()) {
	job, err := NewJob(leader)
	if err != nil {
		return nil
	}
	return func() {
		_ = job.setLimits(0)
		job.Close()
	}
}

// Job holds a process and those that it starts. Windows ends them all when the
// job is closed, as it is when this process dies.
type Job struct{ handle windows.Handle }

// NewJob puts a process in a job of its own.
func NewJob(process *os.Process) (Job, error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return Job{}, err
	}
	job := Job{handle}
	var assignErr error
	err = process.WithHandle(func(member uintptr) { assignErr = windows.AssignProcessToJobObject(handle, windows.Handle(member)) })
	if err = errors.Join(err, assignErr); err == nil {
		err = job.setLimits(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
	}
	if err != nil {
		job.Close()
		return Job{}, err
	}
	return job, nil
}

func (j Job) setLimits(flags uint32) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = flags
	_, err := windows.SetInformationJobObject(j.handle, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return err
}

// Close ends the job's processes.
func (j Job) Close() { _ = windows.CloseHandle(j.handle) }
