package kustomize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/workspace/app"
	fetched "github.com/crdkit/crdkit/internal/workspace/fetch/remote"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// fetch gets the remote file or base that an entry names. Like kustomize, it tries an HTTP address as a file first.
func (s *standInSet) fetch(ctx context.Context, o *origin, e *entry, made *standIn) (app.Result, error) {
	address, at := e.paths()[0], o.nodeOf(e)
	repository, folder, mayBeBase := parseRepository(address)
	mayBeBase = mayBeBase && slices.Contains(folderKeys, e.key)
	var result app.Result
	var fileErr error
	if isHTTP(address) && (!mayBeBase || !marksRepository().MatchString(address)) {
		var file string
		file, result, fileErr = o.env.Fetch(ctx, fetched.Source{Kind: fetched.File, URL: address}, at)
		text, _ := files.Read(o.env.Files, file)
		namesFile := slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(strings.Split(address, "?")[0]))
		if file != "" && (!mayBeBase || namesFile || manifest.CheckText(text, true) == nil) {
			made.Text, s.nodes[made.Path] = append([]byte{}, text...), o.env.Nodes(file)
			return result, nil
		}
		mayBeBase = mayBeBase && !namesFile
	} else if !mayBeBase {
		return app.Unavailable(unavailableRemote(address).Error()), nil
	}
	if !mayBeBase {
		return result, fileErr
	}
	top, result, err := o.env.Fetch(ctx, repository, at)
	if top == "" {
		return result, errors.Join(err, fileErr)
	}
	if made.Root, made.Path = top, files.Real(o.env.Files, filepath.Join(top, folder)); !files.Within(top, made.Path) || !files.IsFolder(o.env.Files, made.Path) {
		return app.Failure(at, fmt.Sprintf("%s has no folder %s", o.env.Display(top), folder), ""), nil
	}
	return result, nil
}

func isHTTP(address string) bool {
	return strings.HasPrefix(address, "http://") || strings.HasPrefix(address, "https://")
}

// marksRepository matches the HTTP addresses that are plainly not those of files.
var marksRepository = lazyregexp.New(`[?&](ref|version)=|\.git([/?]|$)|[^:]//`)

// repositoryHost matches what comes before a repository's path: a scheme and a host, or git's short form for ssh.
var repositoryHost = lazyregexp.New(`(?i)^(?:git::)?(?:((?:ssh|https?)://[^/]+/|[a-z][a-z0-9-]*@[^/:]+[/:])|github\.com[/:])`)

// parseRepository follows NewRepoSpecFromURL, which is internal to kustomize. It leaves out file:// addresses.
func parseRepository(address string) (source fetched.Source, folder string, ok bool) {
	address, query, _ := strings.Cut(address, "?")
	match := repositoryHost().FindStringSubmatch(address)
	if match == nil {
		return source, "", false
	}
	host, rest := cmp.Or(match[1], "https://github.com/"), address[len(match[0]):]
	if !strings.Contains(host, "://") {
		host = host[:len(host)-1] + ":"
	}
	repository, segments := "", 2
	if before, after, found := strings.Cut(rest, "_git/"); found {
		repository, rest, segments = before+"_git/", after, 1
	} else if before, after, found := strings.Cut(rest, "//"); found {
		repository, rest, segments = before, after, 0
	} else if before, after, found := strings.Cut(rest, ".git"); found {
		repository, rest, segments = before+".git", after, 0
	}
	parts := strings.Split(rest, "/")
	if len(parts) < segments {
		return source, "", false
	}
	values, _ := url.ParseQuery(query) // kustomize ignores a query that does not parse
	source = fetched.Source{Kind: fetched.Git, URL: host + repository + strings.Join(parts[:segments], "/"), Ref: cmp.Or(values.Get("ref"), values.Get("version"))}
	return source, strings.TrimPrefix(strings.Join(parts[segments:], "/"), "/"), true
}

// leavesCopy reports whether a fetched kustomization names something outside its repository, which kustomize refuses.
func (b *builder) leavesCopy(e *entry, name string) bool {
	for _, made := range b.standIns {
		if made.Root != "" && files.Within(made.Root, e.owner.path) {
			return !files.Within(made.Root, files.Real(b.source, name))
		}
	}
	return false
}
