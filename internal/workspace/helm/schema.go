package helm

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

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

// fileError is an error in one of a chart's files, by its name in loaded.files.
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
			switch schema := once(in.loaded, schemaKey(name), func() *compiled { return compile(c.Schema) }); {
			case schema.unchecked != "":
				out.notes = append(out.notes, fmt.Sprintf("the %s of chart %s was not checked, since %s", schemaFile, c.Name(), schema.unchecked))
			case schema.err != nil:
				return &fileError{name, schema.err}
			default:
				err := schema.validate(values)
				if refusal, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
					found.add(path, refusal)
				} else if err != nil {
					return err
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

const schemaAddress = "file:///" + schemaFile

type schemaKey string

type compiled struct {
	schema *jsonschema.Schema
	// unchecked, if not empty, says why there is no schema.
	unchecked string
	err       error

	mutex  sync.Mutex
	visits int
}

func compile(text []byte) *compiled {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return &compiled{err: err}
	}
	c, compiler := new(compiled), jsonschema.NewCompiler()
	compiler.UseLoader(c)
	if c.err = compiler.AddResource(schemaAddress, document); c.err == nil {
		c.schema, c.err = compiler.Compile(schemaAddress)
	}
	c.countVisits(reflect.ValueOf(c.schema), map[*jsonschema.Schema]bool{})
	return c
}

// maxVisits bounds how often a part of a schema is applied to a value. Parts that refer to each other can double that at each level.
const maxVisits = 500_000

var errTooManyVisits = &limitError{message: fmt.Sprintf("the chart's %s takes more than the limit of %d steps", schemaFile, maxVisits)}

// countVisits hooks into each part's format, which the validator checks before it goes deeper.
func (c *compiled) countVisits(v reflect.Value, seen map[*jsonschema.Schema]bool) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if schema, ok := v.Interface().(*jsonschema.Schema); ok && schema != nil && v.Kind() == reflect.Pointer {
			if seen[schema] || !strings.HasPrefix(schema.Location, schemaAddress) {
				return
			}
			format := *cmp.Or(schema.Format, &jsonschema.Format{Validate: func(any) error { return nil }})
			seen[schema], schema.Format = true, &jsonschema.Format{Name: format.Name, Validate: func(value any) error {
				if c.visits++; c.visits > maxVisits {
					return errTooManyVisits // the validator then skips what is beneath
				}
				return format.Validate(value)
			}}
		}
		c.countVisits(v.Elem(), seen)
	case reflect.Struct:
		for _, field := range v.Fields() {
			if field.CanInterface() {
				c.countVisits(field, seen)
			}
		}
	case reflect.Map, reflect.Slice:
		for _, item := range v.Seq2() {
			c.countVisits(item, seen)
		}
	default:
	}
}

func (c *compiled) validate(values map[string]any) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.visits = 0
	if err := c.schema.Validate(values); c.visits <= maxVisits {
		return err
	}
	return errTooManyVisits
}

// Load implements jsonschema.URLLoader, and loads nothing. Like Helm, it takes a URN to allow any value.
func (c *compiled) Load(address string) (any, error) {
	if strings.HasPrefix(address, "urn:") {
		return true, nil
	}
	c.unchecked = "it refers to a schema outside itself"
	return nil, errors.New(c.unchecked)
}
