package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"

	"github.com/crdkit/crdkit/internal/pki"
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
	kept, err := store.keep(ctx, keysName, fresh)
	if err != nil {
		return k, err
	}
	var loaded keys
	if err := json.Unmarshal(kept, &loaded); err != nil {
		return k, fmt.Errorf("the server's %s is damaged: %w", keysName, err)
	}
	return loaded, nil
}

func (k keys) adminConfig(listener net.Listener) *rest.Config {
	return &rest.Config{
		Host:            "https://" + reachableAt(listener).String(),
		QPS:             -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: k.Authority.Cert, CertData: k.Admin.Cert, KeyData: k.Admin.Key},
	}
}
