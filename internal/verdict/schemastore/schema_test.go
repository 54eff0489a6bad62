package schemastore

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

type fields = map[string]any

func TestValidate(t *testing.T) {
	violation := func(field, message string) Violation {
		return Violation{Rule: "schema", Field: field, Message: message}
	}
	required := func(field string) Violation {
		return Violation{Rule: "required", Field: field, Message: "Required value"}
	}
	unknown := func(field string, known ...string) Violation {
		return Violation{Rule: "unknown-field", Field: field, Message: "unknown field", Known: known}
	}
	const ports = `{"items": {"additionalProperties": false, "required": ["port"], "properties": {"port": {"type": "integer"}, "name": {}}}}`

	for name, test := range map[string]struct {
		schema string
		spec   any
		want   []Violation
	}{
		"numbers": {ports, []any{fields{"port": int64(80)}, fields{"port": 80.0}}, nil},
		"every error": {ports, []any{fields{"prot": int64(1), "nmae": "a"}, fields{"port": 1.5}}, []Violation{
			unknown("spec[0].nmae", "name", "port"), required("spec[0].port"), unknown("spec[0].prot", "name", "port"),
			violation("spec[1].port", "got number, want integer"),
		}},
		"null field is absent": {ports, []any{fields{"port": nil, "name": nil}}, []Violation{required("spec[0].port")}},
		"null item stays":      {`{"items": {"type": "string"}}`, []any{nil}, []Violation{violation("spec[0]", "got null, want string")}},
		"odd keys": {
			`{"properties": {"0": {"properties": {"a/b ~%#": {"additionalProperties": false, "properties": {"x": {}}}}}}}`,
			fields{"0": fields{"a/b ~%#": fields{"y": true}}}, []Violation{unknown("spec.0.a/b ~%#.y", "x")},
		},
		"repeated error":  {`{"allOf": [{"required": ["a"]}, {"required": ["a"]}]}`, fields{}, []Violation{required("spec.a")}},
		"boolean minimum": {`{"minimum": 0, "exclusiveMinimum": true}`, int64(0), []Violation{violation("spec", "exclusiveMinimum: got 0, want 0")}},
		"numeric minimum": {`{"exclusiveMinimum": 0}`, int64(0), []Violation{violation("spec", "exclusiveMinimum: got 0, want 0")}},
		"Go regexp":       {`{"pattern": "^(?i)[[:alpha:]]+\\z"}`, "Abc", nil},
		"CRD extensions":  {`{"format": "int32", "nullable": true, "x-kubernetes-int-or-string": true}`, int64(1), nil},
		"durations": {
			`{"items": {"format": "duration"}}`, []any{"1h30m", "0.5s", "PT1H", "3d", "2 weeks", int64(1), "soon"},
			[]Violation{violation("spec[6]", "'soon' is not valid duration: want one such as 1h30m")},
		},
		"no branch of the type":  {`{"oneOf": [{"type": "string"}, {"type": "integer"}]}`, true, []Violation{violation("spec", "got boolean, want integer or string")}},
		"one branch of the type": {`{"anyOf": [{"type": "string"}, {"required": ["a"]}]}`, fields{}, []Violation{required("spec.a")}},
		"no branch fits": {
			`{"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}`, fields{},
			[]Violation{violation("spec", "fits none of the alternatives: (spec.a: Required value) or (spec.b: Required value)")},
		},
		"two branches fit": {`{"oneOf": [{}, {}]}`, true, []Violation{violation("spec", "'oneOf' failed, subschemas 0, 1 matched")}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := writeFiles(t, map[string]string{"a b.json": `{"properties": {"spec": ` + test.schema + `}}`})
			got := findWidget(t, newStore(t, t.TempDir(), dir+"/a b.json")).Validate(fields{"spec": test.spec})
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestValidateLeavesContentAlone(t *testing.T) {
	dir := writeFiles(t, map[string]string{"a.json": needsSpec})
	content := fields{"spec": []any{fields{"a": nil}}}
	findWidget(t, newStore(t, t.TempDir(), dir+"/a.json")).Validate(content)
	if diff := cmp.Diff(fields{"spec": []any{fields{"a": nil}}}, content); diff != "" {
		t.Error(diff)
	}
}
