package server

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/crdkit/crdkit/internal/atomicfile"
)

// kubeconfigName is that of the cluster, the user and the context.
const kubeconfigName = "crdkit"

// WriteKubeconfig writes an administrator's kubeconfig in one step, for its
// owner alone. It replaces only a file that is empty or that it wrote itself.
func (s *Server) WriteKubeconfig(path string) error {
	content, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{kubeconfigName: {Server: s.config.Host, CertificateAuthorityData: s.config.CAData}},
		AuthInfos:      map[string]*api.AuthInfo{kubeconfigName: {ClientCertificateData: s.config.CertData, ClientKeyData: s.config.KeyData}},
		Contexts:       map[string]*api.Context{kubeconfigName: {Cluster: kubeconfigName, AuthInfo: kubeconfigName}},
		CurrentContext: kubeconfigName,
	})
	if err == nil {
		err = checkReplaceable(path)
	}
	if err == nil {
		err = atomicfile.Write(path, 0o600, bytes.NewReader(content))
	}
	if err != nil {
		return fmt.Errorf("writing the kubeconfig %s: %w", path, err)
	}
	return nil
}

func checkReplaceable(path string) error {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(filepath.Dir(path), 0o700)
	} else if err != nil || len(bytes.TrimSpace(content)) == 0 {
		return err
	}
	if existing, err := clientcmd.Load(content); err != nil || len(existing.Clusters) != 1 || existing.Clusters[kubeconfigName] == nil {
		return errors.New("the file exists, and is not only crdkit's: choose another path")
	}
	return nil
}
