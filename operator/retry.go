package operator

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// retryTimeout is how long transient errors are retried.
const retryTimeout = time.Minute

// retry repeats a step while it fails with a transient error.
func retry(ctx context.Context, step func() error) error {
	deadline := time.Now().Add(retryTimeout)
	pauses := wait.Backoff{Duration: 5 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 10, Cap: 2 * time.Second}
	for {
		err := step()
		if !isTransient(err) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(pauses.Step()):
		}
	}
}

func isTransient(err error) bool {
	if _, ok := errors.AsType[*net.OpError](err); ok {
		return true
	}
	return lostRace(err) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		apierrors.IsTooManyRequests(err) || apierrors.IsServiceUnavailable(err) || apierrors.IsInternalError(err) ||
		apierrors.IsServerTimeout(err) || apierrors.IsTimeout(err)
}

// lostRace says whether another writer came first.
func lostRace(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
