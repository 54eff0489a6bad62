package main

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	backupv1 "github.com/crdkit/crdkit/examples/backup/api/v1"
)

// fuse simulates a kill: the operator's nth write is stored, but its response is lost and all later requests fail.
type fuse struct {
	n            int32
	writes, jobs atomic.Int32
}

func (f *fuse) blown() bool { return f.n > 0 && f.writes.Load() >= f.n }

func (f *fuse) protect(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return fusedTransport{f, next} })
	return config
}

type fusedTransport struct {
	*fuse
	next http.RoundTripper
}

var errKilled = errors.New("killed")

func (t fusedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.blown() {
		return nil, errKilled
	}
	response, err := t.next.RoundTrip(request)
	if err != nil || request.Method == http.MethodGet || response.StatusCode >= http.StatusMultipleChoices {
		return response, err
	}
	if request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/jobs") {
		t.jobs.Add(1)
	}
	if t.writes.Add(1); t.blown() {
		return nil, errors.Join(errKilled, response.Body.Close())
	}
	return response, nil
}

func TestConvergesWhenKilledAtEachWrite(t *testing.T) {
	t.Parallel()
	admin, config := startServer(t)
	for _, finishes := range []bool{true, false} {
		// The last round is the first in which the operator outlives the Backup.
		for n, killed := int32(1), true; killed && !t.Failed(); n++ {
			killed = false
			t.Run(fmt.Sprintf("Job finishes %t, write %d", finishes, n), func(t *testing.T) {
				u, first, second := newUser(t, admin), &fuse{n: n}, &fuse{}
				stop := startOperator(t, first.protect(config))
				u.whileWaiting = func() {
					if first.blown() && !killed {
						killed = true
						stop()
						stop = startOperator(t, second.protect(config))
					}
				}
				u.liveThroughABackup(finishes)
				stop()
				killed = first.blown()
				if created := first.jobs.Load() + second.jobs.Load(); created != 2 {
					t.Errorf("%d Jobs were created, want one to archive and one to clean up", created)
				}
			})
		}
	}
}

func (u *user) liveThroughABackup(finishes bool) {
	backup := newBackup("nightly")
	u.create(backup)
	u.awaitCondition(backup, backupv1.PVCReady, "False PVCNotFound")
	u.create(newClaim("data"))
	u.awaitCondition(backup, backupv1.Complete, "Unknown JobRunning")
	job := u.awaitJob(backup, archiving)
	if finishes {
		u.succeed(job)
		u.awaitCondition(backup, backupv1.Complete, "True JobSucceeded")
		u.wantEvents("JobSucceeded")
	}
	u.wantJobs(1)
	u.delete(backup, background)
	u.awaitCondition(backup, backupv1.CleanedUp, "False CleanupRunning")
	cleanup := u.awaitJob(backup, cleaningUp)
	u.succeed(cleanup)
	u.awaitGone(backup, job, cleanup)
	u.wantEvents("PVCNotFound", "JobRunning", "CleanupRunning")
}
