package process

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/system/child/mountns"
	. "github.com/crdkit/crdkit/internal/testkit"
)

func TestNamesMatchImages(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("ab", 32)
	commands := map[string]string{}
	for _, name := range []string{"controller", "team/controller", "controller:v2", "pinned" + digest, "web:latest", "docker.io/nginx", "localhost:5000/app"} {
		commands[name] = self(t)
	}
	images := Must(parseImages(commands))(t)
	for image, want := range map[string]string{
		"controller":                      "controller",
		"controller:latest":               "controller",
		"controller" + digest:             "controller",
		"example.com/other/controller:v1": "controller",
		"example.com/team/controller:v1":  "team/controller",
		"example.com/team/controller:v2":  "controller:v2",
		"example.com/myteam/controller":   "controller",
		"my-controller":                   "",
		"controller/sidecar":              "",
		"pinned:v1" + digest:              "pinned" + digest,
		"pinned:v1":                       "",
		"web":                             "web:latest",
		"web:v1":                          "",
		"nginx:1":                         "docker.io/nginx",
		"example.com/nginx":               "",
		"localhost:5000/app:v1":           "localhost:5000/app",
		"Not An Image":                    "",
	} {
		var got string
		if found := findImage(images, image); found != nil {
			got = found.name
		}
		if got != want {
			t.Errorf("%s matched %q, want %q", image, got, want)
		}
	}
}

func TestBadImagesAreRefused(t *testing.T) {
	for _, c := range []struct{ name, command, want string }{
		{"", self(t), "not the name of an image"},
		{"Big Name", self(t), "not the name of an image"},
		{"app", " ", "its command is empty"},
		{"app", "'open", "unfinished quote"},
		{"app", "./bin/absent --flag", `cannot run "./bin/absent"`},
		{"app", "crdkit-absent-program", `cannot run "crdkit-absent-program"`},
		{"app", os.TempDir(), "cannot run"},
	} {
		if _, err := parseImages(map[string]string{c.name: c.command}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s=%s gave %v, want %q", c.name, c.command, err, c.want)
		}
	}
}

func TestArguments(t *testing.T) {
	type words = []string
	for _, c := range []struct{ own, command, args, want words }{
		{words{"/bin/manager"}, nil, words{"-v"}, words{"-v"}},
		{words{"/bin/manager"}, words{"/app", "serve"}, words{"-v"}, words{"serve", "-v"}},
		{words{"/bin/manager"}, words{"/app", "manager", "--config=/etc/manager"}, nil, words{"manager", "--config=/etc/manager"}},
		{words{"/bin/manager"}, words{"manager", "/etc/manager"}, nil, words{"/etc/manager"}},
		{words{"/bin/manager"}, words{"tini", "--", "/manager", "-v"}, nil, words{"-v"}},
		{words{"/bin/python3"}, words{"python", "app.py"}, nil, words{"app.py"}},
		{words{"/bin/python3", "src/app.py"}, words{"python", "/app/app.py", "-v"}, nil, words{"-v"}},
		{words{"/bin/manager"}, words{"/bin/sh", "-c", "exec /app --name 'a b' \\\n -v\n"}, nil, words{"--name", "a b", "-v"}},
		{words{"/bin/manager"}, words{"bash", "-ec"}, words{"/app -v"}, words{"-v"}},
		{words{"/bin/sh"}, words{"sh", "-c", "a && b"}, nil, words{"-c", "a && b"}},
	} {
		if got := Must((&image{command: c.own}).arguments(c.command, c.args))(t); !slices.Equal(got, c.want) {
			t.Errorf("%q for %q %q gave %q, want %q", c.own, c.command, c.args, got, c.want)
		}
	}
	for _, script := range []string{"setup && /app", "/app $FLAGS", "A=b /app", "a\nb", "", "'open"} {
		if got, err := (&image{command: words{"/bin/manager"}}).arguments(words{"sh", "-c", script}, nil); err == nil {
			t.Errorf("the script %q gave %q", script, got)
		}
	}
}

func TestRewriteFindsOnlyMountedPaths(t *testing.T) {
	links := linkedMounts{root: "R", mounts: []mountns.Mount{{Target: "/certs"}, {Target: "/etc/app/config.yaml"}}}
	for text, want := range map[string]string{
		"/certs":                     "R/certs",
		"--cert=/certs/tls.crt":      "--cert=R/certs/tls.crt",
		"/certs/a,/other,/certs/b":   "R/certs/a,/other,R/certs/b",
		"--dir=/etc/app":             "--dir=R/etc/app",
		"/certs2 / /etc /x/certs":    "/certs2 / /etc /x/certs",
		"https://certs/certs":        "https://certs/certs",
		"https://example.test/certs": "https://example.test/certs",
	} {
		if got := strings.ReplaceAll(links.rewrite(text), `\`, "/"); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}
