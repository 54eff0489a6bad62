package manifest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/report"
)

// scalars are spelled in ways that parsers disagree on.
var scalars = rapid.OneOf(
	rapid.SampledFrom([]string{
		"no", "On", "y", "~", "null", "''", "0o17", "017", "0x1F", "0b11", "1_000", "1:30", "1.0", "-0.0", "1e3", ".5", "1e21",
		"9223372036854775807", "9223372036854775808", "9.223372036854775e18", "2030-01-31", "2030-01-31T10:00:00Z", "grün",
		`"\u2028<\x00"`, "!!binary /v8=", "!!str 1", "!!float 1", "!!timestamp 2030-01-31", "*shared", "{<<: *shared, a: 2}",
	}),
	rapid.Map(rapid.Float64(), func(f float64) string { return fmt.Sprint(f) }),
	rapid.Map(rapid.Int64(), func(i int64) string { return fmt.Sprint(i) }),
)

func drawYAML(t *rapid.T, indent string) string {
	shape := rapid.IntRange(0, 3).Draw(t, "shape")
	if shape == 0 || len(indent) > 6 {
		return " " + scalars.Draw(t, "scalar") + "\n"
	}
	if shape == 1 {
		return " " + rapid.SampledFrom([]string{"|", ">", "|+", "|-"}).Draw(t, "style") + "\n" + indent + "---\n" + indent + "# text\n\n"
	}
	keys := rapid.SampledFrom([]string{"a", "b.c", "yes", "off", "80", "0x10", "1.50", ".inf", "'q'", "2030-01-31"})
	text := "\n"
	for _, key := range rapid.SliceOfNDistinct(keys, 1, 3, rapid.ID).Draw(t, "keys") {
		if key += ":"; shape == 2 {
			key = "-"
		}
		text += indent + key + drawYAML(t, indent+"  ")
	}
	return text
}

func drawStream(t *rapid.T) string {
	text := rapid.SampledFrom([]string{"", "---\n", "# title\n", jsonNamespace + "\n---\n"}).Draw(t, "opening")
	for i := range rapid.IntRange(1, 3).Draw(t, "documents") {
		if i > 0 {
			text += rapid.SampledFrom([]string{"---\n", "--- # next\n", "---\n---\n", "...\n---  \n"}).Draw(t, "separator")
		}
		head := rapid.SampledFrom([]string{configMap + "spec:", "apiVersion: v1\nkind: PodList\nitems:\n- spec:"}).Draw(t, "head")
		text += "shared: &shared {a: 1, b: [2]}\n" + head + drawYAML(t, "    ")
	}
	if rapid.Bool().Draw(t, "no last line end") {
		text = strings.TrimRight(text, "\n")
	}
	return text
}

func TestSameAsKubectl(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := drawStream(t)
		want, err := sentByKubectl(text)
		if err != nil {
			t.Fatalf("kubectl refuses:\n%s\n%v", text, err)
		}
		objects := read(t, text)
		if diff := cmp.Diff(want, contents(objects)); diff != "" || hasFindings(objects) {
			t.Fatalf("%s\n%s\n%s", text, summarize(objects), diff)
		}
	})
}

func TestEncodingsAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := drawStream(t)
		saved := strings.ReplaceAll(text, "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line end"))
		saved, err := rapid.SampledFrom([]encoding.Encoding{
			unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		}).Draw(t, "encoding").NewEncoder().String(saved)
		if err != nil {
			t.Fatal(err)
		}
		want, got := read(t, text), read(t, saved)
		if diff := cmp.Diff(contents(want), contents(got)); diff != "" || summarize(want) != summarize(got) {
			t.Fatalf("got %s, want %s\n%s", summarize(got), summarize(want), diff)
		}
		for i := range want {
			if diff := cmp.Diff(want[i].Locate("spec"), got[i].Locate("spec"), cmpopts.EquateComparable(report.Related{})); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

// drawFields builds a value whose keys are all different, and records the key that each path ends in.
func drawFields(t *rapid.T, path string, depth int, keys map[string]string) any {
	shape := rapid.IntRange(0, 2).Draw(t, "shape")
	if shape == 0 || depth == 0 {
		return "x"
	}
	count := rapid.IntRange(1, 3).Draw(t, "count")
	if shape == 1 {
		items := make([]any, count)
		for i := range items {
			items[i] = drawFields(t, path+indexStep(i), depth-1, keys)
		}
		return items
	}
	fields := map[string]any{}
	for range count {
		key := fmt.Sprintf("k%s%d", rapid.StringMatching(`[aé./\[\]=]{0,4}`).Draw(t, "key"), len(keys))
		child := path + fmt.Sprintf(rapid.SampledFrom([]string{".%s", "[%s]"}).Draw(t, "step"), key)
		keys[child] = key
		fields[key] = drawFields(t, child, depth-1, keys)
	}
	return fields
}

func TestLocateFindsEveryField(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys := map[string]string{"spec": "spec"}
		content := map[string]any{"apiVersion": "v1", "kind": "Pod", "spec": drawFields(t, "spec", 4, keys)}
		asYAML, _ := yaml.Marshal(content)
		asJSON, _ := json.MarshalIndent(content, "", "\t")
		for _, text := range []string{"# above\n---\n" + string(asYAML), "\n" + string(asJSON)} {
			o, lines := readOne(t, text), strings.Split(text, "\n")
			for path, key := range keys {
				p := o.Locate(path)
				if p.Excerpt != lines[p.Line-1] || strings.Trim(string([]rune(p.Excerpt)[p.Column-1:][:p.Width]), `"'`) != key {
					t.Fatalf("%s: got %+v in\n%s", path, p, text)
				}
			}
		}
	})
}

func hasFindings(objects []*Object) bool {
	return slices.ContainsFunc(objects, func(o *Object) bool { return len(o.Findings) > 0 })
}

// FuzzRead checks that positions stay inside the text, and that what passes is what kubectl would send.
func FuzzRead(f *testing.F) {
	for _, stream := range streams {
		f.Add(stream.text, "metadata.name")
	}
	f.Fuzz(func(t *testing.T, text, field string) {
		objects := read(t, text)
		decoded := DecodeText([]byte(text))
		last := countLineEnds(decoded) + 1
		for _, o := range objects {
			node, _ := o.Find(field)
			positions := []report.Position{{Line: o.Line, Column: 1}, o.Locate(field)}
			for _, finding := range o.Findings {
				positions = append(positions, report.Position{Line: finding.Line, Column: finding.Column, Excerpt: finding.Excerpt})
			}
			for _, p := range positions {
				if p.Line < 1 || p.Line > last || p.Column < 1 || o.Sensitive() && p.Excerpt+node.Unquoted() != "" {
					t.Fatalf("position %+v in %d lines", p, last)
				}
			}
			if o.Content == nil && o.Skip == "" && len(o.Findings) == 0 {
				t.Fatal("an object has no content and no reason")
			}
		}
		for _, name := range []string{"a.yaml", "a"} {
			objectsOf(t, &File{Path: name, buffered: []byte(text)})
		}
		if hasFindings(objects) || slices.ContainsFunc(objects, func(o *Object) bool { return o.Skip != "" || o.Encrypted != nil }) {
			return
		}
		if want, err := sentByKubectl(string(decoded)); err == nil {
			if diff := cmp.Diff(want, contents(objects)); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

func BenchmarkObjects(b *testing.B) {
	text := strings.Repeat(configMap+"data:\n  leaf: assam\n  minutes: '4'\n---\n", 1000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		read(b, text)
	}
}

func TestAStubLoadsAsItsObject(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, object := range read(t, drawStream(t)) {
			stub := object.Stub()
			if loaded := stub.Load(); stub.Key() != object.Key() || stub.Digest() != object.Digest() || loaded.Line != object.Line || !cmp.Equal(loaded.Content, object.Content) {
				t.Fatalf("got %+v, want %+v", loaded, object)
			}
		}
	})
}
