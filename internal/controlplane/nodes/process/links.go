package process

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/kubernetes/plugin/pkg/admission/serviceaccount"

	"github.com/crdkit/crdkit/internal/system/child/mountns"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// linkedMounts stand in for a mount namespace: a folder has a link at each mount's
// path, and the process is told to look there.
type linkedMounts struct {
	root   string
	mounts []mountns.Mount
}

func (l linkedMounts) local(target string) string {
	return filepath.Join(l.root, filepath.FromSlash(target))
}

// create makes the links, and adds the variables that lead to them to env.
func (l linkedMounts) create(options Options, namespace string, env map[string]string) error {
	for _, m := range l.mounts {
		link := l.local(m.Target)
		if info, err := os.Lstat(link); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			_ = os.Remove(link) // from the last run; Symlink says so if it stays
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(m.Source, link)); err != nil {
			return err
		}
	}
	// controller-runtime looks for its webhook's certificates beneath the temporary folder.
	temporary := l.local("/tmp")
	env["TMPDIR"], env["TMP"], env["TEMP"] = temporary, temporary, temporary
	if err := os.MkdirAll(temporary, 0o755); err != nil {
		return err
	}
	token := l.local(serviceaccount.DefaultAPITokenMountPath + "/token")
	if _, err := os.Stat(token); err != nil {
		return nil // as in a cluster, a Pod without a token has no access
	}
	const name = "crdkit"
	env["KUBECONFIG"] = filepath.Join(filepath.Dir(l.root), "kubeconfig")
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + options.Server, CertificateAuthorityData: options.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {TokenFile: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}, env["KUBECONFIG"])
}

// absolutePath finds a path that is a whole value, or follows a separator as in --dir=/certs.
var absolutePath = lazyregexp.New(`(^|[=,:\s"'])(/[^=,:\s"']+)`)

// rewrite redirects the paths in text that are in a mount, or are the folder that holds one.
func (l linkedMounts) rewrite(text string) string {
	return absolutePath().ReplaceAllStringFunc(text, func(match string) string {
		parts := absolutePath().FindStringSubmatch(match)
		name := path.Clean(parts[2])
		holdsMount := slices.ContainsFunc(l.mounts, func(m mountns.Mount) bool { return path.Dir(m.Target) == name })
		if strings.HasPrefix(parts[2], "//") || !holdsMount && !isInMount(name, l.mounts) { // the first is a URL's
			return match
		}
		return parts[1] + l.root + filepath.FromSlash(parts[2])
	})
}
