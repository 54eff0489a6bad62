package crdsource

import (
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/cli/config"
)

func TestValidate(t *testing.T) {
	for _, c := range []struct {
		source config.Source
		want   string
	}{
		{config.Source{From: "https://example.com/{version}.zip?a=b", Path: config.List{"x-{bare}/*.yaml"}}, ""},
		{config.Source{From: "git@example.com:a/b", Tag: "api@{bare}", Path: config.List{"crds"}}, ""},
		{config.Source{Chart: "oci://example.com/a", Set: config.List{"a=-b"}, Version: "1.0.0+b"}, ""},
		{config.Source{Command: "make", Releases: "../upstream", Tag: "v{bare}"}, ""},
		{config.Source{}, "exactly one"},
		{config.Source{From: "a", Command: "b"}, "exactly one"},
		{config.Source{From: "a", Set: config.List{"a=b"}}, "only for a chart"},
		{config.Source{From: "cluster", Path: config.List{"a"}}, "path is only"},
		{config.Source{From: "https://example.com/a.yaml", Path: config.List{"a"}}, "path is only"},
		{config.Source{From: "cluster", Releases: "a"}, "no releases"},
		{config.Source{Chart: "a", Tag: "b"}, "tag is only"},
		{config.Source{From: "a", Path: config.List{"../b"}}, "inside the source"},
		{config.Source{From: "a", Path: config.List{"["}}, "inside the source"},
		{config.Source{From: "--upload-pack=x.git"}, "as an option"},
		{config.Source{From: "ssh://-oOption/a"}, "as an option"},
		{config.Source{From: "git@-oOption:a"}, "as an option"},
		{config.Source{From: "a", Releases: "-a"}, "as an option"},
		{config.Source{Chart: "--post-renderer=a"}, "as an option"},
		{config.Source{Chart: "https://example.com/--help"}, "chart's name"},
		{config.Source{Chart: "https://example.com"}, "chart's name"},
		{config.Source{Chart: "a", Set: config.List{"secret"}}, "NAME=VALUE"},
		{config.Source{From: "a", Tag: "a:b"}, "must start"},
		{config.Source{Command: "a", Version: "1;true"}, "must start"},
		{config.Source{Command: "a", Version: "v-x"}, "must start"},
		{config.Source{From: "a", Version: "1/../2"}, "must start"},
		{config.Source{From: "http://example.com/a.yaml"}, "plain http"},
		{config.Source{From: "git+http://example.com/a"}, "plain http"},
		{config.Source{From: "ftp://example.com/a"}, "not supported"},
		{config.Source{From: "https://me:secret/x@example.com/a"}, "malformed"},
	} {
		err := Validate(c.source)
		if (err == nil) != (c.want == "") || err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%+v: got %v, want %q", c.source, err, c.want)
		}
	}
}

func TestAddressesOfRepositories(t *testing.T) {
	for address, want := range map[string]bool{
		"https://github.com/a/b":                             true,
		"https://gitlab.com/a/b/":                            true,
		"https://example.com/a.git":                          true,
		"git+https://example.com/a":                          true,
		"ssh://example.com/a":                                true,
		"git@example.com:a":                                  true,
		"https://example.com/a/b":                            false,
		"https://github.com/a/b/releases/download/v1/a.yaml": false,
	} {
		if got := looksLikeRepository(address); got != want {
			t.Errorf("%s: got %v", address, got)
		}
	}
}
