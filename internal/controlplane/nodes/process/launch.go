package process

import (
	"cmp"
	"context"
	"maps"
	"net"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/crdkit/crdkit/internal/controlplane/nodes/podconfig"
	"github.com/crdkit/crdkit/internal/system/child"
	"github.com/crdkit/crdkit/internal/system/child/mountns"
)

// launch is a program that is ready to be started.
type launch struct {
	program mountns.Program
	volumes []*volume
	// namespaces is nil if there can be no mount namespace, and noNamespace then says why.
	namespaces  *mountns.Starter
	noNamespace error
}

// prepare writes the container's files, and works out its command line and environment.
func (p *Process) prepare(ctx context.Context) (*launch, error) {
	r, container := p.runner, p.request.Container
	declared, err := p.request.Config.Env(ctx, p.request.Pod, container)
	if err != nil {
		return nil, err
	}
	l := new(launch)
	if l.namespaces, l.noNamespace = r.namespaces(); l.noNamespace == nil {
		declared = append(serverEnv(r.options.Server), declared...)
	}
	args, err := p.image.arguments(podconfig.Expand(container.Command, declared), podconfig.Expand(container.Args, declared))
	if err != nil {
		return nil, err
	}
	mounts, volumes, err := p.prepareMounts(ctx, declared)
	if err != nil {
		return nil, err
	}
	// A home of its own, since clients look there for the user's kubeconfig.
	own := filepath.Join(p.pod.dir, "containers", container.Name)
	home := filepath.Join(own, "home")
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, err
	}

	env := inheritedEnv()
	env["HOSTNAME"] = cmp.Or(p.request.Pod.Spec.Hostname, p.request.Pod.Name)
	// These give the program's names for a path of the host, and for text that the Pod supplied.
	fromHost, fromPod := func(path string) string { return pathOnHost(path, mounts) }, func(text string) string { return text }
	if l.noNamespace != nil {
		links := linkedMounts{root: filepath.Join(own, "root"), mounts: mounts}
		if err := links.create(r.options, p.request.Pod.Namespace, env); err != nil {
			return nil, err
		}
		fromHost, fromPod = fromPod, links.rewrite
	}
	if env["HOME"] = fromHost(home); runtime.GOOS == "windows" {
		env["USERPROFILE"] = home
	}
	for _, variable := range declared {
		env[variable.Name] = fromPod(variable.Value)
	}

	l.volumes = volumes
	l.program = mountns.Program{Path: fromHost(p.image.command[0]), Dir: fromHost(r.workDir), Mounts: mounts, Scratch: r.rootDir()}
	if dir := path.Clean("/" + container.WorkingDir); isInMount(dir, mounts) {
		l.program.Dir = fromPod(dir)
	}
	l.program.Args = append([]string{l.program.Path}, p.image.command[1:]...)
	for _, arg := range args {
		l.program.Args = append(l.program.Args, fromPod(arg))
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		l.program.Env = append(l.program.Env, name+"="+env[name])
	}
	return l, nil
}

func (l *launch) start(ctx context.Context, output *os.File) (*child.Process, error) {
	if l.namespaces != nil {
		return l.namespaces.Start(ctx, l.program, output)
	}
	started := child.Detached(ctx, l.program.Path, l.program.Args[1:]...)
	started.Dir, started.Env, started.Stdout, started.Stderr = l.program.Dir, l.program.Env, output, output
	return started, started.Start()
}

// serverEnv is what rest.InClusterConfig and its like read.
func serverEnv(address string) []corev1.EnvVar {
	host, port, _ := net.SplitHostPort(address)
	return []corev1.EnvVar{
		{Name: "KUBERNETES_SERVICE_HOST", Value: host},
		{Name: "KUBERNETES_SERVICE_PORT", Value: port},
		{Name: "KUBERNETES_SERVICE_PORT_HTTPS", Value: port},
	}
}

func isWithin(name, folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }

func isInMount(name string, mounts []mountns.Mount) bool {
	return slices.ContainsFunc(mounts, func(m mountns.Mount) bool { return isWithin(name, m.Target) })
}

// pathOnHost returns the path by which a process reaches a file of the host, even if a
// mount, such as an emptyDir at /tmp, hides it.
func pathOnHost(name string, mounts []mountns.Mount) string {
	if real, err := filepath.EvalSymlinks(name); err == nil && (isInMount(name, mounts) || isInMount(real, mounts)) {
		return mountns.HostRoot + real
	}
	return name
}
