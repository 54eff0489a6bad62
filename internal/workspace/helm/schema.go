package helm

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// This follows Helm's ValidateAgainstSchema, which would load each $ref from the network or the disk.

// schemaError lists the values that the schemas of a chart and its subcharts refuse.
type schemaError struct{ violations []violation }

type violation struct {
	// path leads to the value from the top of the release's values. An index is a number in text.
	path []string
	// message may quote the value.
	message string
	// missing is set if the map at path lacks a key.
	missing bool
}

func (v violation) String() string {
	return strings.TrimPrefix(strings.Join(v.path, ".")+": "+v.message, ": ")
}

func (e *schemaError) Error() string {
	var all []string
	for _, v := range e.violations {
		all = append(all, v.String())
	}
	return "the values do not meet the chart's schema: " + strings.Join(all, "; ")
}

// fileError is a fault in one of a chart's files, by its name in loaded.files.
type fileError struct {
	name string
	err  error
}

func (e *fileError) Error() string { return e.name + ": " + e.err.Error() }

// checkSchemas returns a *schemaError, or a *fileError for a broken schema.
func (in *install) checkSchemas(out *output, c *chart.Chart, values map[string]any) error {
	var found schemaError
	var check func(c *chart.Chart, values map[string]any, path []string) error
	check = func(c *chart.Chart, values map[string]any, path []string) error {
		if name := in.loaded.nameOf(c.Schema); name != "" {
			switch schema := once(in.loaded, schemaKey(name), func() compiled { return compile(c.Schema) }); {
			case schema.unchecked != "":
				out.notes = append(out.notes, fmt.Sprintf("the %s of chart %s was not checked, since %s", schemaFile, c.Name(), schema.unchecked))
			case schema.err != nil:
				return &fileError{name, schema.err}
			default:
				if refusal, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(values)); ok {
					found.add(path, refusal)
				}
			}
		}
		for _, subchart := range c.Dependencies() {
			// Helm has already refused a subchart's values that are not a map.
			if own, ok := values[subchart.Name()].(map[string]any); ok {
				if err := check(subchart, own, append(slices.Clip(path), subchart.Name())); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if err := check(c, values, nil); err != nil || len(found.violations) == 0 {
		return err
	}
	slices.SortFunc(found.violations, func(a, b violation) int { return strings.Compare(a.String(), b.String()) })
	found.violations = slices.CompactFunc(found.violations, func(a, b violation) bool { return a.String() == b.String() })
	return &found
}

var english = message.NewPrinter(language.English)

func (e *schemaError) add(prefix []string, refusal *jsonschema.ValidationError) {
	path := slices.Concat(prefix, refusal.InstanceLocation)
	switch k := refusal.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range refusal.Causes {
			e.add(prefix, cause)
		}
	case *kind.AdditionalProperties:
		for _, key := range k.Properties {
			e.violations = append(e.violations, violation{path: append(slices.Clip(path), key), message: "the schema allows no such key"})
		}
	case *kind.Required, *kind.DependentRequired, *kind.Dependency:
		e.violations = append(e.violations, violation{path, k.LocalizedString(english), true})
	default:
		// The causes are those of alternatives, none of which is met.
		var alternatives schemaError
		for _, cause := range refusal.Causes {
			alternatives.add(prefix, cause)
		}
		v := violation{path: path, message: k.LocalizedString(english)}
		var reasons []string
		for _, alternative := range alternatives.violations {
			alternative.path = alternative.path[min(len(path), len(alternative.path)):]
			reasons, v.missing = append(reasons, alternative.String()), v.missing || alternative.missing
		}
		if slices.Sort(reasons); len(reasons) > 0 {
			v.message += ": " + strings.Join(slices.Compact(reasons), ", or ")
		}
		e.violations = append(e.violations, v)
	}
}

type schemaKey string

type compiled struct {
	*jsonschema.Schema
	// unchecked, if not empty, says why there is no Schema.
	unchecked string
	err       error
}

func compile(text []byte) (c compiled) {
	const address = "file:///" + schemaFile
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return compiled{err: err}
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(&c)
	if c.err = compiler.AddResource(address, document); c.err == nil {
		c.Schema, c.err = compiler.Compile(address)
	}
	return c
}

// Load implements jsonschema.URLLoader, and loads nothing. Like Helm, it takes a URN to allow any value.
func (c *compiled) Load(address string) (any, error) {
	if strings.HasPrefix(address, "urn:") {
		return true, nil
	}
	c.unchecked = "it refers to a schema outside itself"
	return nil, errors.New(c.unchecked)
}
