package helm

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/chart/common"
	valuesutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/testkit"
	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
)

// executeWith runs templates, which are named a.yaml, b.yaml and so on, in the sandbox or in Helm's plain engine.
func executeWith(ctx context.Context, sandboxed bool, templates ...string) (map[string]string, error) {
	c := &chart.Chart{Metadata: &chart.Metadata{Name: "shop", Version: "1.0.0", APIVersion: "v2"}}
	for i, text := range templates {
		c.Templates = append(c.Templates, &common.File{Name: fmt.Sprintf("templates/%c.yaml", 'a'+i), Data: []byte(text)})
	}
	values := map[string]any{"word": "mug", "count": 3.0, "list": []any{"x", 2.0}, "dict": map[string]any{"a": map[string]any{"b": true}}, "text": "{{ .Values.word | upper }}"}
	top, err := valuesutil.ToRenderValues(c, values, common.ReleaseOptions{Name: "web"}, nil)
	if err != nil {
		return nil, err
	}
	if !sandboxed {
		return engine.Render(c, top)
	}
	in := &install{loaded: &loaded{}}
	in.loaded.memo.Store(mentionKey(".YAML"), func() any { return strings.Contains(templates[0], ".YAML") })
	return in.execute(ctx, new(output), c, top)
}

func TestTheSandboxChangesNoOutputAndNoError(t *testing.T) {
	operand := rapid.SampledFrom([]string{
		".Values.word", ".Values.count", ".Values.list", ".Values.dict", ".Values.none", ".Values.none.deeper", "$.Values.text", "$.Release.Name", "$.Capabilities.KubeVersion",
		`"a }} \" | ) b"`, "`{{ 1 }}\n`", `'}'`, "-3", "nil", "true", `(dict "k" $.Values.dict).k`, `(list 1 (print "(" ) )`, `"k: [1]"`, `"{{ fail \"no\" }}"`,
	})
	function := rapid.SampledFrom([]string{
		"toYaml", "toJson", "fromYaml", "eq", "ne", "tpl", "quote", "default", "printf", "print", "required", "merge", "mustMergeOverwrite", "upper", "list", "join", "indent",
		"deepCopy", "len", "html", "has", `include "part"`, "env", "getHostByName", "mustFromJson", "dict", "append", "replace", "seq", "regexReplaceAll",
	})
	space := rapid.SampledFrom([]string{"", " ", "\n", " \r\n  ", "word", " - ", "{ ", strings.Repeat("long ", longText/4)})
	rapid.Check(t, func(t *rapid.T) {
		action := func(words string) string {
			return space.Draw(t, "") + rapid.SampledFrom([]string{"{{", "{{ ", "{{- ", "{{-\n"}).Draw(t, "") + words + rapid.SampledFrom([]string{"}}", " }}", " -}}", "\n\t-}}"}).Draw(t, "") + space.Draw(t, "")
		}
		pipeline := func() string {
			text := rapid.SampledFrom([]string{"", "%s|", "%s | "}).Draw(t, "")
			if text != "" {
				text = fmt.Sprintf(text, operand.Draw(t, ""))
			}
			if rapid.IntRange(0, 3).Draw(t, "") == 0 {
				return operand.Draw(t, "")
			}
			return text + strings.Join(append([]string{function.Draw(t, "")}, rapid.SliceOfN(operand, 0, 2).Draw(t, "")...), " ")
		}
		var list func(depth int) string
		list = func(depth int) (text string) {
			for range rapid.IntRange(0, 2).Draw(t, "") {
				switch kind := rapid.IntRange(0, 6).Draw(t, ""); {
				case kind == 0 && depth < 3:
					text += action("range $i := 2") + list(depth+1) + action("end")
				case kind == 1 && depth < 3:
					text += action("if "+pipeline()) + list(depth+1) + action("else if 1") + list(depth+1) + action("end")
				case kind == 2:
					text += space.Draw(t, "") + "{{- /* }} */ -}}" + space.Draw(t, "")
				case kind == 3:
					text += action("$v := " + operand.Draw(t, ""))
				default:
					text += action(pipeline())
				}
			}
			return text
		}
		templates := []string{action(`define "part"`) + action("$.Chart") + action("end") + list(0), action(`define "part"`) + action("end") + list(0)}
		want, wantErr := executeWith(t.Context(), false, templates...)
		got, err := executeWith(t.Context(), true, templates...)
		if fmt.Sprint(got, err) != fmt.Sprint(want, wantErr) {
			t.Fatalf("%q\ngot  %q, %v\nwant %q, %v", templates, got, err, want, wantErr)
		}
	})
}

func TestEndlessTemplatesStop(t *testing.T) {
	const (
		cyclic  = `{{ $d := dict }}{{ $_ := set $d "self" $d }}`
		doubled = `{{ $d := dict }}{{ range 60 }}{{ $d = dict "a" $d "b" $d }}{{ end }}`
	)
	for _, text := range []string{
		`{{ until 2000000000 }}`, `{{ untilStep 0 9223372036854775807 9223372036854775806 }}`, `{{ seq -2000000000 }}`, `{{ repeat 2000000000 "x" }}`,
		`{{ nindent 2000000000 "x" }}`, `{{ randAlphaNum 2000000000 }}`, `{{ printf (repeat 5000 "%1000000d") 1 }}`, `{{ printf "%999999v" (until 5000) }}`,
		`{{ printf (repeat 5000 "%[1]s") (repeat 1000000 "x") }}`, `{{ $s := repeat 100000 "x" }}{{ replace "x" $s $s }}`, `{{ join (repeat 100000 "x") (until 100000) }}`,
		`{{ $s := repeat 100000 "x" }}{{ regexReplaceAll "x" $s $s }}`, `{{ $s := repeat 100000 "x" }}{{ wrapWith 1 $s $s }}`, `{{ uniq (until 100000) }}`,
		`{{ range 9000000000000 }}{{ end }}`, `{{ range until 9999 }}{{ range until 9999 }}{{ range $.Values.list }}{{ end }}{{ end }}{{ end }}`,
		`{{ range 2000000000 }}` + strings.Repeat("x", 500) + `{{ end }}`, `{{ $s := repeat 1000000 "x" }}{{ range 100000 }}{{ $s }}{{ end }}`,
		`{{ $s := "x" }}{{ range 60 }}{{ $s = print $s $s }}{{ end }}`, `{{ $s := "\"" }}{{ range 60 }}{{ $s = toJson $s }}{{ end }}`,
		`{{ $l := list 1 }}{{ range 60 }}{{ $l = concat $l $l }}{{ end }}`,
		cyclic + `{{ $d }}`, cyclic + `{{ toYaml $d }}`, cyclic + `{{ $d | toToml }}`, cyclic + `{{ deepCopy $d }}`, cyclic + `{{ merge $d $d }}`, cyclic + `{{ eq $d $d }}`,
		cyclic + `{{ int $d }}`, cyclic + `{{ dict $d 1 }}`, doubled + `{{ toJson $d }}`, doubled + `{{ $_ := set .Values "d" $d }}{{ .Values.YAML }}`,
		`{{ fromYaml (print "a: &a " (repeat 1000000 "x") "\nb: [" (repeat 90 "*a,") "]") }}`,
		`{{ define "r" }}{{ include "r" . }}{{ end }}{{ include "r" . }}`, `{{ define "r" }}{{ template "r" . }}{{ end }}{{ template "r" . }}`,
		`{{ define "r" }}{{ if lt . 60 }}{{ template "r" add1 . }}{{ template "r" add1 . }}{{ end }}{{ end }}{{ template "r" 0 }}`,
		`{{ tpl "{{ tpl . . }}" "{{ tpl . . }}" }}`, `{{ tpl "{{ repeat 2000000000 \"x\" }}" . }}`, `{{ tpl (print "{{ range 2000000000 }}" (repeat 500 "x") "{{ end }}") . }}`,
		`{{ tpl (repeat 1000000 "{{if 1}}") . }}`,
	} {
		t.Run(fmt.Sprintf("%.70s", strings.NewReplacer(cyclic, "cyclic", doubled, "doubled").Replace(text)), func(t *testing.T) {
			_, err := executeWith(t.Context(), true, "{{/*\n*/}}"+text)
			if limit, ok := errors.AsType[*limitError](err); !ok || limit.template != "shop/templates/a.yaml" || limit.line != 2 {
				t.Errorf("got %.300s: %.300v", fmt.Sprintf("%#v", limit), err)
			}
		})
	}
}

func TestLargeButFiniteTemplatesRun(t *testing.T) {
	for text, want := range map[string]string{
		`{{ $l := list }}{{ range until 3000 }}{{ $l = append $l . }}{{ end }}{{ len $l }}`:                             "3000",
		`{{ $_ := set $ "root" $ }}{{ $c := merge (dict "x" 1) $ }}{{ $c.root.root.Values.word }}`:                      "mug",
		`{{ define "r" }}{{ if lt . 200 }}{{ include "r" (add1 .) }}{{ else }}end{{ end }}{{ end }}{{ include "r" 0 }}`: "end",
		`{{ repeat 3000000 "x" | b64enc | sha1sum | len }}`:                                                             "40",
	} {
		if got, err := executeWith(t.Context(), true, text); err != nil || got["shop/templates/a.yaml"] != want {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}

func TestACancelledRunStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, err := executeWith(ctx, true, `{{ range 9000000000000 }}{{ end }}`); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestRandomFunctionsRepeat(t *testing.T) {
	const text = `{{ $cert := genSignedCert "web" (list "192.0.2.1") (list "web.example") 9 (genCA "ca" 9) }}
{{- toJson (dict "first" (randAlphaNum 12) "second" (randAlphaNum 12) "id" uuidv4 "day" (now | date "2006-01-02") "login" (htpasswd "u" "p") "cert" $cert.Cert "key" $cert.Key
  "keys" (keys (dict "c" 1 "a" 1 "b" 1) | join "") "plain" (encryptAES "k" "text" | decryptAES "k") "rest" (cat (shuffle "abcdef") (randInt 1 999) (randBytes 9) (encryptAES "k" "x") (ago 0))) }}`
	first := testkit.Must(executeWith(t.Context(), true, text))(t)["shop/templates/a.yaml"]
	if again := testkit.Must(executeWith(t.Context(), true, `{{ $_ := randAlpha 3 }}`+text, text))(t); again["shop/templates/a.yaml"] != first || again["shop/templates/b.yaml"] == first {
		t.Errorf("got %s, and then %q", first, again)
	}
	var got map[string]string
	testkit.Check(t, yaml.Unmarshal([]byte(first), &got))
	for key, pattern := range map[string]string{
		"first": `[a-zA-Z0-9]{12}`, "id": `[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f-]{21}`, "day": "2026-01-01", "login": `u:\$2a\$10\$.{53}`, "keys": "abc", "plain": "text",
	} {
		if !regexp.MustCompile("^" + pattern + "$").MatchString(got[key]) {
			t.Errorf("%s is %q", key, got[key])
		}
	}
	if pair := testkit.Must(tls.X509KeyPair([]byte(got["cert"]), []byte(got["key"])))(t); pair.Leaf.VerifyHostname("web.example") != nil || got["first"] == got["second"] {
		t.Errorf("got %s", first)
	}
}
