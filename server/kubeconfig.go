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
	"k8s.io/client-go/tools/clientcmd/api/latest"

	"github.com/crdkit/crdkit/internal/system/atomicfile"
	"github.com/crdkit/crdkit/internal/text/yamltext"
)

// kubeconfigName names the cluster, the user and the context.
const kubeconfigName = "crdkit"

// WriteKubeconfig writes an administrator's kubeconfig in one step, readable only by
// its owner. A file that it wrote before keeps the users and contexts that were added
// to it. One that names other clusters is refused. A symbolic link is followed,
// and a FIFO or a device is written to; Close ends the wait for a FIFO's reader.
func (s *Server) WriteKubeconfig(path string) error {
	if err := s.writeKubeconfig(path); err != nil {
		return fmt.Errorf("writing the kubeconfig %s: %w", path, err)
	}
	return nil
}

func (s *Server) writeKubeconfig(path string) (err error) {
	var content []byte
	if !atomicfile.IsStream(path) {
		content, err = os.ReadFile(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}
	config, err := clientcmd.Load(content)
	if isOurs := err == nil && len(config.Clusters) == 1 && config.Clusters[kubeconfigName] != nil; len(content) > 0 && !isOurs {
		return errors.New("the file exists, and holds something other than crdkit's own cluster: choose another path")
	}
	config.Clusters[kubeconfigName] = &api.Cluster{Server: s.config.Host, CertificateAuthorityData: s.config.CAData}
	config.AuthInfos[kubeconfigName] = &api.AuthInfo{ClientCertificateData: s.config.CertData, ClientKeyData: s.config.KeyData}
	config.Contexts[kubeconfigName] = &api.Context{Cluster: kubeconfigName, AuthInfo: kubeconfigName}
	config.CurrentContext = kubeconfigName
	// clientcmd.Write would change some characters in what the user added.
	versioned, err := latest.Scheme.ConvertToVersion(config, latest.ExternalVersion)
	if err != nil {
		return err
	}
	if content, err = yamltext.Marshal(versioned); err != nil {
		return err
	}
	return atomicfile.WriteContext(s.ended, path, 0o600, bytes.NewReader(content))
}
