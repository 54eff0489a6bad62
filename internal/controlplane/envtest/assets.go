// Package envtest lets crdkit stand in for the programs that controller-runtime's
// envtest starts. A folder of links gives crdkit their names, and Program gives the
// one that the process was started as.
package envtest

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/crdkit/crdkit/internal/release"
)

// Assets is a folder for KUBEBUILDER_ASSETS.
type Assets struct {
	Folder   string
	programs []string
}

// Variable is an environment variable.
type Variable struct{ Name, Value string }

// Install makes the folder for this executable and a Kubernetes release. The
// folder's name is how the programs learn the release.
func Install(kubernetesVersion string) (Assets, error) {
	version, err := release.Parse(kubernetesVersion)
	if err != nil {
		return Assets{}, err
	}
	self, err := os.Executable()
	if err != nil {
		return Assets{}, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return Assets{}, fmt.Errorf("finding a place for the assets: %w", err)
	}
	assets := Assets{Folder: filepath.Join(cache, "crdkit", "envtest", fmt.Sprintf("%.6x", sha256.Sum256([]byte(self))), version.String())}
	if err := os.MkdirAll(assets.Folder, 0o755); err != nil {
		return Assets{}, err
	}
	err = errors.Join(assets.link("etcd", self), assets.link("kube-apiserver", self))
	if kubectl, missing := exec.LookPath("kubectl"); missing == nil {
		if kubectl, missing = filepath.EvalSymlinks(kubectl); missing == nil {
			err = errors.Join(err, assets.link("kubectl", kubectl))
		}
	}
	return assets, err
}

// link replaces a program in one step, since suites may be using the folder.
func (a *Assets) link(name, target string) error {
	path := a.path(name)
	temporary, link := path+"."+rand.Text(), os.Symlink
	if runtime.GOOS == "windows" {
		link = os.Link // symbolic links need a privilege there
	}
	if !isSameFile(path, target) {
		if err := link(target, temporary); err != nil {
			return err
		}
		// Another run may have finished first, and removed our temporary link.
		if err := os.Rename(temporary, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return errors.Join(err, os.Remove(temporary))
		}
	}
	a.programs = append(a.programs, name)
	// The program is in place, so no run needs its temporary link any more.
	entries, err := os.ReadDir(a.Folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), filepath.Base(path)+".") {
			_ = os.Remove(filepath.Join(a.Folder, entry.Name()))
		}
	}
	return err
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func (a *Assets) path(name string) string {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(a.Folder, name)
}

// Environment points envtest at the folder. The TEST_ASSET variables outrank
// KUBEBUILDER_ASSETS, which Makefiles tend to overwrite.
func (a *Assets) Environment() []Variable {
	variables := []Variable{{"KUBEBUILDER_ASSETS", a.Folder}}
	for _, name := range a.programs {
		variables = append(variables, Variable{"TEST_ASSET_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_")), a.path(name)})
	}
	return variables
}
