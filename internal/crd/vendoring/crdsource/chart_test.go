package crdsource

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/testkit"
)

func chartFiles(version string) []member {
	return []member{
		{name: "app/Chart.yaml", content: "{apiVersion: v2, name: app, version: " + version + "}"},
		{name: "app/crds/a.yaml", content: "kind: Static"},
		{name: "app/templates/b.yaml", content: `kind: {{ .Values.kind }}-{{ .Chart.Version }}-{{ .Release.Namespace }}-{{ .Capabilities.KubeVersion.Minor }}`},
	}
}

// chartServer is both a chart repository and an OCI registry.
func chartServer(t *testing.T) string {
	files := map[string]string{"list": `{"tags": ["1.0.0", "1.1.0", "2.0.0-rc.1"]}`, "index.yaml": "apiVersion: v1\nentries:\n  app:\n"}
	keep := func(content string) string {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content)))
		files[digest] = content
		return fmt.Sprintf(`"digest": %q, "size": %d`, digest, len(content))
	}
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0-rc.1"} {
		files[version+".tgz"] = string(tarOf(t, chartFiles(version)...))
		files["index.yaml"] += fmt.Sprintf("  - {apiVersion: v2, name: app, version: %s, urls: [%[1]s.tgz]}\n", version)
		files[version] = fmt.Sprintf(`{"schemaVersion": 2, "config": {"mediaType": "application/vnd.cncf.helm.config.v1+json", %s},
			"layers": [{"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", %s}]}`,
			keep(`{"name": "app", "version": "`+version+`"}`), keep(files[version+".tgz"]))
		keep(files[version])
	}
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		content := files[path.Base(r.URL.Path)]
		w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		w.Header().Set("Docker-Content-Digest", fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))))
		_, _ = io.WriteString(w, content)
	})
}

func TestCharts(t *testing.T) {
	testkit.NeedProgram(t, "helm")
	here := Options{Folder: t.TempDir(), KubernetesVersion: "1.35"}
	for _, name := range []string{"HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "DOCKER_CONFIG"} {
		t.Setenv(name, t.TempDir())
	}
	write(t, here.Folder, "kubeconfig", "reading this fails")
	t.Setenv("KUBECONFIG", filepath.Join(here.Folder, "kubeconfig"))
	t.Setenv("HELM_NAMESPACE", "mine")
	for _, file := range chartFiles("1.0.0") {
		write(t, here.Folder, file.name, file.content)
	}
	address := chartServer(t)
	for chart, newest := range map[string]string{
		"app":                   "",
		address + "/1.0.0.tgz":  "",
		address + "/charts/app": "1.1.0",
		strings.Replace(address, "http", "oci", 1) + "/charts/app": "1.1.0",
	} {
		source := config.Source{Chart: chart, Version: "1.0.0", Set: config.List{"kind=Templated"}}
		fetched, err := Fetch(t.Context(), source, here)
		if err != nil {
			t.Errorf("%s: %v", chart, err)
			continue
		}
		if got := string(fetched.Files[0].Content); !strings.HasPrefix(got, "---") || !strings.Contains(got, "Static") || !strings.Contains(got, "Templated-1.0.0-default-35") {
			t.Errorf("%s: got\n%s", chart, got)
		}
		if got, err := Latest(t.Context(), source, here); got != newest {
			t.Errorf("%s: the newest is %q, %v; want %q", chart, got, err, newest)
		}
	}
	wantFailure(t, config.Source{Chart: strings.Replace(address, "://", "://me:secret@", 1) + "/app", Version: "9.0.0"}, here, "not found")
}
