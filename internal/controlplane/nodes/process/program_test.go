package process

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
)

// asProgram makes the test binary the container's program. Each later argument is a step, VERB=VALUE.
const asProgram = "as-program"

func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != asProgram {
		os.Exit(m.Run())
	}
	for _, step := range os.Args[2:] {
		verb, value, _ := strings.Cut(step, "=")
		if err := perform(verb, value); err != nil {
			fmt.Println(verb, "failed:", err)
			os.Exit(1)
		}
	}
}

func perform(verb, value string) error {
	switch verb {
	case "say":
		fmt.Println(value)
	case "env":
		fmt.Printf("%s=%s\n", value, os.Getenv(value))
	case "read":
		content, err := os.ReadFile(os.ExpandEnv(value))
		fmt.Println(string(content))
		return err
	case "write":
		return os.WriteFile(value, []byte("written"), 0o644)
	case "watch":
		for last := ""; ; time.Sleep(10 * time.Millisecond) {
			if content, _ := os.ReadFile(value); string(content) != last {
				last = string(content)
				fmt.Println(last)
			}
		}
	case "exit":
		code, _ := strconv.Atoi(value)
		os.Exit(code)
	case "ignore-term":
		signal.Ignore(syscall.SIGTERM)
	case "wait":
		time.Sleep(time.Hour)
	case "http", "grpc":
		listener, err := net.Listen("tcp", ":"+value)
		if err != nil {
			return err
		}
		go func() { fmt.Println(serve(verb, listener)) }()
	case "child":
		child := exec.Command(os.Args[0], asProgram, "http="+value, "say=listening", "wait")
		output, err := child.StdoutPipe()
		if err == nil {
			err = child.Start()
		}
		if err == nil {
			_, err = bufio.NewReader(output).ReadString('\n')
		}
		return err
	case "runner":
		return runUntilKilled(value)
	}
	return nil
}

func serve(protocol string, listener net.Listener) error {
	if protocol == "grpc" {
		server := grpc.NewServer()
		grpc_health_v1.RegisterHealthServer(server, health.NewServer())
		return server.Serve(listener)
	}
	var isSick atomic.Bool
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/toggle":
			isSick.Store(!isSick.Load())
		case r.URL.Path == "/redirect":
			http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
		case isSick.Load():
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
}

// runUntilKilled is a server whose container has a child that listens on a port.
func runUntilKilled(port string) error {
	dir, err := os.MkdirTemp("", "")
	if err != nil {
		return err
	}
	f, err := newFixtureIn(dir)
	if err != nil {
		return err
	}
	if _, err := f.Start(context.Background(), f.request(newPod("parent", "child="+port, "wait"))); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}
