package argocd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/crdkit/crdkit/internal/text/spelling"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// templates fills the strings of one set, in either of Argo CD's styles.
type templates struct {
	ctx context.Context
	// base is nil for the older style, which has only names in braces.
	base   *template.Template
	parsed map[parseKey]*template.Template
	size   int
}

type parseKey struct {
	text   string
	strict bool
}

var templateOptions = []string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}

func newTemplates(ctx context.Context, goTemplate bool, options []string, field manifest.Node) (*templates, error) {
	t := &templates{ctx: ctx, parsed: map[parseKey]*template.Template{}}
	if !goTemplate {
		return t, nil
	}
	if i := slices.IndexFunc(options, func(option string) bool { return !slices.Contains(templateOptions, option) }); i >= 0 {
		return nil, refuse(field.Item(i), spelling.Hint(options[i], templateOptions), "Go's templates have no option %q", options[i])
	}
	t.base = template.New("base").Funcs(functions()).Option(options...)
	return t, nil
}

// replace fills one string.
func (t *templates) replace(text string, values map[string]any) (string, error) {
	return t.execute(parseKey{text: text}, values)
}

func (t *templates) execute(key parseKey, values map[string]any) (string, error) {
	if !strings.Contains(key.text, "{{") {
		return key.text, t.grow(len(key.text))
	}
	if t.base == nil {
		return t.replaceNames(key.text, values)
	}
	parsed := t.parsed[key]
	if parsed == nil {
		clone, err := t.base.Clone()
		if err != nil {
			return "", err
		}
		if key.strict {
			clone.Option("missingkey=error")
		}
		if parsed, err = clone.Parse(key.text); err != nil {
			return "", err
		}
		t.parsed[key] = parsed
	}
	var out strings.Builder
	if err := parsed.Execute(&out, values); err != nil {
		return "", err
	}
	return out.String(), t.grow(out.Len())
}

var errTooLarge = fmt.Errorf("the set's templates give more than the limit of %d MiB", MaxGeneratedBytes>>20)

func (t *templates) grow(size int) error {
	if t.size += size; t.size > MaxGeneratedBytes {
		return errTooLarge
	}
	return t.ctx.Err()
}

var hasPlaceholder = regexp.MustCompile(`{{.*}}`)

// replaceNames follows fasttemplate. A name with no value stays as it is written.
func (t *templates) replaceNames(text string, values map[string]any) (string, error) {
	if !hasPlaceholder.MatchString(text) {
		return text, t.grow(len(text))
	}
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "{{")
		if out.WriteString(before); !found {
			return out.String(), t.grow(len(before))
		}
		name, after, closed := strings.Cut(rest, "}}")
		if !closed {
			return "", errors.New("a {{ is not closed")
		}
		value, ok := values[strings.TrimSpace(name)].(string)
		if !ok {
			value = "{{" + name + "}}"
		}
		if err := t.grow(len(before) + len(value)); err != nil {
			return "", err
		}
		out.WriteString(value)
		text = after
	}
}

// failure places a template's error.
func (t *templates) failure(err error, at manifest.Node, with parameters) error {
	switch {
	case t.ctx.Err() != nil:
		return t.ctx.Err()
	case errors.Is(err, errTooLarge):
		return pastLimit(at, "%v", err)
	}
	return refuse(with.related(at), "", "the template fails: %s", upstream.TemplateCause(err.Error()))
}

// fill returns a copy of schemaless data with each string and key filled. layers are where it is written.
func (t *templates) fill(value any, with parameters, layers []manifest.Node) (any, error) {
	return t.walk(value, nil, func(text string, path []string) (string, error) {
		filled, err := t.replace(text, with.values)
		if err != nil {
			return "", t.failure(err, nearestIn(layers, path), with)
		}
		return filled, nil
	})
}

// fillGenerator is fill for the second generator of a matrix. Its own values may
// use its own parameters, so one that needs more than the first's is left for later.
func (t *templates) fillGenerator(value any, with parameters, at manifest.Node) (any, error) {
	return t.walk(value, nil, func(text string, path []string) (string, error) {
		isValue := len(path) >= 2 && path[len(path)-2] == "values" && !slices.Contains(path, "elements")
		filled, err := t.execute(parseKey{text, isValue}, with.values)
		switch {
		case err == nil:
			return filled, nil
		case isValue && upstream.TemplateLacksKey(err.Error()):
			return text, nil
		}
		return "", t.failure(err, nearestIn([]manifest.Node{at}, path), with)
	})
}

func (t *templates) walk(value any, path []string, fill func(text string, path []string) (string, error)) (_ any, err error) {
	switch value := value.(type) {
	case string:
		return fill(value, path)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			if items[i], err = t.walk(item, append(path, strconv.Itoa(i)), fill); err != nil {
				return nil, err
			}
			t.size++
		}
		return items, nil
	case map[string]any:
		fields := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if value[key] == nil {
				continue // Argo CD drops it
			}
			filled, err := fill(key, append(path, key))
			if err != nil {
				return nil, err
			}
			if fields[filled], err = t.walk(value[key], append(path, key), fill); err != nil {
				return nil, err
			}
		}
		return fields, nil
	}
	return value, nil
}
