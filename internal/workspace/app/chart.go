package app

// Chart is what an editor needs to know of a Helm chart that an app uses.
type Chart struct {
	// Path is the chart's folder or archive.
	Path string
	// Files holds Chart.yaml, values.yaml and values.schema.json, and those of each subchart beneath charts/NAME/. It is shared.
	Files map[string][]byte
	// ValuesFiles are the real paths of the files that the app takes its values from.
	ValuesFiles []string
	// MayBeSecret reports whether a value may be a credential or land in a Secret, under any conditions.
	MayBeSecret func(keys []string, text string) bool
}
