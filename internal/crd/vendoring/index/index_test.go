package index

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestEachProjectIsCompleteAndOwnsItsKinds(t *testing.T) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	var all map[string]project
	if err := decoder.Decode(&all); err != nil || len(all) < 30 {
		t.Fatalf("read %d projects: %v", len(all), err)
	}
	repository := regexp.MustCompile(`^https://github\.com/[\w.-]+/[\w.-]+$`)
	wholeGroups, owners := map[string]string{}, map[string][]string{}
	for name, p := range all {
		if !repository.MatchString(p.From) || !strings.Contains(p.Tag, "{bare}") || len(p.Path) == 0 || len(p.Groups) == 0 {
			t.Errorf("%s is incomplete: %+v", name, p)
		}
		for _, group := range p.Groups {
			if owners[group] = append(owners[group], name); len(p.Kinds) == 0 {
				wholeGroups[group] = name
			}
			for _, kind := range p.Kinds {
				if got := Defining(group, kind); got != name {
					t.Errorf("%s.%s is defined by %s and %s", kind, group, name, got)
				}
			}
		}
	}
	for group, name := range wholeGroups {
		if len(owners[group]) > 1 {
			t.Errorf("%s needs kinds, since %v share %s", name, owners[group], group)
		}
	}
}
