package helm

import (
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

type (
	describingKey  struct{}
	secretReadsKey struct{}
)

// describe says which values the chart and its subcharts take.
func (l *loaded) describe(release Release) app.Chart {
	describing := once(l, describingKey{}, func() map[string][]byte {
		found := map[string][]byte{}
		for _, file := range l.files {
			switch nameInChart(file.Name) {
			case manifest.ChartFile, valuesFile, schemaFile:
				found[file.Name] = file.Data
			}
		}
		return found
	})
	return app.Chart{Path: release.Chart, Files: describing, ValuesFiles: release.ValuesFiles, MayBeSecret: l.mayBeSecret}
}

func (l *loaded) mayBeSecret(keys []string, text string) bool {
	if slices.ContainsFunc(keys, namesCredential) || userInURL().MatchString(text) {
		return true
	}
	r := once(l, secretReadsKey{}, func() *reads {
		r := newReads()
		for _, file := range l.files {
			if strings.HasPrefix(nameInChart(file.Name), "templates/") && mayMakeSecret(string(file.Data)) {
				r.add(string(file.Data), nil)
			}
		}
		return r
	})
	// Any of the leading keys may be a subchart's name.
	for i := range keys {
		if named, printed := r.reach(keys[i:], nil); named || printed {
			return true
		}
	}
	return false
}
