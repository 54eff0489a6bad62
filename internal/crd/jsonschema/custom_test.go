package jsonschema

import (
	"maps"
	"testing"
)

func TestCustomSchemaAgreesWithServer(t *testing.T) {
	j := newJudges(t, Options{CRDs: widgets(t)})
	for fields, valid := range map[string]bool{
		`spec: {}`:                             true,
		`spec: null`:                           true,
		`spek: {}`:                             false,
		`spec: {sise: small}`:                  false,
		`spec: {size: null}`:                   true,
		`spec: {size: huge}`:                   false,
		`spec: {owner: {}}`:                    false,
		`spec: {owner: {name: null}}`:          false,
		`spec: {step: 0.3}`:                    true,
		`spec: {ratio: 1}`:                     true,
		`spec: {ratio: 0}`:                     false,
		`spec: {port: 80}`:                     true,
		`spec: {port: http}`:                   true,
		`spec: {port: null}`:                   true,
		`spec: {port: true}`:                   false,
		`spec: {timeout: 5m}`:                  true,
		`spec: {code: A}`:                      false,
		`spec: {word: A}`:                      true,
		`spec: {tags: [a, a]}`:                 false,
		`spec: {tags: [null]}`:                 false,
		`spec: {holes: [null]}`:                true,
		`spec: {limits: {a: 1, b: null}}`:      true,
		`spec: {limits: {a: x}}`:               false,
		`spec: {anything: {a: 1}}`:             true,
		`spec: {anything: {a: {b: 1}}}`:        false,
		`spec: {values: {a: {b: 1}}}`:          true,
		`spec: {values: {image: {tga: a}}}`:    false,
		`spec: {rows: [{a: 1}]}`:               true,
		`spec: {source: null}`:                 true,
		`spec: {source: {git: a, url: null}}`:  true,
		`spec: {source: {git: a, url: b}}`:     false,
		`spec: {source: {git: null}}`:          false,
		`spec: {provider: {a: x, b: null}}`:    true,
		`spec: {provider: {a: x, b: x}}`:       false,
		`spec: {probe: {path: /}}`:             true,
		`spec: {probe: {mode: null, path: /}}`: true,
		`spec: {probe: {mode: http}}`:          false,
		`spec: {address: 192.0.2.1}`:           true,

		`spec: {template: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {}}}`: true,
		`spec: {template: {apiVersion: v1, kind: Pod, metadata: {nmae: a}}}`:           false,
		`spec: {template: {apiVersion: v1}}`:                                           false,

		`metadata: {generateName: a, creationTimestamp: null, labels: {a: b}}`: true,
		`metadata: {name: a, lables: {}}`:                                      false,
		`metadata: {}`:                                                         false,
		`metadata: {name: much-too-long}`:                                      false,
		`status: {}`:                                                           true,
		`status: {phase: 1}`:                                                   true,
		`status: {fase: Ready}`:                                                false,
	} {
		t.Run(fields, func(t *testing.T) {
			object := parse(t, "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}")
			maps.Copy(object, parse(t, fields))
			j.expect(t, object, valid)
		})
	}
}

func TestKindAndVersionArePinned(t *testing.T) {
	compiled := newJudges(t, Options{CRDs: widgets(t)}).compile(t, "example.com/widget_v1.json")
	for _, text := range []string{"apiVersion: example.com/v2\nkind: Widget", "apiVersion: example.com/v1\nkind: Gadget", "kind: Widget"} {
		if compiled.Validate(parse(t, text+"\nmetadata: {name: a}")) == nil {
			t.Errorf("accepted %q", text)
		}
	}
}

func TestPortablePatterns(t *testing.T) {
	for pattern, want := range map[string]bool{
		`^(?:a|b)\d+$`: true, `\(?a\)?`: true, `a\\z`: true,
		`(?i)a`: false, `[[:alpha:]]`: false, `a\z`: false, `\pL`: false, `(`: false,
	} {
		if portable(pattern) != want {
			t.Errorf("portable(%q) is not %t", pattern, want)
		}
	}
}
