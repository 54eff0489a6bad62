//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedv1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	namesPerWriter = 50
	// maxPadding makes writes span many sectors, and soon fill a file of etcd's log.
	maxPadding = 32 << 10
)

// writer creates, updates and deletes ConfigMaps of its own, one at a time.
type writer struct {
	id, sequence int
	// acknowledged is the value of each name. It is empty after a delete.
	acknowledged map[string]string
	// The last write got no answer, so it may or may not have been stored.
	pendingName, pendingValue string
}

type writers []*writer

func newWriters() writers {
	all := make(writers, 4)
	for id := range all {
		all[id] = &writer{id: id, acknowledged: map[string]string{}}
	}
	return all
}

// start returns once that many writes are acknowledged. The writers continue until the server is gone.
func (all writers) start(ctx context.Context, client typedv1.ConfigMapInterface, writes int64) (wait func() (acknowledged int, err error)) {
	var running errgroup.Group
	var count atomic.Int64
	underWay, done := context.WithCancel(ctx)
	defer done()
	for _, w := range all {
		running.Go(func() error {
			defer done()
			err := w.write(ctx, client)
			for ; err == nil; err = w.write(ctx, client) {
				if count.Add(1) == writes {
					done()
				}
			}
			if refusal := new(apierrors.StatusError); errors.As(err, &refusal) {
				return fmt.Errorf("a write was refused: %w", err)
			}
			return nil
		})
	}
	<-underWay.Done()
	return func() (int, error) {
		err := running.Wait()
		return int(count.Load()), err
	}
}

func (w *writer) write(ctx context.Context, client typedv1.ConfigMapInterface) (err error) {
	w.sequence++
	name, value := fmt.Sprintf("w%d-%d", w.id, rand.N(namesPerWriter)), strconv.Itoa(w.sequence)
	object := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Data:       map[string]string{"value": value, "padding": fmt.Sprintf("%*d", rand.N(maxPadding), 0)},
	}
	switch {
	case w.acknowledged[name] == "":
		_, err = client.Create(ctx, object, metav1.CreateOptions{})
	case rand.N(3) == 0:
		value, err = "", client.Delete(ctx, name, metav1.DeleteOptions{})
	default:
		_, err = client.Update(ctx, object, metav1.UpdateOptions{})
	}
	if err != nil {
		w.pendingName, w.pendingValue = name, value
		return err
	}
	w.acknowledged[name] = value
	return nil
}

// check compares what the server holds with what it acknowledged.
func (all writers) check(ctx context.Context, client typedv1.ConfigMapInterface) error {
	list, err := client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	stored := map[string]string{}
	for _, object := range list.Items {
		stored[object.Name] = object.Data["value"]
	}
	for _, w := range all {
		if w.pendingName != "" && stored[w.pendingName] == w.pendingValue {
			w.acknowledged[w.pendingName] = w.pendingValue
		}
		w.pendingName = ""
		for name, value := range w.acknowledged {
			if stored[name] != value {
				return fmt.Errorf("a write is lost: ConfigMap %s was acknowledged as %q, and is %q", name, value, stored[name])
			}
		}
	}
	return nil
}
