package schemawalk

import (
	"fmt"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestWalkingTwoSchemasTogether(t *testing.T) {
	var a, b Schema
	for schema, text := range map[*Schema]string{
		&a: `{properties: {z: {type: string}, "": {type: number}}, items: {type: integer}, additionalProperties: false}`,
		&b: `{properties: {z: {type: boolean}, items: {type: object}}, additionalProperties: true}`,
	} {
		if err := yaml.Unmarshal([]byte(text), schema); err != nil {
			t.Fatal(err)
		}
	}
	show := func(s *Schema) string {
		switch s {
		case nil:
			return "none"
		case AnyValue:
			return "any"
		}
		return s.Type
	}
	var got []string
	for _, step := range Steps(&a, &b) {
		got = append(got, fmt.Sprintf("%s %s %s %s", step.SchemaPath, step.ObjectPath, show(step.In(&a)), show(step.In(&b))))
	}
	want := []string{
		".properties[] . number none",
		".properties[items] .items none object",
		".properties[z] .z string boolean",
		".items [*] integer none",
		".additionalProperties .* none any",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if slices.Contains(Steps(&a), Values) {
		t.Error("additionalProperties: false counts as a child")
	}
}
