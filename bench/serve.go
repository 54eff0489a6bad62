//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/procfs"
)

const probes = "/apis/bench.example/v1/namespaces/default/probes"

func (s *server) create(ctx context.Context, name string) error {
	return s.send(ctx, http.MethodPost, probes, fmt.Sprintf(`{"apiVersion":"bench.example/v1","kind":"Probe","metadata":{"name":%q},"spec":{"note":"%0200d"}}`, name, 0))
}

// createFirst installs the CRD and creates one object of it.
func (s *server) createFirst(ctx context.Context) error {
	if err := s.send(ctx, http.MethodPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", probeCRD); err != nil {
		return err
	}
	return eventually(ctx, func() error { return s.create(ctx, "first") })
}

func (b *bench) start(ctx context.Context) ([]row, error) {
	assets, _, err := b.output(ctx, command{line: []string{b.crdkit, "envtest"}})
	if err != nil {
		return nil, err
	}
	probe := func(assets string) trial {
		return func() (measured sample, err error) {
			printed, _, err := b.output(ctx, command{line: []string{b.peer("envtest-probe")}, env: []string{"KUBEBUILDER_ASSETS=" + assets}})
			if err == nil {
				_, err = fmt.Sscan(string(printed), &measured[0], &measured[1])
			}
			return measured, err
		}
	}
	serve := func() (measured sample, err error) {
		began := time.Now()
		measured[1], err = b.withServer(ctx, b.serve(false), func(s *server) error {
			defer func() { measured[0] = time.Since(began).Seconds() }()
			return s.createFirst(ctx)
		})
		return measured, err
	}
	m, err := b.inTurn(serve, probe(string(bytes.TrimSpace(assets))), probe(b.peers))
	if err != nil {
		return nil, err
	}
	return []row{
		{"`serve`: to the first custom resource", "stock under envtest", "s", m[0][0], m[2][0]},
		{"`serve`: stop", "stock under envtest", "s", m[0][1], m[2][1]},
		{"`envtest`: to the first custom resource", "stock under envtest", "s", m[1][0], m[2][0]},
		{"`envtest`: stop", "stock under envtest", "s", m[1][1], m[2][1]},
	}, nil
}

// usage is what a server's processes hold and have used. Pages that are mapped
// from files do not count: the kernel shares them, and takes them back at will.
type usage struct{ anonymous, cpuSeconds float64 }

func (s *server) usage() (u usage, err error) {
	for _, process := range s.processes {
		proc, err := procfs.NewProc(process.Process.Pid)
		if err != nil {
			return u, err
		}
		status, err := proc.NewStatus()
		if err != nil {
			return u, err
		}
		stat, err := proc.Stat()
		if err != nil {
			return u, err
		}
		u = usage{u.anonymous + float64(status.RssAnon>>20), u.cpuSeconds + stat.CPUTime()}
	}
	return u, nil
}

// idle runs once, with both servers side by side, for long enough to include Go's periodic garbage collection.
func (b *bench) idle(ctx context.Context) ([]row, error) {
	const settling, window = 15 * time.Second, 150 * time.Second
	var before, after [2]usage
	read := func(wait time.Duration, into *[2]usage, servers ...*server) (err error) {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
		for i, s := range servers {
			if into[i], err = s.usage(); err != nil {
				return err
			}
		}
		return nil
	}
	_, err := b.withServer(ctx, b.stock(false), func(stock *server) error {
		_, err := b.withServer(ctx, b.serve(false), func(ours *server) error {
			if err := read(settling, &before, ours, stock); err != nil {
				return err
			}
			return read(window, &after, ours, stock)
		})
		return err
	})
	cpu := func(i int) float64 { return 100 * (after[i].cpuSeconds - before[i].cpuSeconds) / window.Seconds() }
	return []row{
		{"`serve`, idle: its own memory", "stock", "MB", after[0].anonymous, after[1].anonymous},
		{"`serve`, idle: CPU", "stock", "% of a core", cpu(0), cpu(1)},
	}, err
}
