package mountns

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// root builds the program's file system. A mount needs a file or folder to sit on, and
// none may be made on the host. So a folder of the host that lacks one is first replaced
// by a mirror: a folder in memory, in which each of its entries is mounted.
type root struct {
	// mirrors are the devices of those folders, and targets the mounts so far.
	mirrors []uint64
	targets []string
}

func enterNewRoot(scratch string, mounts []Mount) error {
	// First of all, or mounts would spread to the host.
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE); err != nil {
		return err
	}
	// Absolute links lead elsewhere beneath HostRoot.
	for i := range mounts {
		source, err := filepath.EvalSymlinks(mounts[i].Source)
		if err != nil {
			return err
		}
		mounts[i].Source = HostRoot + source
	}
	r := new(root)
	if err := r.mountMemory(scratch, 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(scratch+HostRoot, 0o755); err != nil {
		return err
	}
	if err := unix.PivotRoot(scratch, scratch+HostRoot); err != nil {
		return fmt.Errorf("changing the root: %w", err)
	}
	if err := mountEntries("/", filepath.Base(HostRoot)); err != nil {
		return err
	}
	for _, m := range mounts {
		if err := r.add(m); err != nil {
			return fmt.Errorf("mounting %s: %w", m.Target, err)
		}
	}
	// Last, since one mount may need a place in another.
	for i, m := range mounts {
		if m.ReadOnly {
			if err := makeReadOnly(r.targets[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *root) add(m Mount) error {
	source, err := os.Stat(m.Source)
	if err != nil {
		return err
	}
	target := "/"
	names := strings.Split(strings.Trim(filepath.Clean(m.Target), "/"), "/")
	if names[0] == "" || "/"+names[0] == HostRoot {
		return errors.New("nothing can be mounted there")
	}
	for i, name := range names {
		if target, err = r.provide(target, name, i < len(names)-1 || source.IsDir()); err != nil {
			return err
		}
	}
	r.targets = append(r.targets, target)
	return mount(m.Source, target, "", unix.MS_BIND)
}

// provide makes sure that a folder has an entry of the right kind, and returns its real path.
func (r *root) provide(folder, name string, isDir bool) (string, error) {
	path := filepath.Join(folder, name)
	if found, err := os.Stat(path); err == nil && found.IsDir() == isDir && canEnter(path, isDir) {
		return filepath.EvalSymlinks(path)
	}
	var status unix.Stat_t
	if err := unix.Stat(folder, &status); err != nil {
		return "", &fs.PathError{Op: "stat", Path: folder, Err: err}
	}
	switch {
	case slices.Contains(r.mirrors, uint64(status.Dev)): //nolint:unconvert // narrower on some machines
		// What is in the way is only the mirror's own link or mount.
		_ = unix.Unmount(path, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
		_ = os.Remove(path)
	case !r.isInMount(folder):
		if err := r.mountMemory(folder, status.Mode&0o7777|0o700); err != nil {
			return "", err
		}
		if err := mountEntries(folder, name); err != nil {
			return "", err
		}
	}
	return path, create(path, isDir)
}

// canEnter is false for a folder such as /root, or a /run/secrets that only root may read.
func canEnter(path string, isDir bool) bool { return !isDir || unix.Access(path, unix.X_OK) == nil }

func (r *root) isInMount(path string) bool {
	return slices.ContainsFunc(r.targets, func(target string) bool { return strings.HasPrefix(path+"/", target+"/") })
}

func (r *root) mountMemory(folder string, mode uint32) error {
	if err := mount("tmpfs", folder, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV); err != nil {
		return err
	}
	var status unix.Stat_t
	err := errors.Join(unix.Chmod(folder, mode), unix.Stat(folder, &status))
	r.mirrors = append(r.mirrors, uint64(status.Dev)) //nolint:unconvert // narrower on some machines
	return err
}

// mountEntries fills a mirror with all but one of the entries that the host has there.
func mountEntries(folder, except string) error {
	entries, err := os.ReadDir(HostRoot + folder)
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == except {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		if entry.Type()&fs.ModeSymlink != 0 {
			var link string
			if link, err = os.Readlink(HostRoot + path); err == nil {
				err = os.Symlink(link, path)
			}
		} else if err = create(path, entry.IsDir()); err == nil {
			err = mount(HostRoot+path, path, "", unix.MS_BIND|unix.MS_REC)
		}
		// Entries of /tmp come and go, and some belong to other users.
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.ENOTDIR) {
			_ = os.Remove(path)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func create(path string, isDir bool) error {
	if isDir {
		return os.Mkdir(path, 0o755)
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	return file.Close()
}

func makeReadOnly(target string) error {
	var status unix.Statfs_t
	if err := unix.Statfs(target, &status); err != nil {
		return &fs.PathError{Op: "statfs", Path: target, Err: err}
	}
	// A user namespace may not drop these.
	kept := uintptr(status.Flags) & (unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
	return mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|kept)
}

func mount(source, target, kind string, flags uintptr) error {
	if err := unix.Mount(source, target, kind, flags, ""); err != nil {
		return &fs.PathError{Op: "mount", Path: target, Err: err}
	}
	return nil
}
