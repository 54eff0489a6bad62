//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// sample is the figures of one run, such as its time and its peak memory.
type sample [2]float64

type trial func() (sample, error)

// inTurn alternates between trials, so that a slow minute of the machine hits
// them all, and returns the medians of each.
func (b *bench) inTurn(trials ...trial) ([]sample, error) {
	figures := make([][len(sample{})][]float64, len(trials))
	for range b.runs {
		for i, trial := range trials {
			measured, err := trial()
			if err != nil {
				return nil, err
			}
			for j, figure := range measured {
				figures[i][j] = append(figures[i][j], figure)
			}
		}
	}
	medians := make([]sample, len(trials))
	for i := range medians {
		for j, values := range figures[i] {
			slices.Sort(values)
			medians[i][j] = (values[(b.runs-1)/2] + values[b.runs/2]) / 2
		}
	}
	return medians, nil
}

// command is a run of a program that must succeed.
type command struct {
	folder string
	line   []string
	env    []string
	// mayFindErrors lets it end with status 1.
	mayFindErrors bool
}

// output runs a command with an empty cache folder, and gives its seconds and peak megabytes.
func (b *bench) output(ctx context.Context, c command) (stdout []byte, _ sample, err error) {
	cache, err := os.MkdirTemp(b.work, "cache-")
	if err != nil {
		return nil, sample{}, err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.line[0], c.line[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = c.folder, slices.Concat(os.Environ(), []string{"XDG_CACHE_HOME=" + cache}, c.env), &stderr
	// As a group, since some peers have children that would outlive an interrupt.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	began := time.Now()
	stdout, err = cmd.Output()
	took := time.Since(began)
	if status := cmd.ProcessState.ExitCode(); status != 0 && (status != 1 || !c.mayFindErrors) {
		return nil, sample{}, fmt.Errorf("%s: %w\n%.2000s%.2000s", cmd, err, &stderr, stdout)
	}
	return stdout, sample{took.Seconds(), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024}, nil
}

// timed is the trial of commands that run one after the other.
func (b *bench) timed(ctx context.Context, commands ...command) trial {
	return func() (total sample, _ error) {
		for _, c := range commands {
			_, measured, err := b.output(ctx, c)
			if err != nil {
				return total, err
			}
			total = sample{total[0] + measured[0], max(total[1], measured[1])}
		}
		return total, nil
	}
}
