// Package config reads crdkit.yaml, which gives a project's defaults for flags.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/report/waiver"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

const (
	// FileName is looked for in the working folder and then upward.
	FileName = "crdkit.yaml"
	// Format is the newest version of the file that this release reads.
	Format = 1
)

// Config is crdkit.yaml. Its keys are named after the flags that they set.
type Config struct {
	// Version is the file's format. Absent means 1.
	Version           int    `yaml:"version"`
	KubernetesVersion string `yaml:"kubernetes-version"`
	Check             Check  `yaml:"check"`
	// Rules sets the levels of lint's and diff's rules, and of check's warnings.
	Rules report.Levels `yaml:"rules"`
	// Waivers take out the findings that the project has accepted.
	Waivers []waiver.Waiver `yaml:"waivers"`
	// Vendor holds the vendored sources, by name.
	Vendor map[string]Source `yaml:"vendor"`

	// Folder holds the file, as seen from the working folder. It is empty if there is no file.
	Folder   string `yaml:"-"`
	absolute string
}

// Check holds the defaults of crdkit check.
type Check struct {
	CRDs             List   `yaml:"crds"`
	SchemaLocation   List   `yaml:"schema-location"`
	Previous         string `yaml:"previous"`
	Changed          bool   `yaml:"changed"`
	NoBuild          bool   `yaml:"no-build"`
	Values           List   `yaml:"values"`
	Set              List   `yaml:"set"`
	LenientVariables bool   `yaml:"lenient-variables"`
	Fetch            bool   `yaml:"fetch"`
	Repository       List   `yaml:"repository"`
	RequireRendered  bool   `yaml:"require-rendered"`
	ServerSide       bool   `yaml:"server-side"`
	Policies         bool   `yaml:"policies"`
	FeatureGates     List   `yaml:"feature-gates"`
	RuntimeConfig    List   `yaml:"runtime-config"`
	Namespace        string `yaml:"namespace"`
	Skip             List   `yaml:"skip"`
	Exclude          List   `yaml:"exclude"`
	IgnoreField      List   `yaml:"ignore-field"`
	RequireChecked   bool   `yaml:"require-checked"`
	WarningsAsErrors bool   `yaml:"warnings-as-errors"`
	Output           string `yaml:"output"`
}

// List is the values of a repeatable flag. One value needs no brackets.
type List []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (l *List) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = List{node.Value}
		return nil
	}
	return node.Decode((*[]string)(l))
}

// Find reads the nearest crdkit.yaml. With none, it returns the zero Config.
// Paths in the file are relative to it, and come back as seen from the working folder.
func Find() (Config, error) { return FindIn(files.Disk) }

// FindIn is Find for any source of files.
func FindIn(source files.Source) (Config, error) {
	absolute, err := source.WorkingFolder()
	if err != nil {
		return Config{}, err
	}
	for folder := "."; ; folder, absolute = filepath.Join(folder, ".."), filepath.Dir(absolute) {
		path := filepath.Join(folder, FileName)
		text, err := files.Read(source, files.Abs(source, path))
		switch {
		case err == nil:
			config, err := parse(text)
			if err != nil {
				return Config{}, fmt.Errorf("%s: %w", path, err)
			}
			config.anchor(folder, absolute)
			return config, nil
		case !errors.Is(err, fs.ErrNotExist):
			return Config{}, err
		case absolute == filepath.Dir(absolute):
			return Config{}, nil
		}
	}
}

func parse(text []byte) (config Config, err error) {
	err = Decode(text, &config)
	// A newer format explains any key that is unknown here.
	if config.Version > Format {
		return Config{}, fmt.Errorf("format version %d is newer than this crdkit, which reads %d: upgrade crdkit", config.Version, Format)
	}
	for i, w := range config.Waivers {
		if problem := w.Validate(); err == nil && problem != nil {
			err = fmt.Errorf("waiver %d: %w", i+1, problem)
		}
	}
	return config, err
}

func (c *Config) anchor(folder, absolute string) {
	c.Folder, c.absolute = folder, absolute
	for i, path := range c.Check.CRDs {
		c.Check.CRDs[i] = c.Path(path)
	}
	for i, path := range c.Check.Values {
		c.Check.Values[i] = c.Path(path)
	}
	for i, location := range c.Check.SchemaLocation {
		if location != "default" && !strings.Contains(location, "://") && !filepath.IsAbs(location) {
			c.Check.SchemaLocation[i] = folder + "/" + location // not cleaned: it is a template
		}
	}
	if c.Check.Previous != "" && !strings.HasPrefix(c.Check.Previous, "git:") {
		c.Check.Previous = c.Path(c.Check.Previous)
	}
	for i, glob := range c.Check.Exclude {
		c.Check.Exclude[i] = c.anchored(glob)
	}
	for i, w := range c.Waivers {
		c.Waivers[i].File = c.anchored(w.File)
	}
}

// anchored makes a glob with a slash name a place in the project, from wherever crdkit is run.
func (c *Config) anchored(glob string) string {
	if strings.Contains(strings.TrimSuffix(glob, "/"), "/") && !filepath.IsAbs(glob) {
		return c.Glob(glob)
	}
	return glob
}

// Glob turns a glob from the file's folder into one that holds from anywhere.
func (c *Config) Glob(glob string) string {
	return strings.TrimSuffix(manifest.QuoteGlob(filepath.ToSlash(c.absolute)), "/") + "/" + strings.TrimPrefix(glob, "./")
}

// Path turns a path from the file into one from the working folder.
func (c *Config) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Folder, path)
}

// ParseVariables reads a list of NAME=VALUE.
func ParseVariables(assignments []string) (map[string]string, error) {
	variables := map[string]string{}
	for _, assignment := range assignments {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("cannot set %q: write NAME=VALUE", assignment)
		}
		variables[name] = value
	}
	return variables, nil
}
