package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/helmpath"
	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

// helmRepository is what helm repo add writes.
type helmRepository struct {
	Name     string `json:"name"`
	URL      string `json:"url"`
	Username string `json:"username"`
	Password string `json:"password"`
	CertFile string `json:"certFile"`
	KeyFile  string `json:"keyFile"`
	CAFile   string `json:"caFile"`
	Insecure bool   `json:"insecure_skip_tls_verify"`

	tls    *tls.Config
	tlsErr error
}

func readHelmRepositories() ([]helmRepository, error) {
	path := cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var file struct {
		Repositories []helmRepository `json:"repositories"`
	}
	if yaml.Unmarshal(content, &file) != nil {
		return nil, fmt.Errorf("%s is not a list of Helm repositories", path) // the cause may quote a password
	}
	for i := range file.Repositories {
		r := &file.Repositories[i]
		r.tls, r.tlsErr = r.readTLS()
	}
	return file.Repositories, nil
}

// readTLS returns nil if the defaults will do.
func (r helmRepository) readTLS() (*tls.Config, error) {
	if r.CertFile == "" && r.CAFile == "" && !r.Insecure {
		return nil, nil
	}
	config := &tls.Config{InsecureSkipVerify: r.Insecure}
	if r.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(r.CertFile, r.KeyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	if r.CAFile != "" {
		authorities, err := os.ReadFile(r.CAFile)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s holds no certificate", r.CAFile)
		}
	}
	return config, nil
}

// chartRepository is an HTTP repository, with the user's credentials for it.
type chartRepository struct {
	url *url.URL
	tls *tls.Config
}

// chartRepository takes a URL or, as a chart's dependencies may, "@name" or "alias:name".
func (c *Cache) chartRepository(ctx context.Context, address string) (chartRepository, error) {
	known, err := c.helm.get(ctx, struct{}{}, readHelmRepositories)
	if err != nil {
		return chartRepository{}, err
	}
	var entry helmRepository
	if i := slices.IndexFunc(known, func(r helmRepository) bool {
		return address == "@"+r.Name || address == "alias:"+r.Name || strings.TrimRight(address, "/") == strings.TrimRight(r.URL, "/")
	}); i >= 0 {
		entry, address = known[i], known[i].URL
	} else if strings.HasPrefix(address, "@") || strings.HasPrefix(address, "alias:") {
		return chartRepository{}, refused("helm has no repository %q here", address)
	}
	u, err := parseHTTP(address)
	if err != nil {
		return chartRepository{}, err
	}
	if u.Path = cmp.Or(u.Path, "/"); entry.Username != "" && entry.Password != "" {
		u.User = url.UserPassword(entry.Username, entry.Password)
	}
	return chartRepository{u, entry.tls}, entry.tlsErr
}

func (r chartRepository) String() string { return shown(r.url.String()) }

func (r chartRepository) owns(u *url.URL) bool {
	return u.Scheme == r.url.Scheme && u.Host == r.url.Host
}

// get uses the credentials only on the repository's own host.
func (r chartRepository) get(ctx context.Context, n *network, u *url.URL, gzip bool) ([]byte, error) {
	target, key := *u, clientKey{gzip: gzip}
	if r.owns(u) && r.url.User != nil {
		target.User = r.url.User
	}
	if r.tls != nil {
		key.tls = fetch.HostTLS{Host: r.url.Host, Config: r.tls}
	}
	content, err := n.get(ctx, &target, key)
	if isDenied(err) {
		err = fmt.Errorf("%w; if it needs a password, give it to helm repo add", err)
	}
	return content, err
}
