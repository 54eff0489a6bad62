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
	"strings"
)

// bench is what the benchmarks share.
type bench struct {
	// crdkit is the program under test, and peers the folder of the others.
	crdkit, peers string
	// shared holds the corpus and the tool that writes the bulk workload.
	shared string
	// repositories holds clones of argoproj/argo-helm and kubeflow/manifests.
	repositories string
	// chart is the file to draw the headline rows in.
	chart string
	work  string
	runs  int
}

var benchmarks = []struct {
	name string
	run  func(*bench, context.Context) ([]row, error)
	// runsFactor multiplies -runs. Quick rows run more often, since noise affects them more.
	runsFactor int
	// headline puts its first row in the chart.
	headline bool
}{
	{"bulk", (*bench).bulk, 2, true},
	{"charts", (*bench).charts, 1, true},
	{"overlays", (*bench).overlays, 1, true},
	{"changes", (*bench).changes, 1, false},
	{"corpus", (*bench).corpus, 1, false},
	{"small", (*bench).smallFile, 2, false},
	{"one", (*bench).oneObject, 20, false},
	{"crds", (*bench).manyCRDs, 10, false},
	{"scale", (*bench).scale, 1, false},
	{"lsp", (*bench).lsp, 2, false},
	{"start", (*bench).start, 4, true},
	{"nodes", (*bench).nodes, 2, true},
	{"pods", (*bench).manyPods, 1, false},
	{"load", (*bench).load, 1, false},
	{"idle", (*bench).idle, 1, false},
}

func main() {
	var b bench
	flag.StringVar(&b.peers, "peers", "", "`folder` of the programs to compare with")
	flag.StringVar(&b.shared, "shared", "../shared", "`folder` of corpus/ and tools/bulk")
	flag.StringVar(&b.crdkit, "crdkit", "", "`program` to measure (default: build ./cmd/crdkit)")
	flag.StringVar(&b.repositories, "repositories", "", "`folder` with clones of argoproj/argo-helm and kubeflow/manifests")
	flag.StringVar(&b.chart, "chart", "", "SVG `file` to draw the headline rows in")
	flag.IntVar(&b.runs, "runs", 3, "how often each program runs, at least")
	var names []string
	for _, benchmark := range benchmarks {
		names = append(names, benchmark.name)
	}
	only := flag.String("only", "", "run the benchmarks that match this `regexp`: "+strings.Join(names, ", "))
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
	fmt.Println(tableHead)
	var headlines []row
	baseRuns := b.runs
	for _, benchmark := range benchmarks {
		if !wanted.MatchString(benchmark.name) {
			continue
		}
		b.runs = baseRuns * benchmark.runsFactor
		rows, err := benchmark.run(b, ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", benchmark.name, err)
		}
		for _, row := range rows {
			fmt.Println(row)
		}
		if benchmark.headline {
			headlines = append(headlines, rows[0])
		}
	}
	if b.chart == "" {
		return nil
	}
	return os.WriteFile(b.chart, chart(headlines), 0o644)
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
