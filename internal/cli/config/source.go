package config

// Source says where one set of vendored CRDs comes from. Exactly one of From,
// Chart, Command and Operator is set. {version} in any of them, in Path and in
// Tag stands for Version, and {bare} for Version without a leading v.
type Source struct {
	// From is a local file or folder, the URL of a file or an archive, the URL of a
	// git repository, or "cluster".
	From string `yaml:"from,omitempty"`
	// Chart is a Helm chart: a folder, a repository's URL and the chart's name
	// joined by a slash, or an oci:// reference.
	Chart string `yaml:"chart,omitempty"`
	// Command prints CRDs.
	Command string `yaml:"command,omitempty"`
	// Operator is a command that registers CRDs with the server in KUBECONFIG.
	Operator string `yaml:"operator,omitempty"`

	Version string `yaml:"version,omitempty"`
	// Path picks files, folders or globs in a repository or an archive.
	Path List `yaml:"path,omitempty"`
	// Tag is the git tag of a release. The default is {version}.
	Tag string `yaml:"tag,omitempty"`
	// Releases is the git repository whose tags are the releases, if From is not one.
	Releases string `yaml:"releases,omitempty"`
	// Set holds a chart's values, as NAME=VALUE.
	Set List `yaml:"set,omitempty"`
	// Groups keeps only the CRDs of these API groups.
	Groups List `yaml:"groups,omitempty"`
}
