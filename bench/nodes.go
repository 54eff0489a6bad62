//go:build linux

package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

//go:embed testdata/rollout
var rolloutScript string

const stockCluster = "stock with kwok"

// rollout is the trial of testdata/rollout in a cluster that the line starts and stops. It gives
// the cluster's memory, and the seconds of the rollout alone or of the whole run.
func (b *bench) rollout(ctx context.Context, cluster []string, wholeRun bool, arguments ...string) trial {
	c := command{
		line: slices.Concat([]string{filepath.Join(b.shared, "tools", "isolated")}, cluster, []string{"bash", "-c", rolloutScript, "rollout"}, arguments),
		env:  []string{"PATH=" + b.peers + ":" + os.Getenv("PATH")},
	}
	return func() (measured sample, _ error) {
		printed, whole, err := b.output(ctx, c)
		if err == nil {
			_, err = fmt.Sscan(string(printed), &measured[0], &measured[1])
		}
		if wholeRun {
			measured[0] = whole[0]
		}
		return measured, err
	}
}

func (b *bench) clusters(nodes string) (ours, stock []string) {
	return []string{b.crdkit, "serve", "--nodes", nodes, "--"}, []string{filepath.Join(b.shared, "reference", "cluster")}
}

func (b *bench) nodes(ctx context.Context) ([]row, error) {
	ours, stock := b.clusters("3")
	m, err := b.inTurn(b.rollout(ctx, ours, true, "3"), b.rollout(ctx, stock, true, "3"))
	if err != nil {
		return nil, err
	}
	return []row{
		{"`serve --nodes 3`: start, roll out a Deployment, stop", stockCluster, "s", m[0][0], m[1][0]},
		{"Its own memory", stockCluster, "MB", m[0][1], m[1][1]},
	}, nil
}

func (b *bench) manyPods(ctx context.Context) ([]row, error) {
	ours, stock := b.clusters("100")
	m, err := b.inTurn(b.rollout(ctx, ours, false, "1000", "100"), b.rollout(ctx, stock, false, "1000", "100"))
	if err != nil {
		return nil, err
	}
	return []row{{"`serve --nodes 100`: 1,000 Pods become Ready", stockCluster, "s", m[0][0], m[1][0]}}, nil
}
