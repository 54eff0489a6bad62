package git

import (
	"context"
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// address matches a URL or git's short form for ssh, and captures the host and the path.
var address = lazyregexp.New(`^(?:[a-zA-Z][\w+.-]*://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/@]+@)?([^/:]{2,}):/?)([^/].*)$`)

// repositoryOf is the same for each way to write a repository's address. It is empty for a local path.
func repositoryOf(url string) string {
	match := address().FindStringSubmatch(strings.TrimSpace(url))
	if match == nil {
		return ""
	}
	return strings.ToLower(match[1] + match[2] + "/" + strings.TrimSuffix(strings.TrimRight(match[3], "/"), ".git"))
}

// SameRepository reports whether two addresses differ only in their scheme, user, port or ending.
func SameRepository(a, b string) bool {
	return a != "" && a == b || repositoryOf(a) != "" && repositoryOf(a) == repositoryOf(b)
}

// HasVariable reports whether an address or path has a part that a deployer fills in later.
func HasVariable(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "{{")
}

// Remotes returns the addresses of a checkout's remotes, except those that are local paths.
// It is empty if git cannot tell.
func Remotes(ctx context.Context, folder string) (urls []string) {
	output, _ := Run(ctx, folder, nil, "config", "--get-regexp", `^remote\..*\.url$`)
	for line := range strings.Lines(output) {
		if _, url, _ := strings.Cut(strings.TrimSpace(line), " "); repositoryOf(url) != "" {
			urls = append(urls, url)
		}
	}
	return urls
}
