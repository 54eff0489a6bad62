// Package backup saves CRDs and their objects as plain YAML, and brings them back.
package backup

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/system/atomicfile"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

var namespaces = corev1.SchemeGroupVersion.WithResource("namespaces")

// Save writes the CRDs and their objects to a file that only its owner can read, or
// leaves the file as it was. It returns the number of objects.
func Save(ctx context.Context, cluster *live.Cluster, crds []*live.CRD, path string, progress func(done, total int64)) (int64, error) {
	return saveTo(ctx, cluster, crds, progress, func(content io.Reader) error {
		return atomicfile.WriteContext(ctx, path, 0o600, content)
	})
}

// Write is Save to a stream. After an error the stream lacks its last line, so Restore
// refuses it. When ctx ends, Write does not wait for a stream that nobody reads.
func Write(ctx context.Context, cluster *live.Cluster, crds []*live.CRD, out io.Writer, progress func(done, total int64)) (int64, error) {
	return saveTo(ctx, cluster, crds, progress, func(content io.Reader) error {
		copied := make(chan error, 1)
		go func() {
			_, err := io.Copy(out, content)
			copied <- err
		}()
		select {
		case err := <-copied:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// saveTo hands the backup's text to store while it is being made.
func saveTo(ctx context.Context, cluster *live.Cluster, crds []*live.CRD, progress func(done, total int64), store func(io.Reader) error) (int64, error) {
	s := saver{cluster: cluster, progress: progress, namespaces: map[string]bool{}}
	content, into := io.Pipe()
	saved := make(chan error, 1)
	go func() {
		err := s.save(ctx, crds, into)
		into.CloseWithError(err)
		saved <- err
	}()
	err := store(content)
	content.CloseWithError(err)
	if saveErr := <-saved; saveErr != nil && !errors.Is(saveErr, err) {
		err = saveErr
	}
	return s.objects, err
}

type saver struct {
	cluster    *live.Cluster
	progress   func(done, total int64)
	out        fileWriter
	namespaces map[string]bool
	objects    int64
}

func (s *saver) save(ctx context.Context, crds []*live.CRD, out io.Writer) error {
	s.out = fileWriter{out: bufio.NewWriter(out)}
	for _, crd := range crds {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
		if err != nil {
			return err
		}
		content["apiVersion"], content["kind"] = manifest.CRDAPIVersion, manifest.CRDKind.Kind
		if err := s.out.write(withoutClusterState(&unstructured.Unstructured{Object: content})); err != nil {
			return err
		}
	}
	for _, crd := range crds {
		if err := s.saveObjects(ctx, crd); err != nil {
			return fmt.Errorf("%s: %w", crd.Name, err)
		}
	}
	return s.out.close()
}

func (s *saver) saveObjects(ctx context.Context, crd *live.CRD) error {
	version := live.ReadVersion(crd)
	if version == nil {
		return errors.New("it serves no version, so its objects cannot be read")
	}
	return s.cluster.Pages(ctx, s.cluster.Resource(crd, version.Name), func(page []unstructured.Unstructured, left int64) error {
		for i := range page {
			if err := s.saveNamespace(ctx, page[i].GetNamespace()); err != nil {
				return err
			}
			if err := s.out.write(&page[i]); err != nil {
				return err
			}
		}
		if s.objects += int64(len(page)); s.progress != nil {
			s.progress(s.objects, s.objects+left)
		}
		return nil
	})
}

func (s *saver) saveNamespace(ctx context.Context, name string) error {
	if name == "" || s.namespaces[name] {
		return nil
	}
	s.namespaces[name] = true
	namespace, err := s.cluster.Dynamic.Resource(namespaces).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	return s.out.write(withoutClusterState(namespace))
}

// withoutClusterState removes the fields of a CRD or a Namespace that have no meaning in another cluster.
func withoutClusterState(object *unstructured.Unstructured) *unstructured.Unstructured {
	delete(object.Object, "status")
	object.SetOwnerReferences(nil)
	object.SetFinalizers(nil)
	object.SetGeneration(0)
	return object
}
