//go:build linux

// Command soak kills a durable server at random moments, and checks that it
// always starts again with every write that it acknowledged.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"k8s.io/klog/v2"
)

const (
	// maxKillsPerFolder keeps folders small, and first starts frequent.
	maxKillsPerFolder = 40
	maxWritesPerKill  = 100
)

type soak struct {
	crdkit, work string
	// startTime is how long the last complete start took.
	startTime time.Duration

	firstStartKills, restartKills, writingKills int
	terminations, folders, checks, writes       int
}

func main() {
	var s soak
	flag.StringVar(&s.crdkit, "crdkit", "", "`program` to test (default: build ./cmd/crdkit)")
	kills := flag.Int("kills", 1000, "how often to kill the server")
	flag.Parse()
	klog.SetSlogLogger(slog.New(slog.DiscardHandler)) // client-go logs each connection that a kill breaks
	if err := s.run(*kills); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func (s *soak) run(kills int) (err error) {
	if kills < 1 {
		return errors.New("-kills must be at least 1")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if s.work, err = os.MkdirTemp("", "soak-"); err != nil {
		return err
	}
	if s.crdkit == "" {
		s.crdkit = filepath.Join(s.work, "crdkit")
		if output, err := exec.CommandContext(ctx, "go", "build", "-o", s.crdkit, "github.com/crdkit/crdkit/cmd/crdkit").CombinedOutput(); err != nil {
			return errors.Join(fmt.Errorf("building crdkit: %w\n%s", err, output), os.RemoveAll(s.work))
		}
	}
	s.startTime = 500 * time.Millisecond
	for s.kills() < kills {
		path := filepath.Join(s.work, fmt.Sprint("folder-", s.folders))
		if err := s.useFolder(ctx, path, min(kills, s.kills()+1+rand.N(maxKillsPerFolder))); ctx.Err() != nil {
			return errors.Join(context.Cause(ctx), os.RemoveAll(s.work))
		} else if err != nil {
			return fmt.Errorf("after %d kills: %w\nThe data is kept in %s", s.kills(), err, path)
		}
		if err := os.RemoveAll(path); err != nil {
			return err
		}
		s.folders++
		fmt.Printf("%d kills (%d in a first start, %d in a restart, %d while writing), %d SIGTERMs in a start, %d folders, %d checks, %d acknowledged writes\n",
			s.kills(), s.firstStartKills, s.restartKills, s.writingKills, s.terminations, s.folders, s.checks, s.writes)
	}
	fmt.Println("The server always came back, and no acknowledged write was lost.")
	return os.RemoveAll(s.work)
}

func (s *soak) kills() int { return s.firstStartKills + s.restartKills + s.writingKills }

// folder is a data folder, and what it must hold.
type folder struct {
	path string
	// authority is nil until the server has been ready once.
	authority []byte
	writers   writers
}

// useFolder kills the servers of a new folder until the total is reached, and then checks it once more.
func (s *soak) useFolder(ctx context.Context, path string, total int) (err error) {
	f := &folder{path: path, writers: newWriters()}
	for round := 0; s.kills() < total && err == nil; round++ {
		if round < 3 || rand.N(10) < 7 {
			err = s.killWhileStarting(ctx, f)
		} else {
			err = s.killWhileWriting(ctx, f)
		}
	}
	if err != nil {
		return err
	}
	p, err := s.startAndCheck(ctx, f)
	if err != nil {
		return err
	}
	return p.stop(syscall.SIGKILL)
}

func (s *soak) killWhileStarting(ctx context.Context, f *folder) error {
	p, err := launch(ctx, s.crdkit, f.path)
	if err != nil {
		return err
	}
	// Early moments are likelier, since that is when etcd makes or recovers its files.
	delay := time.Duration(float64(s.startTime) * rand.Float64() * rand.Float64())
	if f.authority == nil && rand.N(2) == 0 {
		// The making of the folder is too brief to hit often by time alone.
		awaitFile(ctx, filepath.Join(f.path, "data", "lock"))
		delay /= 8
	}
	time.Sleep(delay)
	switch {
	case rand.N(10) == 0:
		s.terminations++
		return p.stop(syscall.SIGTERM)
	case f.authority == nil:
		s.firstStartKills++
	default:
		s.restartKills++
	}
	return p.stop(syscall.SIGKILL)
}

func (s *soak) killWhileWriting(ctx context.Context, f *folder) error {
	p, err := s.startAndCheck(ctx, f)
	if err != nil {
		return err
	}
	wait := f.writers.start(ctx, p.configMaps, 1+rand.N[int64](maxWritesPerKill))
	time.Sleep(rand.N(5 * time.Millisecond))
	err = p.stop(syscall.SIGKILL)
	acknowledged, writeErr := wait()
	s.writingKills++
	s.writes += acknowledged
	return errors.Join(err, writeErr)
}

func (s *soak) startAndCheck(ctx context.Context, f *folder) (*process, error) {
	began := time.Now()
	p, err := launch(ctx, s.crdkit, f.path)
	if err != nil {
		return nil, err
	}
	if err = p.awaitReady(); err == nil {
		s.startTime = time.Since(began)
		err = f.writers.check(ctx, p.configMaps)
	}
	if err == nil && f.authority != nil && !bytes.Equal(f.authority, p.authority) {
		err = errors.New("the server's keys have changed")
	}
	if err != nil {
		return nil, errors.Join(err, p.stop(syscall.SIGKILL))
	}
	f.authority = p.authority
	s.checks++
	return p, nil
}
