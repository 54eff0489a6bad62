package schemastore

import (
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

// standardLayout completes a location that names only a collection's root.
const standardLayout = "/{{.NormalizedKubernetesVersion}}-standalone{{.StrictSuffix}}/{{.ResourceKind}}{{.KindSuffix}}.json"

var (
	urlScheme   = lazyregexp.New(`^[A-Za-z][A-Za-z0-9+.-]+://`)
	urlUserinfo = lazyregexp.New(`(?s)://.*@`)
)

// location is a template for the paths or URLs of schemas.
type location struct {
	template *template.Template
	redacted string
}

// address is where one schema may be.
type address struct {
	// url has the scheme file, http or https, and may hold credentials.
	url *url.URL
	// redacted is the path as given, or the URL without its credentials.
	redacted string
}

func parseLocation(text string) (location, error) {
	if text == "" {
		return location{}, errors.New("is empty")
	}
	parsed, err := template.New("location").Parse(complete(text))
	if err != nil {
		return location{}, err
	}
	result := location{template: parsed, redacted: redactTemplate(text)}

	// Expanding it for two sample kinds finds unknown variables, and a host that a manifest could control.
	var hosts [2]string
	for i, name := range []kindName{{"a.example/v1", "A"}, {"b.example/v2", "B"}} {
		addresses, err := result.addresses(name, "master")
		if err != nil {
			return location{}, err
		}
		hosts[i] = addresses[0].url.Host
	}
	if hosts[0] != hosts[1] {
		return location{}, errors.New("the host must not depend on the kind; use variables in the path")
	}
	return result, nil
}

// complete adds the standard layout, ahead of any query, unless text ends in "json".
func complete(text string) string {
	path, query := text, ""
	if i := strings.Index(text, "?"); i >= 0 && urlScheme().MatchString(text) {
		path, query = text[:i], text[i:]
	}
	if strings.HasSuffix(text, "json") || strings.HasSuffix(path, "json") {
		return text
	}
	return strings.TrimSuffix(path, "/") + standardLayout + query
}

// addresses lists where a kind's schema may be: for each version in turn, the strict variant first.
func (l location) addresses(name kindName, kubernetesVersions ...string) ([]address, error) {
	var addresses []address
	seen := map[string]bool{}
	for _, version := range kubernetesVersions {
		for _, strictSuffix := range []string{"-strict", ""} {
			var expanded strings.Builder
			if err := l.template.Execute(&expanded, newVariables(name, version, strictSuffix)); err != nil {
				return nil, err
			}
			if seen[expanded.String()] {
				continue
			}
			seen[expanded.String()] = true
			parsed, err := parseAddress(expanded.String())
			if err != nil {
				return nil, err
			}
			addresses = append(addresses, parsed)
		}
	}
	return addresses, nil
}

func parseAddress(text string) (address, error) {
	if !urlScheme().MatchString(text) {
		path, err := filepath.Abs(text)
		if err != nil {
			return address{}, err
		}
		path = "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
		return address{url: &url.URL{Scheme: "file", Path: path}, redacted: text}, nil
	}
	parsed, err := url.Parse(text)
	if err != nil || !isRemote(parsed) || parsed.Host == "" {
		// The parser's own error would repeat the credentials.
		return address{}, errors.New("must be a path or a valid http or https URL")
	}
	return address{url: parsed, redacted: fetch.RedactURL(parsed)}, nil
}

func isRemote(u *url.URL) bool {
	return u.Scheme == "http" || u.Scheme == "https"
}

// redactTemplate is fetch.RedactURL for text that may not parse, so it errs on the
// side of leaving out too much.
func redactTemplate(text string) string {
	if !urlScheme().MatchString(text) {
		return text
	}
	text, _, _ = strings.Cut(urlUserinfo().ReplaceAllString(text, "://"), "?")
	return text
}
