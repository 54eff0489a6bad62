package foreground

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	. "github.com/crdkit/crdkit/internal/testkit"
)

// terminal is the user's side of a pseudo-terminal.
type terminal struct {
	t      *testing.T
	file   *os.File
	unread string
}

func startInTerminal(t *testing.T, process *exec.Cmd) *terminal {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		t.Skip(err)
	}
	file := os.NewFile(uintptr(fd), "terminal")
	t.Cleanup(func() { Check(t, file.Close()) })
	Check(t, file.SetReadDeadline(time.Now().Add(time.Minute)))
	Check(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	device := Must(os.OpenFile(fmt.Sprint("/dev/pts/", Must(unix.IoctlGetInt(fd, unix.TIOCGPTN))(t)), os.O_RDWR|unix.O_NOCTTY, 0))(t)
	process.Stdin, process.Stdout, process.Stderr, process.SysProcAttr.Setctty = device, device, device, true
	Check(t, process.Start())
	Check(t, device.Close())
	return &terminal{t: t, file: file}
}

// press types keys, and waits for a text.
func (term *terminal) press(keys, want string) {
	term.t.Helper()
	Must(term.file.WriteString(keys))(term.t)
	for chunk := make([]byte, 1024); !strings.Contains(term.unread, want); {
		n, err := term.file.Read(chunk)
		if err != nil {
			term.t.Fatalf("after %q: got %q, %v; want %q", keys, term.unread, err, want)
		}
		term.unread += string(chunk[:n])
	}
	_, term.unread, _ = strings.Cut(term.unread, want)
}

func TestInteractiveShell(t *testing.T) {
	process := runner(t, "env", "PS1=prompt>", "ENV=", "sh", "-i")
	term := startInTerminal(t, process)
	term.press("", "prompt>")
	term.press("sh -c 'echo $((6*7)); exec sleep 300'\n", "42")
	term.press("\x03", "prompt>")
	term.press("exit 5\n", "")
	if err := process.Wait(); process.ProcessState.ExitCode() != 5 {
		t.Errorf("got %v", err)
	}
}

func TestJobControl(t *testing.T) {
	// The user's shell starts the runner as a job.
	process := exec.CommandContext(t.Context(), "sh", "-i")
	process.Env = append(os.Environ(), asRunner+"=1", "PS1=prompt>", "ENV=", "RUNNER="+Must(os.Executable())(t))
	process.SysProcAttr = &unix.SysProcAttr{Setsid: true}
	process.Dir = t.TempDir()
	// The job is not reading when Ctrl-Z comes, or it could take keys that are meant for the shell.
	WriteFile(t, process.Dir+"/job", `echo started; read -r word; echo "got $word"; until test -e resume; do sleep 0.01; done; echo resumed; exec sed s/ping/pong/`)
	term := startInTerminal(t, process)
	term.press("", "prompt>")
	term.press(`"$RUNNER" sh job`+"\n", "started")
	term.press("one\n", "got one")
	term.press("\x1a", "prompt>")
	term.press(": >resume; fg\n", "resumed")
	term.press("ping\n", "pong")
	term.press("\x03", "prompt>")
	term.press("echo status=$?\n", "status=130")
	term.press("exit 0\n", "")
	Check(t, process.Wait())
}
