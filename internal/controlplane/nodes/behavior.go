package nodes

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// The annotations that say what a Pod's simulated containers do. A value is
// for all of spec.containers, or is a list such as "app=1,migrate=2".
const (
	ExitCodeAnnotation = "crdkit-exit-code"
	RunForAnnotation   = "crdkit-run-for"
	ReadyAnnotation    = "crdkit-ready"
)

const (
	forever = 100 * 365 * 24 * time.Hour
	// entrypointRunTime is for a container that may end, and names no command.
	// Its image could hold a task or a server, so it is seen to run and then ends.
	entrypointRunTime = 5 * time.Second
)

// behavior is what a simulated container does each time that it starts.
type behavior struct {
	runFor   time.Duration
	exitCode int32
	unready  bool
}

// behaviorOf goes by the annotations, then by a plain command, then by the container's role.
func behaviorOf(c container, annotated annotations) behavior {
	words := slices.Concat(c.Command, c.Args)
	b, plain := readCommand(words)
	switch {
	case plain:
	case c.isServer || c.role == ephemeral:
		b = behavior{runFor: forever}
	case c.role == regular && len(words) == 0:
		b = behavior{runFor: entrypointRunTime}
	default:
		b = behavior{}
	}
	if code, ok := annotated.exitCode[c.Name]; ok {
		b = behavior{exitCode: code}
	}
	if runFor, ok := annotated.runFor[c.Name]; ok {
		b.runFor = runFor
	}
	ready, ok := annotated.ready[c.Name]
	// A container that exits at once is never ready, so a wait for a crashing Pod cannot succeed.
	b.unready = ok && !ready || b.runFor == 0
	return b
}

// annotations holds the annotations' values by container name.
type annotations struct {
	exitCode map[string]int32
	runFor   map[string]time.Duration
	ready    map[string]bool
}

// readAnnotations leaves out each annotation for which it returns an error.
func readAnnotations(pod *corev1.Pod) (a annotations, errs []error) {
	a.exitCode = readAnnotation(pod, ExitCodeAnnotation, &errs, func(text string) (int32, error) {
		code, err := strconv.ParseUint(text, 10, 8)
		if err != nil {
			return 0, errors.New("is not an exit code from 0 to 255")
		}
		return int32(code), nil
	})
	a.runFor = readAnnotation(pod, RunForAnnotation, &errs, func(text string) (time.Duration, error) {
		if text == "forever" {
			return forever, nil
		}
		duration, err := time.ParseDuration(text)
		if err != nil || duration < 0 {
			return 0, errors.New(`is not a duration such as "30s", or "forever"`)
		}
		return min(duration, forever), nil
	})
	a.ready = readAnnotation(pod, ReadyAnnotation, &errs, func(text string) (bool, error) {
		if text != "true" && text != "false" {
			return false, errors.New(`is not "true" or "false"`)
		}
		return text == "true", nil
	})
	return a, errs
}

func readAnnotation[Value any](pod *corev1.Pod, key string, errs *[]error, parse func(string) (Value, error)) map[string]Value {
	list, ok := pod.Annotations[key]
	if !ok {
		return nil
	}
	values := map[string]Value{}
	for item := range strings.SplitSeq(list, ",") {
		name, text, named := strings.Cut(item, "=")
		if !named {
			text = item
		}
		name, text = strings.TrimSpace(name), strings.TrimSpace(text)
		value, err := parse(text)
		switch {
		case err != nil:
			*errs = append(*errs, fmt.Errorf("annotation %s is ignored: %.80q %w", key, text, err))
			return nil
		case named && !hasContainer(pod, name):
			*errs = append(*errs, fmt.Errorf("annotation %s is ignored: the Pod has no container %.80q", key, name))
			return nil
		case named:
			values[name] = value
		default:
			for _, c := range pod.Spec.Containers {
				if _, set := values[c.Name]; !set {
					values[c.Name] = value
				}
			}
		}
	}
	return values
}

func hasContainer(pod *corev1.Pod, name string) bool {
	for c := range podutil.ContainerIter(&pod.Spec, podutil.AllContainers) {
		if c.Name == name {
			return true
		}
	}
	return false
}
