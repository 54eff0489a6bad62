package schemastore

import (
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// kindName is a kind as a manifest names it.
type kindName struct {
	apiVersion, kind string
}

const labelPattern = `[A-Za-z0-9][A-Za-z0-9-]{0,62}`

var (
	legalKind       = lazyregexp.New(`^` + labelPattern + `$`)
	legalAPIVersion = lazyregexp.New(`^(` + labelPattern + `(\.` + labelPattern + `)*/)?` + labelPattern + `$`)
)

// legal reports whether a server could serve the name. Only such names are put into a
// template, so a manifest cannot change a path or URL with "../" or "?".
func (n kindName) legal() bool {
	return legalKind().MatchString(n.kind) && legalAPIVersion().MatchString(n.apiVersion)
}

// variables are what a template can use. Names and values are kubeconform's.
type variables struct {
	NormalizedKubernetesVersion string
	StrictSuffix                string
	ResourceKind                string
	ResourceAPIVersion          string
	// Group is the version for the core group, which has no name.
	Group      string
	KindSuffix string
}

func newVariables(name kindName, kubernetesVersion, strictSuffix string) variables {
	group, version, grouped := strings.Cut(name.apiVersion, "/")
	suffix, _, _ := strings.Cut(group, ".")
	if grouped {
		suffix += "-" + version
	} else {
		version = group
	}
	return variables{
		NormalizedKubernetesVersion: kubernetesVersion,
		StrictSuffix:                strictSuffix,
		ResourceKind:                strings.ToLower(name.kind),
		ResourceAPIVersion:          version,
		Group:                       group,
		KindSuffix:                  "-" + strings.ToLower(suffix),
	}
}
