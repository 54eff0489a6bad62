package main

import (
	"os"
	"strings"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
)

func TestTheManualShowsThisProgram(t *testing.T) {
	program := string(Must(os.ReadFile("main.go")))
	if !strings.Contains(string(Must(os.ReadFile("../../docs/operator.md"))), program) {
		t.Error("docs/operator.md does not hold main.go as it is")
	}
	if lines := strings.Count(program, "\n"); lines >= 60 {
		t.Errorf("it has %d lines, and should have under 60", lines)
	}
}
