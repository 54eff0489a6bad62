package kustomize

import "testing"

func TestParseRepository(t *testing.T) {
	for address, want := range map[string]string{
		"github.com/yard/shop/deploy/base?ref=v1":               "https://github.com/yard/shop v1 deploy/base",
		"git::https://yard.example/a/b/shop//deploy?version=v2": "https://yard.example/a/b/shop v2 deploy",
		"https://yard.example/a/b/shop.git/deploy?timeout=9":    "https://yard.example/a/b/shop.git  deploy",
		"https://yard.example/a/b/_git/shop/deploy/base":        "https://yard.example/a/b/_git/shop  deploy/base",
		"git@yard.example:a/shop/deploy":                        "git@yard.example:a/shop  deploy",
		"git@yard.example/a/shop":                               "git@yard.example:a/shop  ",
		"ssh://git@yard.example:2222/a/shop.git//deploy?ref=a":  "ssh://git@yard.example:2222/a/shop.git a deploy",
		"https://yard.example/crds.yaml":                        "",
		"file:///srv/shop.git//deploy":                          "",
	} {
		got := ""
		if source, folder, ok := parseRepository(address); ok {
			got = source.URL + " " + source.Ref + " " + folder
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}
