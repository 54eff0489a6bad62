package flux

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

// capture matches a {name} in an ArtifactGenerator's pathPattern, once that is quoted for a regular expression.
var capture = lazyregexp.New(`\\\{([A-Za-z_]\w*)\\\}`)

// expand returns an ArtifactGenerator's outputs for each folder that its pathPattern matches, as source-watcher makes them.
func expand(outputs []output, from *Artifact, pattern string) (expanded []output) {
	matcher, err := regexp.Compile("^" + capture().ReplaceAllString(regexp.QuoteMeta(pattern), `(?P<$1>[^/]+)`) + "$")
	if err != nil {
		return nil
	}
	files.Walk(from.Files, from.Top, func(name string, entry fs.DirEntry) bool {
		parts := partsOf(from.Top, name)
		if values := matcher.FindStringSubmatch(strings.Join(parts, "/")); values != nil && entry.IsDir() {
			var pairs []string
			for i, key := range matcher.SubexpNames()[1:] {
				pairs = append(pairs, "{"+key+"}", values[i+1])
			}
			fill := strings.NewReplacer(pairs...).Replace
			for _, o := range outputs {
				o.Name, o.Copy = strings.ToLower(fill(o.Name)), slices.Clone(o.Copy)
				for i, op := range o.Copy {
					o.Copy[i].From, o.Copy[i].To = fill(op.From), fill(op.To)
				}
				expanded = append(expanded, o)
			}
		}
		return len(parts) <= strings.Count(pattern, "/")
	})
	return expanded
}
