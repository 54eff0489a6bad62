package schemastore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

// compile returns the schema at an address, or errAbsent if there is none.
func compile(ctx context.Context, downloader *downloader, at address) (*Schema, error) {
	source := &loader{ctx: ctx, downloader: downloader, root: at.url}
	document, err := source.document(at.url)
	if err != nil {
		return nil, err
	}
	// Without $schema, draft 4 is what CRDs and kubeconform mean. Draft 7 is
	// the fallback for what draft 4 cannot read, such as a numeric exclusiveMinimum.
	schema, err := compileAs(jsonschema.Draft4, document, source)
	if err != nil {
		var draft7Err error
		if schema, draft7Err = compileAs(jsonschema.Draft7, document, source); draft7Err != nil {
			// Not wrapped: a broken $ref must not look like errAbsent.
			return nil, fmt.Errorf("not a usable JSON Schema: %s", strings.Join(strings.Fields(err.Error()), " "))
		}
	}
	for _, fetched := range source.downloads {
		fetched.saveToCache()
	}
	schema.Location = at.redacted
	return schema, nil
}

func compileAs(draft *jsonschema.Draft, document any, source *loader) (*Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(draft)
	compiler.RegisterFormat(&jsonschema.Format{Name: "duration", Validate: validateDuration})
	compiler.UseLoader(source)
	defer compiler.UseLoader(nil)

	// The compiler quotes this name in its errors.
	name := fetch.RedactURL(source.root)
	if err := compiler.AddResource(name, document); err != nil {
		return nil, err
	}
	root, err := compiler.Compile(name)
	if err != nil {
		return nil, err
	}
	return &Schema{root: root, compiler: compiler}, nil
}

// otherDuration matches ISO 8601's "PT1H" and the API server's "3d" or "2 weeks".
var otherDuration = lazyregexp.New(`^(P(\d+[YMWD])+(T(\d+[HMS])+)?|PT(\d+[HMS])+|` +
	`(?i:\d+\s*(ns|us|µs|ms|s|m|h|hr|d|w|wk|(nano|micro|milli|sec|min|hour|day|week)[a-z]*)\s*)+)$`)

// validateDuration replaces JSON Schema's format, which would refuse the "1h30m" that CRDs mean.
func validateDuration(value any) error {
	text, isText := value.(string)
	if _, err := time.ParseDuration(text); !isText || err == nil || otherDuration().MatchString(text) {
		return nil
	}
	return errors.New("want one such as 1h30m")
}
