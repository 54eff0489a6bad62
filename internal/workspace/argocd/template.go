package argocd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/text/spelling"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/workspace/helm"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// templates fills the strings of one set, in either of Argo CD's styles.
type templates struct {
	ctx context.Context
	// texts is nil for the older style, which has only names in braces.
	texts  *helm.Texts
	option string
	size   int
}

const strict = "missingkey=error"

var templateOptions = []string{"missingkey=default", "missingkey=invalid", "missingkey=zero", strict}

func newTemplates(ctx context.Context, goTemplate bool, options []string, field manifest.Node) (*templates, error) {
	t := &templates{ctx: ctx, option: templateOptions[0]}
	if !goTemplate {
		return t, nil
	}
	if i := slices.IndexFunc(options, func(option string) bool { return !slices.Contains(templateOptions, option) }); i >= 0 {
		return nil, refuse(field.Item(i), spelling.Hint(options[i], templateOptions), "Go's templates have no option %q", options[i])
	}
	if t.texts = helm.NewTexts(ctx, functions); len(options) > 0 {
		t.option = options[len(options)-1]
	}
	return t, nil
}

func (t *templates) close() {
	if t.texts != nil {
		t.texts.Close()
	}
}

// replace fills one string.
func (t *templates) replace(text string, values map[string]any) (string, error) {
	return t.execute(text, t.option, values)
}

func (t *templates) execute(text, option string, values map[string]any) (string, error) {
	if t.texts == nil || !strings.Contains(text, "{{") {
		return t.replaceNames(text, values)
	}
	filled, err := t.texts.Execute(text, option, values)
	if err != nil {
		return "", err
	}
	return filled, t.grow(len(filled))
}

var errTooLarge = fmt.Errorf("the set's templates give more than the limit of %d MiB", MaxGeneratedBytes>>20)

func (t *templates) grow(size int) error {
	if t.size += size; t.size > MaxGeneratedBytes {
		return errTooLarge
	}
	return t.ctx.Err()
}

var hasPlaceholder = lazyregexp.New(`{{.*}}`)

// replaceNames follows fasttemplate. A name with no value stays as it is written.
func (t *templates) replaceNames(text string, values map[string]any) (string, error) {
	if !hasPlaceholder().MatchString(text) {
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

// failure gives a template's error its position.
func (t *templates) failure(err error, at manifest.Node, with parameters) error {
	switch {
	case t.ctx.Err() != nil:
		return t.ctx.Err()
	case errors.Is(err, errTooLarge) || helm.IsLimit(err):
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
		option := t.option
		if isValue {
			option = strict
		}
		filled, err := t.execute(text, option, with.values)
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
