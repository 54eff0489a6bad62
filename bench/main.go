//go:build linux

// Command bench runs crdkit and its peers in turn, and prints a table of medians
// and ratios. docs/performance.md says what each row measures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
)

// bench is what the benchmarks share.
type bench struct {
	// crdkit is the program under test, and peers the folder of the others.
	crdkit, peers string
	// shared holds the corpus and the tool that writes the bulk workload.
	shared string
	work   string
	runs   int
}

var benchmarks = []struct {
	name string
	run  func(*bench, context.Context) ([]row, error)
	// oftener is how many times more a quick row runs, since noise weighs more on it.
	oftener int
}{
	{"bulk", (*bench).bulk, 2},
	{"corpus", (*bench).corpus, 1},
	{"small", (*bench).smallFile, 2},
	{"scale", (*bench).tenfold, 1},
	{"crds", (*bench).manyCRDs, 10},
	{"overlays", (*bench).overlays, 1},
	{"lsp", (*bench).lsp, 2},
	{"start", (*bench).start, 4},
	{"nodes", (*bench).nodes, 2},
	{"pods", (*bench).manyPods, 1},
	{"load", (*bench).load, 1},
	{"idle", (*bench).idle, 1},
}

func main() {
	var b bench
	flag.StringVar(&b.peers, "peers", "", "`folder` of etcd, kube-apiserver, record, envtest-probe, kubeconform and kustomize")
	flag.StringVar(&b.shared, "shared", "../shared", "`folder` of corpus/ and tools/bulk")
	flag.StringVar(&b.crdkit, "crdkit", "", "`program` to measure (default: build ./cmd/crdkit)")
	flag.IntVar(&b.runs, "runs", 3, "how often each program runs, at least")
	only := flag.String("only", "", "run the benchmarks that match this `regexp`: bulk, corpus, small, scale, crds, overlays, lsp, start, nodes, pods, load, idle")
	flag.Parse()
	if err := b.run(*only); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(only string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	if b.peers == "" || b.runs < 1 {
		return errors.New("-peers must name a folder, and -runs be at least 1")
	}
	if b.work, err = os.MkdirTemp("", "crdkit-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.work)) }()
	if err := b.findPrograms(ctx); err != nil {
		return err
	}

	fmt.Printf("Medians of at least %d runs on %d %s cores.\n\n", b.runs, runtime.NumCPU(), runtime.GOARCH)
	fmt.Println("| Work | crdkit | Peer | | Ratio |\n| --- | --- | --- | --- | --- |")
	fewest := b.runs
	for _, benchmark := range benchmarks {
		if !wanted.MatchString(benchmark.name) {
			continue
		}
		b.runs = fewest * benchmark.oftener
		rows, err := benchmark.run(b, ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", benchmark.name, err)
		}
		for _, row := range rows {
			fmt.Println(row)
		}
	}
	return nil
}

func (b *bench) findPrograms(ctx context.Context) (err error) {
	if b.crdkit == "" {
		b.crdkit = filepath.Join(b.work, "crdkit")
		if output, err := exec.CommandContext(ctx, "go", "build", "-o", b.crdkit, "github.com/crdkit/crdkit/cmd/crdkit").CombinedOutput(); err != nil {
			return fmt.Errorf("building crdkit: %w\n%s", err, output)
		}
	}
	for _, path := range []*string{&b.crdkit, &b.peers, &b.shared} {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) peer(name string) string { return filepath.Join(b.peers, name) }
