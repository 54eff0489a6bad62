package reference_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/verdict/reference"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

type tree map[string]string

func open(t *testing.T, contents tree, names *reference.Names) *workspace.Workspace {
	t.Helper()
	fsys := fstest.MapFS{}
	for name, text := range contents {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return Must(workspace.Open(t.Context(), []string{"."}, workspace.Options{Files: files.FromFS(fsys), Gather: names.Gather}))(t)
}

// object writes a manifest. id is a name, or namespace/name. The default namespace is shop, and "/name" has none.
func object(apiVersion, kind, id, body string) string {
	namespace, name, found := strings.Cut(id, "/")
	if !found {
		namespace, name = "shop", id
	}
	if namespace != "" {
		name += "\n  namespace: " + namespace
	}
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n%s\n", apiVersion, kind, name, body)
}

func configMap(id string) string { return object("v1", "ConfigMap", id, "data: {tone: warm}") }
func secret(id string) string    { return object("v1", "Secret", id, "stringData: {token: hunter2}") }
func service(id, spec string) string {
	return object("v1", "Service", id, "spec: {"+spec+"}")
}

func web(container, pod string) string {
	return object("apps/v1", "Deployment", "web", `spec:
  template:
    metadata:
      labels:
        app: web
        tier: front
    spec: {containers: [{name: web, image: web, ports: [{name: http, containerPort: 80}], `+container+`}], `+pod+`}`)
}

func uses(name string) string { return web("envFrom: [{configMapRef: {name: '"+name+"'}}]", "") }
func usesKey(name, key string) string {
	return web("env: [{name: A, valueFrom: {secretKeyRef: {name: "+name+", key: "+key+"}}}]", "")
}

func ingress(spec string) string {
	return object("networking.k8s.io/v1", "Ingress", "web", "spec: {"+spec+"}")
}

func route(spec string) string {
	return object("gateway.networking.k8s.io/v1", "HTTPRoute", "web", "spec: {"+spec+"}")
}

func binding(body string) string {
	return object("rbac.authorization.k8s.io/v1", "RoleBinding", "b", body)
}

func fluxApp(name, spec string) string {
	return object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system/"+name,
		"spec: {path: ./"+name+", sourceRef: {kind: GitRepository, name: flux-system}, "+spec+"}")
}

func release(name, spec string) string {
	return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "spec: {chartRef: {kind: OCIRepository, name: charts}, "+spec+"}")
}

func inNamespaces(count int) (text string) {
	for i := range count {
		text += secret(fmt.Sprintf("n%d/login", i))
	}
	return text
}

func one(objects ...string) tree { return tree{"a.yaml": strings.Join(objects, "")} }

var (
	webService = service("web", "ports: [{name: http, port: 80}]")
	charts     = object("source.toolkit.fluxcd.io/v1", "OCIRepository", "charts", "spec: {url: 'oci://example.invalid/c'}")
	reader     = object("rbac.authorization.k8s.io/v1", "Role", "reader", "")
	twoApps    = fluxApp("east", "") + fluxApp("west", "")
)

func TestCheck(t *testing.T) {
	for _, tt := range []struct {
		name        string
		now, before tree
		missing     bool
		// want has a part of each finding, which is written "RULE FIELD: MESSAGE; HINT @RELATED".
		want []string
	}{
		{name: "absent", now: one(uses("elsewhere"), configMap("settings"))},
		{name: "near", now: tree{"a.yaml": uses("setings"), "b.yaml": configMap("settings")},
			want: []string{`broken-reference spec.template.spec.containers[0].envFrom[0].configMapRef.name: ConfigMap shop/setings is not in the input; did you mean "settings"? @b.yaml:2`}},
		{name: "near in another namespace", now: one(uses("setings"), configMap("yard/settings"))},
		{name: "optional", now: one(web("envFrom: [{configMapRef: {name: setings, optional: true}}]", ""), configMap("settings"))},
		{name: "variable in the reference", now: one(uses("setting${S}"), configMap("settings")), missing: true},
		{name: "variable in the target", now: one(uses("setings"), configMap("settings"), configMap("set${REST}"))},
		{name: "key", now: one(usesKey("login", "tokn"), secret("login")), want: []string{`secretKeyRef.key: Secret shop/login has no key "tokn"; did you mean "token"?`}},
		{name: "key in a list", now: one(usesKey("login", "a"), "---\napiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: Pod}, {apiVersion: v1, kind: Secret, metadata: {name: login}, data: {b: ''}}]"),
			want: []string{`has no key "a"; it has b`}},
		{name: "stub", now: one(usesKey("login", "a"), object("v1", "Secret", "login", ""))},
		{name: "filled", now: one(usesKey("login", "a"), object("v1", "Secret", "login", "  annotations: {kubernetes.io/service-account.name: a}\ndata: {b: ''}"))},
		{name: "made", now: one(usesKey("login", "a"), secret("logins"), object("external-secrets.io/v1", "ExternalSecret", "x", "spec: {target: {name: login}}")), missing: true},
		{name: "near what is made", now: one(ingress("tls: [{secretName: shop-tsl}]"), object("cert-manager.io/v1", "Certificate", "x", "spec: {secretName: shop-tls}")), want: []string{`"shop-tls"?`}},
		{name: "made for the Ingress", now: one(object("networking.k8s.io/v1", "Ingress", "web", "  annotations: {cert-manager.io/issuer: a}\nspec: {tls: [{secretName: logins}]}"), secret("login"))},
		{name: "volumes", now: one(configMap("settings"), secret("login"), object("v1", "PersistentVolumeClaim", "uploads", ""), object("v1", "ServiceAccount", "runner", ""), web("",
			"serviceAccountName: runer, imagePullSecrets: [{name: logn}], volumes: [{persistentVolumeClaim: {claimName: upload}}, {projected: {sources: [{configMap: {name: settings, items: [{key: hue}]}}]}}]")),
			want: []string{`"runner"?`, `"login"?`, "volumes[1].projected.sources[0].configMap.items[0].key", `"uploads"?`}},
		{name: "claim of a StatefulSet", now: one(object("apps/v1", "StatefulSet", "db", ""), web("", "volumes: [{persistentVolumeClaim: {claimName: my-data-db-0}}]")), missing: true},
		{name: "probe", now: one(web("livenessProbe: {httpGet: {port: htp}}, readinessProbe: {tcpSocket: {port: http}}", "")), want: []string{`livenessProbe.httpGet.port: container "web" has no port "htp"`}},
		{name: "target port", now: one(web("", ""), service("s", "selector: {app: web}, ports: [{targetPort: http}, {targetPort: metrics}, {targetPort: 9}]")), want: []string{`spec.ports[1].targetPort: Deployment shop/web has no port "metrics"`}},
		{name: "near selector", now: one(web("", ""), service("s", "selector: {app: web, tier: frnot}")), want: []string{`spec.selector.tier: no Pod in the input has the labels app=web,tier=frnot; did you mean "tier=front"?`}},
		{name: "selector of its namesake", now: one(web("", ""), service("web", "selector: {app: shop}")), want: []string{"Deployment shop/web have app=web"}},
		{name: "labels set later", now: one(web("", ""), service("web", "selector: {app: web, role: leader}"))},
		{name: "controller's labels", now: one(web("", ""), service("web", "selector: {app: web, pod-template-hash: a}")), missing: true},
		{name: "Ingress ports", now: one(webService, ingress("defaultBackend: {service: {name: web, port: {number: 81}}}, rules: [{http: {paths: [{backend: {service: {name: web, port: {name: http}}}}]}}]")),
			want: []string{"port.number: Service shop/web has no port 81; it has 80"}},
		{name: "route", now: one(webService, object("gateway.networking.k8s.io/v1", "Gateway", "edge/outer", "spec: {listeners: [{name: tls}]}"),
			route("parentRefs: [{name: outer, namespace: edge, sectionName: plain}], rules: [{backendRefs: [{name: wbe}, {name: wbe, kind: Service, group: example.com}]}]")),
			want: []string{`no listener "plain"`, "backendRefs[0].name"}},
		{name: "role", now: one(reader, binding("roleRef: {kind: Role, name: raeder}\nsubjects: [{kind: User, name: a}, {kind: ServiceAccount, name: defualt}]")), want: []string{`"reader"?`, `"default"?`}},
		{name: "kind of role", now: one(reader, binding("roleRef: {kind: ClusterRole, name: reader}")), want: []string{"did you mean Role shop/reader?"}},
		{name: "built-in role", now: one(binding("roleRef: {kind: ClusterRole, name: 'system:node'}")), missing: true},
		{name: "subject's namespace", now: one(object("v1", "ServiceAccount", "a", ""), binding("subjects: [{kind: ServiceAccount, name: a, namespace: yard}]")), want: []string{"did you mean ServiceAccount shop/a?"}},
		{name: "namespace left open", now: one(object("v1", "ServiceAccount", "/a", ""), binding("subjects: [{kind: ServiceAccount, name: a, namespace: yard}]")), missing: true},
		{name: "scale target", now: one(web("", ""), object("autoscaling/v2", "HorizontalPodAutoscaler", "h", "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: web}}")), want: []string{"Deployment shop/web?"}},
		{name: "webhook", now: one(webService, object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "/w", "webhooks: [{clientConfig: {service: {name: web, namespace: shop}}}]")), want: []string{"no port 443"}},
		{name: "node port", now: one(service("a", "ports: [{nodePort: 30080}]"), service("yard/b", "ports: [{nodePort: 30080}]")), want: []string{"Service shop/a has node port 30080 too"}},
		{name: "node ports of examples", now: tree{"a.yaml": service("/a", "ports: [{nodePort: 30080}]"), "b.yaml": service("/b", "ports: [{nodePort: 30080}]")}},

		{name: "examples in folders", now: tree{"a/a.yaml": strings.Replace(uses("setings"), "shop", "default", 1), "b/b.yaml": configMap("default/settings")}},
		{name: "one namespace in folders", now: tree{"a/a.yaml": uses("setings"), "b/b.yaml": configMap("settings")}, want: []string{`"settings"?`}},
		{name: "alternatives in a folder", now: tree{"a.yaml": usesKey("login", "a"), "b.yaml": secret("login") + webService, "c.yaml": secret("login") + webService}},
		{name: "one name in many namespaces", now: one(inNamespaces(40), secret("login"), inNamespaces(2), usesKey("login", "a")), want: []string{"shop/login has no key"}},
		{name: "part of a longer name", now: tree{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": uses("setting") + configMap("db-settings-old")}},
		{name: "sibling overlays", now: tree{"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": configMap("settings"), "east/kustomization.yaml": "resources: [../base]", "west/kustomization.yaml": "resources: [../base]"}},
		{name: "generated with a prefix", now: tree{"kustomization.yaml": "resources: [a.yaml]\nnamespace: shop\nnamePrefix: prod-\nconfigMapGenerator: [{name: settings}]", "a.yaml": uses("setings")}, want: []string{`"prod-settings-`}},
		{name: "hash not followed", now: tree{"kustomization.yaml": "resources: [a.yaml]\nconfigMapGenerator: [{name: values, namespace: shop}]", "a.yaml": release("web", "valuesFrom: [{kind: ConfigMap, name: values}]")}, want: []string{"added a hash"}},
		{name: "remote base", now: tree{"kustomization.yaml": "resources: [a.yaml, 'https://example.invalid/base.yaml']", "a.yaml": uses("setings") + configMap("settings")}, missing: true},

		{name: "across apps", now: tree{"c/k.yaml": twoApps, "east/a.yaml": uses("setings"), "west/a.yaml": configMap("settings")}, want: []string{"@west/a.yaml:5"}},
		{name: "across clusters", now: tree{"c/k.yaml": fluxApp("east", ""), "d/k.yaml": fluxApp("west", ""), "east/a.yaml": uses("setings") + secret("a"), "west/a.yaml": configMap("settings") + secret("a")}},
		{name: "a chart may make it", now: tree{"c/k.yaml": twoApps, "east/a.yaml": uses("db-setting"), "west/a.yaml": configMap("db-settings") + release("db", "") + charts}, missing: true},
		{name: "two writers", now: tree{"c/k.yaml": twoApps, "east/a.yaml": configMap("a") + object("v1", "Namespace", "/shop", ""), "west/a.yaml": configMap("a") + object("v1", "Namespace", "/shop", "")},
			want: []string{"flux-system/east and flux-system/west both write this object"}},
		{name: "cycle", now: tree{"c/k.yaml": fluxApp("a", "dependsOn: [{name: b}]") + fluxApp("b", "dependsOn: [{name: a}]") + fluxApp("c", "dependsOn: [{name: a}]")}, want: []string{"a -> b -> a", "b -> a -> b"}},
		{name: "Flux's names", now: one(strings.Replace(charts, "charts", "chart", 1), release("redis", ""), release("web", "dependsOn: [{name: reddis}]")), want: []string{`"chart"?`, `"chart"?`, `"redis"?`}},

		{name: "gone", now: one(uses("settings")), before: one(uses("settings"), configMap("settings")), want: []string{"was in the previous version"}},
		{name: "Pods gone", now: one(service("s", "selector: {app: web}")), before: one(web("", "")), want: []string{"previous version had such Pods"}},
		{name: "gone from another cluster", now: tree{"a/kustomization.yaml": "resources: [a.yaml]", "a/a.yaml": uses("settings")},
			before: tree{"a/kustomization.yaml": "resources: [a.yaml]", "a/a.yaml": uses("settings"), "b/kustomization.yaml": "resources: [a.yaml]", "b/a.yaml": configMap("settings")}},
		{name: "moved to a chart", now: one(uses("settings"), release("db", ""), charts), before: one(uses("settings"), configMap("settings"))},
		{name: "gone beside a chart", now: one(uses("settings"), release("db", ""), charts), before: one(configMap("settings"), release("db", ""), charts), want: []string{"is gone"}},
		{name: "every absence", now: one(uses("elsewhere"), service("s", "selector: {a: b}")), missing: true, want: []string{"missing-reference spec.template", "missing-reference spec.selector"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			names := new(reference.Names)
			w := open(t, tt.now, names)
			index := Must(reference.New(t.Context(), w, reference.Options{Namespace: "default", Missing: tt.missing, Names: names}))(t)
			if tt.before != nil {
				Check(t, index.SetPrevious(t.Context(), open(t, tt.before, names)))
			}
			var got []string
			Check(t, w.Scan(t.Context(), func(object *manifest.Object) error {
				Check(t, object.Err())
				for _, f := range index.Check(object) {
					text := fmt.Sprintf("%s %s: %s; %s", f.Rule, f.Field, f.Message, f.Hint)
					for _, related := range f.Related.All() {
						text += fmt.Sprintf(" @%s:%d", related.File, related.Line)
					}
					got = append(got, text)
				}
				return nil
			}))
			matches := len(got) == len(tt.want)
			for i := 0; matches && i < len(got); i++ {
				matches = strings.Contains(got[i], tt.want[i])
			}
			if !matches {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(tt.want, "\n"))
			}
		})
	}
}
