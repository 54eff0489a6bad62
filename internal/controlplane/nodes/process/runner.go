// Package process runs a container as a local program in place of its image: with its
// arguments, environment, volumes, probes and logs. Restarting it is the kubelet's job.
package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdkit/crdkit/internal/controlplane/nodes/podconfig"
	"github.com/crdkit/crdkit/internal/system/child/mountns"
)

// Options describe a Runner.
type Options struct {
	// Images maps the name of an image to the command line that takes its place.
	Images map[string]string
	// Server is the API server's host:port, and CA the PEM of its authority.
	Server string
	CA     []byte
	// Dir is a scratch folder, which the caller removes after Close.
	Dir string
	// Warnings, if set, is told why a command failed or never ran.
	Warnings io.Writer
	// Stopping, if set, is closed when the server begins to stop, ahead of Close.
	Stopping <-chan struct{}
}

// Request names the container to start.
type Request struct {
	Pod       *corev1.Pod
	Container *corev1.Container
	Config    *podconfig.Resolver
	// Changed is called when the Process's State has changed. It must not block.
	Changed func()
	// Event, if set, records an event about the container, such as a failed probe.
	Event func(eventType, reason, message string)
}

// Runner owns the processes of one server.
type Runner struct {
	options  Options
	images   []*image
	workDir  string
	warnings *warnings
	// namespaces gives an error where processes must do without a mount namespace.
	namespaces func() (*mountns.Starter, error)

	// ctx ends on Close, and every process with it.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu   sync.Mutex
	pods map[types.UID]*pod
	// podsSeen numbers the Pods, and holders has the process that each port is kept for.
	podsSeen int
	holders  map[int32]*Process
}

// pod holds a Pod's files and logs, which outlive its processes.
type pod struct {
	number int
	dir    string
	// current and previous are by container. Runner.mu guards them.
	current, previous map[string]*Process
	// writing keeps two containers from writing one volume at once.
	writing sync.Mutex
}

// NewRunner checks the names and finds the commands. It starts nothing.
func NewRunner(options Options) (*Runner, error) {
	images, err := parseImages(options.Images)
	if err != nil {
		return nil, err
	}
	r := &Runner{options: options, images: images, warnings: &warnings{to: options.Warnings}, pods: map[types.UID]*pod{}, holders: map[int32]*Process{}}
	if r.workDir, err = os.Getwd(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(r.rootDir(), 0o700); err != nil {
		return nil, err
	}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.namespaces = sync.OnceValues(func() (*mountns.Starter, error) { return mountns.New(r.ctx, r.rootDir()) })
	return r, nil
}

func (r *Runner) rootDir() string { return filepath.Join(r.options.Dir, "root") }

// Runs says whether a container with that image is a process.
func (r *Runner) Runs(image string) bool {
	found := findImage(r.images, image)
	if found != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		found.wasMatched = true
	}
	return found != nil
}

// Start runs a container. ctx bounds only the start, which may wait for the grace period
// of a process that has its ports. A program that cannot be executed gives a Process
// that has exited with StartErrorCode. After an error, Start may be tried again.
func (r *Runner) Start(ctx context.Context, request Request) (*Process, error) {
	image := findImage(r.images, request.Container.Image)
	if image == nil {
		return nil, fmt.Errorf("no --image matches %q", request.Container.Image)
	}
	p, err := r.newProcess(request, image)
	if err != nil {
		return nil, err
	}
	if err := p.start(ctx); err != nil {
		if !errors.Is(err, ErrPortsBusy) && ctx.Err() == nil && !r.isStopping() {
			r.warnings.print(fmt.Sprintf("%s cannot start: %v", p, err), "")
		}
		return nil, err
	}
	return p, nil
}

func (r *Runner) isStopping() bool {
	select {
	case <-r.options.Stopping:
		return true
	default:
		return r.ctx.Err() != nil
	}
}

// Forget ends a Pod's processes, and drops its logs and volumes, but not its claims.
func (r *Runner) Forget(uid types.UID) {
	r.mu.Lock()
	forgotten, processes := r.pods[uid], r.processesOf(uid)
	delete(r.pods, uid)
	r.mu.Unlock()
	if forgotten == nil {
		return
	}
	for _, p := range processes {
		p.Stop(0)
	}
	_ = os.RemoveAll(forgotten.dir) // the rest goes with the scratch folder
}

// processesOf needs r.mu.
func (r *Runner) processesOf(uid types.UID) (processes []*Process) {
	if pod := r.pods[uid]; pod != nil {
		for _, p := range pod.current {
			processes = append(processes, p)
		}
	}
	return processes
}

// WarnOfUnusedImages says which commands have not run, and why.
func (r *Runner) WarnOfUnusedImages() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, image := range r.images {
		r.warnings.printIfNeverRan(image)
	}
}

// Close kills the processes that are left.
func (r *Runner) Close() {
	r.mu.Lock()
	r.cancel()
	r.mu.Unlock()
	r.running.Wait()
	makeRemovable(r.options.Dir)
}

// makeRemovable undoes read-only folders that a process left, as Go's module cache has.
func makeRemovable(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
}
