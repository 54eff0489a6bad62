package crdsource

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

const clusterName = "cluster"

var (
	urlScheme = lazyregexp.New(`^[A-Za-z][A-Za-z0-9+.-]*://`)
	// scpAddress is git's short form for ssh, such as git@example.com:team/repo.
	scpAddress = lazyregexp.New(`^[\w.-]+@[\w.-]+:`)
	gitScheme  = lazyregexp.New(`^(ssh|file|git\+(https?|ssh))://`)
	forgeRepo  = lazyregexp.New(`^https://([^/]*@)?(github|gitlab)\.com/[^/?#]+/[^/?#]+/?$`)
)

func isURL(address string) bool { return urlScheme().MatchString(address) }

func isRemote(address string) bool { return isURL(address) || scpAddress().MatchString(address) }

// looksLikeRepository says whether an address has the form of a git repository's.
func looksLikeRepository(address string) bool {
	return strings.HasSuffix(strings.TrimSuffix(address, "/"), ".git") ||
		scpAddress().MatchString(address) || gitScheme().MatchString(address) || forgeRepo().MatchString(address)
}

// isRepository says whether From is read through git. A local repository with
// no version or tag is a folder like any other.
func isRepository(source config.Source, folder string) bool {
	if looksLikeRepository(source.From) {
		return true
	}
	if source.From == "" || source.From == clusterName || isURL(source.From) || source.Version+source.Tag == "" {
		return false
	}
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(localPath(source.From, folder), name))
		return err == nil
	}
	return has(".git") || has("HEAD") && has("objects")
}

// gitRemote is the address to give git. A path is made absolute, so that git
// cannot take it for a host or a remote helper.
func gitRemote(address, folder string) string {
	if isRemote(address) {
		return strings.TrimPrefix(address, "git+")
	}
	return localPath(address, folder)
}

func localPath(path, folder string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(folder, path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

func parseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil {
		// The cause may quote a password.
		return nil, errors.New("the URL is malformed")
	}
	return u, nil
}
