package cli_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/cli"
	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/crd/diff"
	"github.com/crdkit/crdkit/internal/crd/lint"
	"github.com/crdkit/crdkit/internal/report"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/verdict/rules"
)

// The page is also the record of the commands and flags that are promised.
func TestCommandReference(t *testing.T) {
	page := "# Command reference\n\nThis is what `--help` prints. The page is generated: `go test ./internal/cli -update` writes it.\n"
	var add func(*cobra.Command)
	add = func(command *cobra.Command) {
		help := Must(exec.Command("crdkit", append(strings.Fields(command.CommandPath())[1:], "--help")...).Output())(t)
		page += fmt.Sprintf("\n## %s\n\n```text\n%s\n```\n", command.CommandPath(), strings.TrimSpace(string(help)))
		for _, child := range command.Commands() {
			add(child)
		}
	}
	add(cli.NewRoot())
	sameAsFile(t, root+"/docs/commands.md", page)
}

type jsonSchema struct {
	Dialect     string                 `json:"$schema,omitempty"`
	Title       string                 `json:"title,omitempty"`
	Description string                 `json:"description,omitempty"`
	Type        []string               `json:"type,omitempty"`
	Enum        []string               `json:"enum,omitempty"`
	Maximum     int                    `json:"maximum,omitempty"`
	Items       *jsonSchema            `json:"items,omitempty"`
	Properties  map[string]*jsonSchema `json:"properties,omitempty"`
	// Others is false or a *jsonSchema.
	Others any `json:"additionalProperties,omitempty"`
}

// schemaOf describes each key by the flag that it sets.
func schemaOf(t reflect.Type, command *cobra.Command) *jsonSchema {
	switch t.Kind() {
	case reflect.Bool:
		return &jsonSchema{Type: []string{"boolean"}}
	case reflect.Int:
		return &jsonSchema{Type: []string{"integer"}}
	case reflect.String:
		return &jsonSchema{Type: []string{"string"}}
	case reflect.Slice:
		return &jsonSchema{Type: []string{"array", "string"}, Items: schemaOf(t.Elem(), command)}
	case reflect.Map:
		return &jsonSchema{Type: []string{"object", "null"}, Others: schemaOf(t.Elem(), command)}
	}
	s := &jsonSchema{Type: []string{"object", "null"}, Properties: map[string]*jsonSchema{}, Others: false}
	for field := range t.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if key == "" || key == "-" {
			continue
		}
		owner := command
		if key == "vendor" {
			owner, _, _ = command.Root().Find([]string{"vendor", "add"})
		}
		s.Properties[key] = schemaOf(field.Type, owner)
		for _, name := range []string{key, "from-" + key, strings.TrimSuffix(key, "s")} {
			if flag := command.Flags().Lookup(name); flag != nil && s.Properties[key].Description == "" {
				s.Properties[key].Description = strings.ReplaceAll(flag.Usage, "`", "")
			}
		}
	}
	return s
}

func TestSchemaOfConfig(t *testing.T) {
	check, _, _ := cli.NewRoot().Find([]string{"check"})
	s := schemaOf(reflect.TypeFor[config.Config](), check)
	s.Dialect, s.Title = "http://json-schema.org/draft-07/schema#", config.FileName
	s.Properties["version"].Description, s.Properties["version"].Maximum = "the format of this file", config.Format
	s.Properties["check"].Properties["output"].Enum = report.Formats()
	// Unquoted, 1.36 is a number to an editor, and crdkit reads it as it is written.
	for _, version := range []*jsonSchema{s.Properties["kubernetes-version"], s.Properties["vendor"].Others.(*jsonSchema).Properties["version"]} {
		version.Type = append(version.Type, "number")
	}
	waivers := s.Properties["waivers"]
	waivers.Description, waivers.Type = "findings to leave out; each needs a reason and one other key", []string{"array", "null"}
	for _, key := range waivers.Items.Properties {
		key.Description = "" // they are not check's flags
	}
	levels := s.Properties["rules"]
	levels.Description, levels.Properties, levels.Others = "the levels of lint's and diff's rules, and of check's warnings", map[string]*jsonSchema{}, false
	for _, rule := range slices.Concat(rules.All(), lint.Rules(), diff.Rules()) {
		levels.Properties[rule.Name] = &jsonSchema{Description: "by default: " + string(rule.Level), Enum: []string{"error", "warning", "info", "off"}}
	}
	path := root + "/docs/crdkit.schema.json"
	sameAsFile(t, path, string(Must(json.MarshalIndent(s, "", "  "))(t))+"\n")

	compiled := Must(jsonschema.NewCompiler().Compile(path))(t)
	for text, want := range map[string]bool{
		`{version: 1, kubernetes-version: 1.36, check: {crds: crds, skip: [Secret], policies: true}, rules: {cel-cost: error}}`: true,
		`{vendor: {widgets: {from: ../widgets, path: [a, b], groups: example.com}}}`:                                            true,
		`{check: {crd: crds}}`: false, `{rules: {cel-cost: loud}}`: false, `{version: 2}`: false,
	} {
		var content any
		Check(t, yaml.Unmarshal([]byte(text), &content))
		if err := compiled.Validate(content); (err == nil) != want {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
