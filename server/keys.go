package server

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"

	"github.com/crdkit/crdkit/internal/controlplane/datadir"
	"github.com/crdkit/crdkit/internal/controlplane/pki"
)

// keys are what must outlive a restart, and be the same for all replicas, for
// credentials to go on working. Their JSON is part of the stored format.
type keys struct {
	Authority pki.Pair `json:"authority"`
	Admin     pki.Pair `json:"admin"`
	// Tokens signs ServiceAccount tokens.
	Tokens []byte `json:"tokens"`
}

const keysName = "keys.json"

func loadKeys(ctx context.Context, store storage) (k keys, err error) {
	if k.Authority, err = pki.NewAuthority("crdkit", pki.Decade); err != nil {
		return k, err
	}
	if k.Admin, err = k.Authority.Client("admin", []string{user.SystemPrivilegedGroup}, pki.Decade); err != nil {
		return k, err
	}
	if k.Tokens, err = keyutil.MakeEllipticPrivateKeyPEM(); err != nil {
		return k, err
	}
	fresh, err := json.Marshal(k)
	if err != nil {
		return k, err
	}
	kept, err := store.readOrCreate(ctx, keysName, fresh)
	if err != nil {
		return k, err
	}
	return parseKeys(kept)
}

func parseKeys(encoded []byte) (k keys, err error) {
	err = json.Unmarshal(encoded, &k)
	for _, pair := range []pki.Pair{k.Authority, k.Admin} {
		if err == nil {
			_, err = tls.X509KeyPair(pair.Cert, pair.Key)
		}
	}
	if err == nil {
		_, err = keyutil.ParsePrivateKeyPEM(k.Tokens)
	}
	if err != nil {
		return k, fmt.Errorf("the server's %s is damaged: %w", keysName, err)
	}
	return k, nil
}

// checkKeys refuses a folder that has lost its keys, before etcd writes to it.
func checkKeys(folder *datadir.Folder) error {
	encoded, err := os.ReadFile(folder.Path(keysName))
	switch {
	case err == nil:
		_, err = parseKeys(encoded)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case folder.Has("address"): // it is written after the keys
		err = fmt.Errorf("the server's %s is missing", keysName)
	default:
		return nil
	}
	if err != nil {
		return fmt.Errorf("%w. Restore it from a copy, or delete the files %s and address to get new keys, with which no earlier kubeconfig or token works", err, keysName)
	}
	return nil
}

func (k keys) adminConfig(listener net.Listener) *rest.Config {
	return &rest.Config{
		Host:            "https://" + reachableAt(listener).String(),
		QPS:             -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: k.Authority.Cert, CertData: k.Admin.Cert, KeyData: k.Admin.Key},
	}
}
