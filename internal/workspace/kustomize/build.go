package kustomize

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/text/shell"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Request is a folder to build.
type Request struct {
	Files  files.Source
	Folder string
	// Top, if set, is built in place of the file TopPath, which need not exist.
	Top     []byte
	TopPath string
	// Settings is where a deployer's additions to Top are written, under the kustomization's own keys.
	Settings manifest.Node
	// AsFlux lets the build read outside its folders, and makes plugins and charts errors.
	AsFlux bool
	// Unrestricted only lets it read outside its folders.
	Unrestricted bool
}

// Build builds as much of a kustomization as it can. What it must leave out is an error
// or, if the deployer would have it, missing.
func Build(ctx context.Context, env *app.Env, request Request) (app.Result, error) {
	return build(ctx, env, request, newStandInSet())
}

// maxStandIns bounds the charts and remote parts of one build, since remote bases may lead to more without end.
const maxStandIns = 1000

func build(ctx context.Context, env *app.Env, request Request, s *standInSet) (app.Result, error) {
	if env.Fetcher != nil {
		request.Files = files.WithDisk(request.Files, env.Fetcher.Folder())
	}
	t := tree{env: env, source: request.Files, standInNodes: s.nodes}
	for {
		key := sha256.Sum256(fmt.Appendf(nil, "%q %q %t %t %q %q", request.Folder, request.TopPath, request.AsFlux, request.Unrestricted, request.Top, s.standIns))
		out, err := app.Cached(env, request.Files, string(key[:]), func(source files.Source) (*built, error) {
			b := &builder{
				request: request, source: files.Overlay(source, s.contents()), loaded: map[string]*kustomization{}, isData: map[string]bool{}, isResource: map[string]bool{},
				rendersCharts: !request.AsFlux && !env.NoCharts, fetches: env.Fetcher != nil, standIns: s.standIns,
			}
			return b.build(ctx)
		})
		if err != nil {
			return app.Result{}, err
		}
		o := newOrigin(t, request, out)
		if len(out.wanted) == 0 {
			return o.result(s), nil
		}
		for _, e := range out.wanted {
			if len(s.standIns) >= maxStandIns {
				return app.PastLimit(o.top(), fmt.Sprintf("the build has more than the limit of %d charts and remote parts", maxStandIns), ""), nil
			}
			if err := s.add(ctx, o, e); err != nil {
				return app.Result{}, err
			}
		}
	}
}

func (o *origin) result(s *standInSet) app.Result {
	t, request, out := o.tree, o.request, o.built
	result := app.Result{
		Origin: o, Findings: s.findings, Patches: o.selectors(), Secrets: report.JoinSecrets(append(s.secrets, out.secrets)...),
		Notes: s.notes, NeedsFetch: out.needsFetch || s.needsFetch, Unchecked: true, Uncertain: func(i int) bool {
			object := out.objects[i]
			return object.uncertain || s.incomplete[object.origin] || object.origin == "" && len(s.incomplete) > 0
		},
	}
	if file, top := t.kustomization(request.Folder); top.Exists() {
		result.Path = files.Original(request.Files, file)
	}
	for _, object := range out.objects {
		result.Documents = append(result.Documents, object.text)
	}
	for _, p := range out.problems {
		if p.entry != nil {
			o.useFilesOf(p.entry)
		}
		for _, path := range out.mentioned {
			if rest, ok := strings.CutPrefix(p.message, path+" "); ok {
				p.message = t.display(path) + " " + rest
			}
		}
		switch {
		case p.repeated:
		case !p.missing:
			result.Findings = append(result.Findings, o.finding(p))
		case p.message != "" && !slices.Contains(result.Missing, p.message):
			result.Missing = append(result.Missing, p.message)
		}
	}
	result.Missing = append(result.Missing, s.missing...)
	if len(result.Missing) > 0 && !request.AsFlux {
		result.Hint = fmt.Sprintf("if you trust it: kustomize build %s%s | crdkit check -", flagsFor(result.Missing), shell.Quote(t.display(request.Folder)))
	}
	if result.NeedsFetch && !o.env.NoCharts { // the commands that take no charts have no --fetch
		result.Hint = strings.TrimSuffix("add --fetch, or "+result.Hint, ", or ")
	}
	return result
}

func flagsFor(missing []string) (flags string) {
	all := strings.Join(missing, "\n")
	if strings.Contains(all, "the Helm chart") {
		flags += "--enable-helm "
	}
	if strings.Contains(all, "the plugin") {
		flags += "--enable-alpha-plugins --enable-exec "
	}
	return flags
}

// useFilesOf keeps the files of an entry that was left out from being reported as unused.
func (o *origin) useFilesOf(e *entry) {
	for _, path := range e.paths() {
		if real, err := o.source.Resolve(e.resolve(path)); err == nil {
			o.env.Use(files.Original(o.source, real))
		}
	}
}

func (o *origin) finding(p problem) report.Finding {
	at := o.top()
	if p.entry != nil {
		at = o.nodeOf(p.entry)
	}
	if p.file != "" && files.Exists(o.source, p.file) {
		inFile := manifest.NodeAt(report.Position{File: o.display(p.file), Line: p.line})
		if p.invalid != nil {
			inFile = findKey(o.nodeOf(p.invalid), upstream.KustomizeInvalidKey(p.message))
		}
		if p.entry != nil {
			inFile = inFile.WithRelated(at.Position(), "included here")
		}
		at = inFile
	}
	finding := app.BuildError(at, o.withShortPaths(p.message), p.hint)
	finding.Rule = p.rule
	if e := cmp.Or(p.invalid, p.entry); MayHoldSecret(finding.Excerpt) || e != nil && (e.inline() != "" || e.key == "secretGenerator" && p.missingFile == "") {
		finding.Excerpt = ""
	}
	if p.entry != nil && p.entry.key == "replicas" {
		finding.Hint = o.replicasHint(p.entry)
	}
	if p.missingFile != "" && files.Exists(o.env.Files, p.missingFile) {
		finding.Hint = "it is not in the source's artifact, which has no ignored files, symbolic links or files outside the repository"
	}
	return finding
}

// MayHoldSecret reports whether a kustomization's line may have a literal or an inline patch.
func MayHoldSecret(line string) bool { return literalOrPatch().MatchString(line) }

var literalOrPatch = lazyregexp.New(`(?i)=|literal|patch"?:|data"?:`)

// withShortPaths rewrites the absolute paths by which kustomize knows files.
func (o *origin) withShortPaths(message string) string {
	for folder := o.request.Folder; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		message = strings.ReplaceAll(message, folder+string(filepath.Separator), strings.TrimPrefix(o.display(folder)+"/", "./"))
		message = strings.ReplaceAll(message, "'"+folder+"'", "'"+o.display(folder)+"'")
		if before, ok := strings.CutSuffix(message, " "+folder); ok {
			message = before + " " + o.display(folder)
		}
	}
	// In an fs.FS the working folder is the top one, and a leading slash alone does not mark a path.
	return quotedPath().ReplaceAllStringFunc(message, func(quoted string) string {
		if path := strings.Trim(quoted, "'"); files.Exists(o.source, path) && o.display(files.Top()) == "." {
			return "'" + o.display(path) + "'"
		}
		return quoted
	})
}

var quotedPath = lazyregexp.New(`'/[^']+'`)

// findKey narrows a node down to a key within it, if it has one.
func findKey(within manifest.Node, key string) manifest.Node {
	for node := range within.All() {
		if key != "" && strings.EqualFold(node.Key(), key) {
			return node
		}
	}
	return within
}
