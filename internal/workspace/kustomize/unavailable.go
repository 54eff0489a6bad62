package kustomize

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// unavailableError is a part that the deployer could build, and that is not available here.
type unavailableError string

func (e unavailableError) Error() string { return string(e) }

var (
	// remote matches all that kustomize would download or clone.
	remote      = lazyregexp.New(`(?i)^(git::|[a-z][a-z0-9+.-]*://|github\.com[/:]|[a-z][\w.-]*@[^/]+[:/])`)
	credentials = lazyregexp.New(`://[^/]*@`)
)

func unavailableRemote(address string) error {
	return unavailableError("it uses the remote " + credentials().ReplaceAllString(address, "://"))
}

// pluginPathKeys are those whose values a built-in plugin loads.
var pluginPathKeys = []string{"path", "paths", "files", "envs", "env", "targetfilepath"}

// remoteIn returns the address, if a node of a built-in plugin's configuration would be downloaded.
func remoteIn(node manifest.Node) string {
	address := node.Text()
	if _, path, ok := strings.Cut(address, "="); ok && remote().MatchString(path) {
		address = path
	}
	if remote().MatchString(address) && slices.ContainsFunc(node.Path(), func(n manifest.Node) bool { return slices.Contains(pluginPathKeys, strings.ToLower(n.Key())) }) {
		return address
	}
	return ""
}

// errMissingFile marks an entry that names a file that is not there.
var errMissingFile = errors.New("does not exist")

// checkEntry finds what is wrong with an entry before kustomize sees it.
func (b *builder) checkEntry(e *entry) error {
	if e.key == "helmCharts" && b.rendersCharts {
		return b.useStandIn(e)
	}
	for _, path := range e.paths() {
		// Only where a folder may stand does kustomize take a name such as icons@2x/a.png for a git address.
		if remote().MatchString(path) && (strings.Contains(path, ":") || slices.Contains(folderKeys, e.key)) {
			if b.fetches && !e.isGenerator() {
				return b.useStandIn(e)
			}
			b.needsFetch = b.needsFetch || !e.isGenerator()
			return unavailableRemote(path)
		}
		if b.leavesCopy(e, e.resolve(path)) {
			return fmt.Errorf("%s is outside the repository of a remote base", path)
		}
		if !files.Exists(b.source, e.resolve(path)) {
			return fmt.Errorf("%s %w", path, errMissingFile)
		}
		for _, name := range []string{e.resolve(path), files.Real(b.source, e.resolve(path))} {
			onlyData, known := b.isData[name]
			b.isData[name] = e.isGenerator() && (onlyData || !known)
			b.isResource[name] = e.addsResources() && (b.isResource[name] || !known)
		}
	}
	err := checkYAML("", []byte(e.inline()))
	if limit, ok := errors.AsType[limitError](err); ok {
		limit.file = ""
		return limit
	}
	return err
}

// asUnavailable recognises kustomize's refusal to run a program. Flux refuses too, so there it stays an error.
func (b *builder) asUnavailable(e *entry, err error) error {
	switch {
	case b.request.AsFlux:
		return err
	case upstream.KustomizeNeedsHelm(err.Error()):
		return unavailableError(strings.TrimSpace("it uses the Helm chart " + e.text("name") + e.text("chartName")))
	case upstream.KustomizeNeedsPlugin(err.Error()):
		return unavailableError(strings.TrimSpace("it uses the plugin " + b.pluginName(e)))
	}
	return err
}

func (b *builder) pluginName(e *entry) string {
	for _, plugin := range b.documentsOf(e) {
		if plugin.Get("apiVersion").Text() != "builtin" {
			return plugin.Get("kind").Text()
		}
	}
	return strings.Join(e.paths(), "")
}

// documentsOf parses the YAML that an entry holds or names.
func (b *builder) documentsOf(e *entry) []manifest.Node {
	content := []byte(e.inline())
	if paths := e.paths(); len(paths) == 1 {
		content, _ = files.Read(b.source, e.resolve(paths[0]))
	}
	return manifest.FromBytes("", content).Nodes()
}
