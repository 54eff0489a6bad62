package process

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	volumeutil "k8s.io/kubernetes/pkg/volume/util"
	"k8s.io/utils/ptr"

	"github.com/crdkit/crdkit/internal/controlplane/nodes/podconfig"
	"github.com/crdkit/crdkit/internal/system/child/mountns"
)

// refreshInterval is how often volumes are compared with the informers' caches. docs/nodes.md states it.
const refreshInterval = 100 * time.Millisecond

type files = map[string]volumeutil.FileProjection

// volume is a folder in the scratch folder.
type volume struct {
	spec *corev1.Volume
	dir  string
	// written is nil unless the API gives the volume its files.
	written files
	// tokens are kept until renewAt, since each costs a request.
	tokens  files
	renewAt time.Time
}

// prepareMounts writes the container's volumes. Outer mounts come first.
func (p *Process) prepareMounts(ctx context.Context, env []corev1.EnvVar) (mounts []mountns.Mount, refreshed []*volume, err error) {
	for _, spec := range p.request.Pod.Spec.Volumes {
		var v *volume
		for _, mount := range p.request.Container.VolumeMounts {
			if mount.Name != spec.Name {
				continue
			}
			if v == nil {
				if v, err = p.newVolume(ctx, &spec); err != nil {
					return nil, nil, fmt.Errorf("volume %q: %w", spec.Name, err)
				}
			}
			source, err := v.subPath(cmp.Or(mount.SubPath, podconfig.Expand([]string{mount.SubPathExpr}, env)[0]))
			if err != nil {
				return nil, nil, fmt.Errorf("the subPath of volume %q: %w", spec.Name, err)
			}
			readOnly := mount.ReadOnly || v.written != nil || spec.PersistentVolumeClaim != nil && spec.PersistentVolumeClaim.ReadOnly
			mounts = append(mounts, mountns.Mount{Source: source, Target: path.Clean("/" + mount.MountPath), ReadOnly: readOnly})
		}
		if v != nil && v.written != nil {
			refreshed = append(refreshed, v)
		}
	}
	slices.SortStableFunc(mounts, func(a, b mountns.Mount) int { return len(a.Target) - len(b.Target) })
	return mounts, refreshed, nil
}

// newVolume gives any type that it does not know an empty folder. So does hostPath:
// the host of a simulated node is not this machine.
func (p *Process) newVolume(ctx context.Context, spec *corev1.Volume) (*volume, error) {
	v := &volume{spec: spec, dir: filepath.Join(p.pod.dir, "volumes", spec.Name)}
	if source := spec.PersistentVolumeClaim; source != nil {
		claim, err := p.request.Config.Claim(ctx, p.request.Pod, source.ClaimName)
		if err != nil {
			return nil, err
		}
		v.dir = filepath.Join(p.runner.options.Dir, "claims", string(claim.UID))
	}
	if err := os.MkdirAll(v.dir, 0o755); err != nil {
		return nil, err
	}
	return v, p.refresh(ctx, v)
}

// subPath makes a folder if nothing is there yet, as the kubelet does. It cannot lead out of the volume.
func (v *volume) subPath(name string) (string, error) {
	if name == "" {
		return v.dir, nil
	}
	root, err := os.OpenRoot(v.dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	if _, err = root.Stat(name); os.IsNotExist(err) {
		err = root.MkdirAll(name, 0o755)
	}
	if err == nil && !filepath.IsLocal(name) {
		err = fmt.Errorf("%q is not within the volume", name)
	}
	return filepath.Join(v.dir, name), err
}

func (p *Process) refreshVolumes(ctx context.Context, volumes []*volume) {
	for len(volumes) > 0 && sleep(ctx, refreshInterval) {
		for _, v := range volumes {
			_ = p.refresh(ctx, v) // as on a node, the files stay when their Secret is deleted
		}
	}
}

func (p *Process) refresh(ctx context.Context, v *volume) error {
	spec, tokens := splitTokens(v.spec)
	config := p.request.Config
	content, err := config.Volume(ctx, config.Latest(p.request.Pod), spec)
	if err != nil || content == nil {
		return err
	}
	if tokens != nil && time.Now().After(v.renewAt) {
		fresh, err := config.Volume(ctx, p.request.Pod, tokens)
		if err != nil {
			return err
		}
		v.tokens, v.renewAt = fresh, time.Now().Add(tokenAge(tokens))
	}
	if maps.Copy(content, v.tokens); reflect.DeepEqual(content, v.written) {
		return nil
	}
	p.pod.writing.Lock()
	defer p.pod.writing.Unlock()
	writer, err := volumeutil.NewAtomicWriter(v.dir, p.String())
	if err == nil {
		err = writer.Write(content, nil)
	}
	if err == nil {
		v.written = content
	}
	return err
}

// splitTokens returns a volume without its tokens, and one with only those, or nil.
func splitTokens(spec *corev1.Volume) (rest, tokens *corev1.Volume) {
	isToken := func(source corev1.VolumeProjection) bool { return source.ServiceAccountToken != nil }
	if spec.Projected == nil || !slices.ContainsFunc(spec.Projected.Sources, isToken) {
		return spec, nil
	}
	rest, tokens = spec.DeepCopy(), spec.DeepCopy()
	rest.Projected.Sources = slices.DeleteFunc(rest.Projected.Sources, isToken)
	tokens.Projected.Sources = slices.DeleteFunc(tokens.Projected.Sources, func(source corev1.VolumeProjection) bool { return !isToken(source) })
	return rest, tokens
}

// tokenAge is the kubelet's: four fifths of the shortest lifetime, and at most a day.
func tokenAge(tokens *corev1.Volume) time.Duration {
	age := 24 * time.Hour
	for _, source := range tokens.Projected.Sources {
		age = min(age, time.Duration(ptr.Deref(source.ServiceAccountToken.ExpirationSeconds, 3600))*time.Second/5*4)
	}
	return age
}
