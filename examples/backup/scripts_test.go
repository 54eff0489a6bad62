package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	. "github.com/crdkit/crdkit/internal/testkit"
)

// volumes are the folders that stand in for claims.
type volumes map[string]string

func newVolumes(t *testing.T, claims ...string) volumes {
	v := volumes{}
	for _, claim := range claims {
		v[claim] = filepath.Join(t.TempDir(), `it's a "$volume" *`)
		Check(t, os.Mkdir(v[claim], 0o755))
	}
	return v
}

// run runs a Job's command here, with the folders in place of its mounts.
func (v volumes) run(job *batchv1.Job) error {
	pod := job.Spec.Template.Spec
	container := pod.Containers[0]
	command := exec.Command(container.Command[0], container.Command[1:]...)
	command.Env = []string{"PATH=" + os.Getenv("PATH")}
	for _, variable := range container.Env {
		for _, mount := range container.VolumeMounts {
			if within, ok := strings.CutPrefix(variable.Value, mount.MountPath); ok {
				volume := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
				folder, ok := v[volume.PersistentVolumeClaim.ClaimName]
				if !ok {
					return fmt.Errorf("there is no folder for %s", volume.PersistentVolumeClaim.ClaimName)
				}
				command.Env = append(command.Env, variable.Name+"="+folder+within)
			}
		}
	}
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

// writeFile gives a file its own name as content.
func writeFile(t *testing.T, path string, age time.Duration) {
	WriteFile(t, path, filepath.Base(path))
	Check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
}

func wantArchived(t *testing.T, archive, file string) {
	t.Helper()
	if got := string(Must(exec.Command("tar", "-xzOf", archive).Output())(t)); got != filepath.Base(file) {
		t.Errorf("the archive holds %q, want only %s", got, file)
	}
}

func wantFiles(t *testing.T, folder string, want ...string) {
	t.Helper()
	var got []string
	for _, entry := range Must(os.ReadDir(folder))(t) {
		got = append(got, entry.Name())
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func TestScriptsArchivePruneAndRemove(t *testing.T) {
	backup, v := newBackup("nightly"), newVolumes(t, "data")
	backup.Spec.RetentionDays = new(int32(1))
	folder, archive := filepath.Join(v["data"], ".backups"), filepath.Join(v["data"], archivePath(backup))
	writeFile(t, filepath.Join(v["data"], "deep", "my orders"), 0)
	const day = 24 * time.Hour
	kept := map[string]time.Duration{"young.keep2d.tar.gz": 2*day - time.Hour, "patient.keep30d.tar.gz": 9 * day, "odd.keepxd.tar.gz": 99 * day, "notes": 99 * day}
	var others []string
	for name, age := range kept {
		writeFile(t, filepath.Join(folder, name), age)
		others = append(others, name)
	}
	writeFile(t, filepath.Join(folder, "old.keep2d.tar.gz"), 2*day+time.Hour)

	for range 2 { // a Pod may be run again
		Check(t, v.run(archiveJob(backup, "")))
		wantArchived(t, archive, "my orders")
		wantFiles(t, folder, slices.Concat(others, []string{filepath.Base(archive)})...)
	}
	writeFile(t, archive+".partial", 0)
	for range 2 {
		Check(t, v.run(cleanupJob(backup, "")))
		wantFiles(t, folder, others...)
	}
}

func TestFailedArchiveLeavesNothingAndPrunesNothing(t *testing.T) {
	backup, v := newBackup("nightly"), newVolumes(t, "data", "vault")
	backup.Spec.ArchivePVC, backup.Spec.RetentionDays = "vault", new(int32(1))
	folder := filepath.Join(v["vault"], ".backups")
	writeFile(t, filepath.Join(folder, "last.keep1d.tar.gz"), 1000*time.Hour)
	Check(t, os.Remove(v["data"]))
	if v.run(archiveJob(backup, "")) == nil {
		t.Error("archiving a missing folder succeeded")
	}
	wantFiles(t, folder, "last.keep1d.tar.gz")
}
