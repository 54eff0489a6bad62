package nodes

import (
	"errors"
	"os/exec"
	"testing"
	"time"

	"pgregory.net/rapid"

	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
)

func TestReadCommand(t *testing.T) {
	sh := func(script string) []string { return []string{"/bin/sh", "-c", script} }
	for _, test := range []struct {
		words []string
		want  behavior
	}{
		{[]string{"/bin/true"}, behavior{}},
		{[]string{"false"}, behavior{exitCode: 1}},
		{[]string{"sleep", "1.5m"}, behavior{runFor: 90 * time.Second}},
		{[]string{"sleep", "99999999999999999999d"}, behavior{runFor: forever}},
		{sh("sleep infinity; sleep infinity; sleep infinity; sleep inf"), behavior{runFor: forever}},
		{sh("echo 'a; exit 9' && sleep 2\nsleep 3; exit 7\n"), behavior{runFor: 5 * time.Second, exitCode: 7}},
		{[]string{"bash", "-ec", "false; sleep 3"}, behavior{exitCode: 1}},
	} {
		if got, plain := readCommand(test.words); !plain || got != test.want {
			t.Errorf("%q: got %+v (plain: %t), want %+v", test.words, got, plain, test.want)
		}
	}
	for _, words := range [][]string{
		nil, {""}, {"sleep"}, {"sleep", "-1"}, {"migrate", "false"}, {"python", "-c", "exit 1"},
		sh(""), sh("exit 256"), sh("exit $CODE"), sh("curl x; exit 1"), sh("false || true"), sh("sleep 9 &"), sh("echo # ; exit 1"), sh("true &&"),
	} {
		if got, plain := readCommand(words); plain {
			t.Errorf("%q is taken to mean %+v", words, got)
		}
	}
}

func TestPlainScriptsExitAsInAShell(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	command := rapid.SampledFrom([]string{"true", "false", "exit 0", "exit 3", "sleep 0", `echo "a; exit 4"`, "echo '&&'"})
	rapid.Check(t, func(t *rapid.T) {
		script := command.Draw(t, "command")
		for range rapid.IntRange(0, 4).Draw(t, "length") {
			script += rapid.SampledFrom([]string{"; ", " && ", "\n"}).Draw(t, "separator") + command.Draw(t, "command")
		}
		flags := rapid.SampledFrom([]string{"-c", "-ec"}).Draw(t, "flags")
		shell := exec.Command("sh", flags, script)
		if err := shell.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
			t.Fatal(err)
		}
		if got, plain := readCommand([]string{"sh", flags, script}); !plain || int(got.exitCode) != shell.ProcessState.ExitCode() {
			t.Fatalf("sh %s %q: got %+v (plain: %t), but the shell gives %v", flags, script, got, plain, shell.ProcessState)
		}
	})
}
