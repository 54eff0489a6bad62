package reference

import (
	"strings"
	"testing"
)

func TestIsTypo(t *testing.T) {
	for want, pairs := range map[bool][]string{
		true: {
			"setings settings", "ettings settings", "web-confgi web-config", "wbe web", "webb web", "app-secret app-secrets", "appconfig app-config",
			"app_config app-config", "Settings settings", "web-cinfig web-config", "postgres postgresql", "db-cofnig-1 db-config-1", "we-bapp web-app",
		},
		false: {
			"a a", "db-1 db-2", "db db2", "db-12 db-21", "db-ro db-rw", "db-r db-ro", "db db-r", "zone-a zone-b", "servicea serviceb", "web-v1 web-v2",
			"app-dev app-def", "internal external", "web-http web-https", "radarr lidarr", "east west", " a",
		},
	} {
		for _, pair := range pairs {
			if a, b, _ := strings.Cut(pair, " "); isTypo(a, b) != want || isTypo(b, a) != want {
				t.Errorf("%s: want %t", pair, want)
			}
		}
	}
}
