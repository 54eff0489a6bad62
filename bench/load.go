//go:build linux

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	writers, creates = 16, 5000
	// Enough events that one stall, of about five, does not decide the 99th percentile.
	watchers, events = 100, 1500
	eventInterval    = 20 * time.Millisecond
)

func (b *bench) load(ctx context.Context) (rows []row, err error) {
	against := func(start starter) trial {
		return func() (measured sample, err error) {
			_, err = b.withServer(ctx, start, func(s *server) (err error) {
				if err := s.createFirst(ctx); err != nil {
					return err
				}
				if measured[1], err = s.watchDelay(ctx); err != nil {
					return err
				}
				measured[0], err = s.createRate(ctx)
				return err
			})
			return measured, err
		}
	}
	for _, durable := range []bool{false, true} {
		m, err := b.inTurn(against(b.serve(durable)), against(b.stock(durable)))
		if err != nil {
			return nil, err
		}
		ours, theirs := "`serve`", "stock, without fsync"
		if durable {
			ours, theirs = "`serve --data-dir`", "stock"
		}
		rows = append(rows,
			row{ours + ": creates", theirs, perSecond, m[0][0], m[1][0]},
			row{ours + ": write to watch, 99th percentile", theirs, "ms", m[0][1], m[1][1]})
	}
	return rows, nil
}

func (s *server) createRate(ctx context.Context) (float64, error) {
	writing, ctx := errgroup.WithContext(ctx)
	writing.SetLimit(writers)
	began := time.Now()
	for i := range creates {
		writing.Go(func() error { return s.create(ctx, "load-"+strconv.Itoa(i)) })
	}
	err := writing.Wait()
	return creates / time.Since(began).Seconds(), err
}

// watchDelay gives the milliseconds within which 99% of events reach a watcher, from when the create is sent.
func (s *server) watchDelay(ctx context.Context) (float64, error) {
	var sent [events]time.Time
	var seen [watchers][events]time.Time
	running, ctx := errgroup.WithContext(ctx)
	for watcher := range watchers {
		stream, err := s.open(ctx, http.MethodGet, probes+"?watch=true&timeoutSeconds=120", "")
		if err != nil {
			return 0, cmp.Or(context.Cause(ctx), err)
		}
		lines := bufio.NewScanner(stream)
		lines.Scan() // the object that exists
		running.Go(func() error {
			defer func() { _ = stream.Close() }()
			for i := range events {
				if !lines.Scan() || !bytes.Contains(lines.Bytes(), fmt.Appendf(nil, `"event-%d"`, i)) {
					return fmt.Errorf("a watcher missed event %d, and got %q", i, lines.Bytes())
				}
				seen[watcher][i] = time.Now()
			}
			return nil
		})
	}
	running.Go(func() error {
		pace := time.Tick(eventInterval)
		for i := range events {
			<-pace
			sent[i] = time.Now()
			if err := s.create(ctx, "event-"+strconv.Itoa(i)); err != nil {
				return err
			}
		}
		return nil
	})
	if err := running.Wait(); err != nil {
		return 0, err
	}
	var delays []time.Duration
	for _, times := range seen {
		for i, at := range times {
			delays = append(delays, at.Sub(sent[i]))
		}
	}
	slices.Sort(delays)
	return delays[len(delays)*99/100].Seconds() * 1000, nil
}
