package argocd

import (
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

type gitGenerator struct {
	RepoURL         string            `json:"repoURL"`
	Revision        string            `json:"revision"`
	Directories     []gitPattern      `json:"directories"`
	Files           []gitPattern      `json:"files"`
	PathParamPrefix string            `json:"pathParamPrefix"`
	Values          map[string]string `json:"values"`
}

type gitPattern struct {
	Path    string `json:"path"`
	Exclude bool   `json:"exclude"`
}

func (g *generation) git(ctx context.Context, spec gitGenerator, at manifest.Node) (sets []parameters, _ error) {
	if len(spec.Directories)+len(spec.Files) == 0 {
		return nil, refuse(at, "", "a git generator needs directories or files")
	}
	a := address{url: spec.RepoURL, revision: spec.Revision, urlField: at.Nearest("repoURL"), revisionField: at.Nearest("revision")}
	repo, err := a.open(ctx, g.env, func(here *repository) bool { return len(spec.matches(g.env, here)) > 0 })
	if err != nil {
		return nil, err
	}
	names := spec.matches(g.env, repo)
	if len(names) == 0 && repo.mayExistUpstream != "" {
		return nil, unavailable("", "its git generator finds no match in this checkout, %s", repo.mayExistUpstream)
	} else if repo.pinned != "" {
		addProblems(&g.result, repo.pinnedResult())
	}
	for _, name := range names {
		file := filepath.Join(repo.top, name)
		if g.env.Excluded(file) {
			continue
		}
		found, folder, filename := []parameters{{}}, name, ""
		if len(spec.Directories) == 0 {
			if found, err = g.readParameters(repo, file, at); err != nil {
				return nil, err
			}
			folder, filename = path.Dir(name), path.Base(name)
		}
		for _, set := range found {
			if set.values == nil || !g.Spec.GoTemplate {
				set.values = flatten(set.values)
			}
			g.addPath(set.values, spec.PathParamPrefix, folder, filename)
			if err := g.addValues(set, spec.Values, at); err != nil {
				return nil, err
			}
			sets = append(sets, set)
		}
		if len(sets) > MaxGenerated {
			break // the caller reports it
		}
	}
	return sets, ctx.Err()
}

type foldersKey string

// matches returns the folders or files that some pattern includes and none excludes.
func (spec gitGenerator) matches(env *app.Env, repo *repository) (matches []string) {
	names, patterns, compile := repo.list(env), spec.Files, pathspec
	if len(spec.Directories) > 0 {
		names, patterns = app.Once(env, foldersKey(repo.top), func() []string { return visibleFolders(names) }), spec.Directories
		compile = func(pattern string) func(string) bool {
			return func(name string) bool {
				ok, _ := path.Match(pattern, name) // a malformed one matches nothing
				return ok
			}
		}
	}
	var includes, excludes []func(string) bool
	for _, pattern := range patterns {
		if pattern.Exclude {
			excludes = append(excludes, compile(pattern.Path))
		} else {
			includes = append(includes, compile(pattern.Path))
		}
	}
	for _, name := range names {
		if accepts := func(match func(string) bool) bool { return match(name) }; slices.ContainsFunc(includes, accepts) && !slices.ContainsFunc(excludes, accepts) {
			matches = append(matches, name)
		}
	}
	return matches
}

// visibleFolders returns the folders that hold the files, except hidden ones. Git keeps no empty folder.
func visibleFolders(names []string) []string {
	folders := map[string]bool{}
	for _, name := range names {
		for folder := path.Dir(name); folder != "." && !folders[folder]; folder = path.Dir(folder) {
			if !strings.Contains("/"+folder, "/.") {
				folders[folder] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(folders))
}

var pathspecPart = lazyregexp.New(`(?s)\*+|\[[!^]?[^\]]+\]|\\.|.`)

// pathspec matches as git ls-files does: * also matches /, and a folder stands for all beneath it.
func pathspec(pattern string) func(string) bool {
	pattern = path.Clean(pattern)
	expression, err := regexp.Compile("(?s)^" + pathspecPart().ReplaceAllStringFunc(pattern, func(part string) string {
		switch {
		case part[0] == '*':
			return ".*"
		case part == "?":
			return "."
		case part[0] == '[' && len(part) > 1:
			return strings.Replace(part, "[!", "[^", 1)
		}
		return regexp.QuoteMeta(strings.TrimPrefix(part, `\`))
	}) + "$")
	return func(name string) bool {
		return pattern == "." || name == pattern || strings.HasPrefix(name, pattern+"/") || err == nil && expression.MatchString(name)
	}
}

// readParameters reads a file with one map, or a list of them.
func (g *generation) readParameters(repo *repository, file string, at manifest.Node) (sets []parameters, _ error) {
	env, shown := g.env, g.env.Display(file)
	if repo.leadsOut(env, file) {
		return nil, refuse(at.Nearest("files"), "", "the link %s leads out of the repository", slashPath(repo.top, file))
	}
	text, err := files.Read(repo.files, file)
	if err != nil {
		return nil, unavailable("", "%s cannot be read: %v", shown, files.Cause(err))
	}
	if err := checkYAML(shown, text); err != nil {
		return nil, err
	}
	objects := []map[string]any{nil}
	if text = manifest.DecodeText(text); yaml.Unmarshal(text, &objects[0]) != nil && yaml.Unmarshal(text, &objects) != nil {
		return nil, refuse(startOf(shown).WithRelated(at.Position(), "this generator reads it"), "", "a git generator's file must hold a map, or a list of maps")
	}
	for i, object := range objects {
		sets = append(sets, parameters{object, []func() manifest.Node{func() manifest.Node {
			switch nodes := env.Nodes(file); {
			case len(nodes) == 0:
				return startOf(shown)
			case nodes[0].IsList():
				return nodes[0].Item(i)
			default:
				return nodes[0]
			}
		}}})
	}
	return sets, nil
}

// addPath adds the parameters that describe a folder and, if it is not empty, a file's name.
func (g *generation) addPath(values map[string]any, prefix, folder, filename string) {
	parts := map[string]any{"basename": path.Base(folder), "basenameNormalized": normalize(path.Base(folder))}
	if filename != "" {
		parts["filename"], parts["filenameNormalized"] = filename, normalize(filename)
	}
	if g.Spec.GoTemplate {
		if parts["path"], parts["segments"] = folder, strings.Split(folder, "/"); prefix == "" {
			values["path"] = parts
		} else {
			values[prefix] = map[string]any{"path": parts}
		}
		return
	}
	key := strings.TrimPrefix(prefix+".path", ".")
	values[key] = folder
	for name, part := range parts {
		values[key+"."+name] = part
	}
	for i, segment := range strings.Split(folder, "/") {
		values[fmt.Sprintf("%s[%d]", key, i)] = segment
	}
}

// addValues adds the generator's own values, each of which is a template.
func (g *generation) addValues(set parameters, templates map[string]string, at manifest.Node) error {
	filled := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(templates)) {
		var err error
		if filled[key], err = g.templates.replace(templates[key], set.values); err != nil {
			return g.templates.failure(err, at.Nearest("values", key), set)
		}
	}
	for key, value := range filled {
		if g.Spec.GoTemplate {
			set.values["values"] = filled
		} else {
			set.values["values."+key] = value
		}
	}
	return nil
}
