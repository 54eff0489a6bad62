// Package remote gets the charts, repositories and artifacts that apps name, and keeps them in the user's cache.
package remote

import (
	"context"
	"errors"
	"strings"
)

// Kind says what a Source is, and what a Copy of it holds.
type Kind string

const (
	// Chart is a chart in an HTTP repository or an OCI registry. Its Copy is the archive.
	Chart Kind = "chart"
	// Git is a repository at one commit. Its Copy is a folder.
	Git Kind = "repository"
	// OCI is an artifact with a layer that is a gzipped tar. Its Copy is a folder.
	OCI Kind = "artifact"
	// File is one file over HTTP.
	File Kind = "file"
)

// Source names something remote.
type Source struct {
	Kind Kind
	URL  string
	// Name is a Chart's name within the repository at URL. It is empty if an oci:// URL names the chart itself.
	Name string
	// Version is a version or a range of versions, among a repository's charts or tags.
	Version string
	// Ref overrides Version. It is a branch, tag, full ref or commit for Git, and a tag or digest in a registry.
	// With neither, a Source is its newest release, its default branch or the tag latest.
	Ref string
	// MediaType picks the layer of an OCI artifact. The default is the first.
	MediaType string
}

// String names a Source without its credentials.
func (s Source) String() string { return strings.TrimSuffix(shown(s.URL)+"/"+s.Name, "/") }

// Copy is a Source on disk. It never changes.
type Copy struct {
	// Path is a real path.
	Path string
	// Name stands for Path in reports. It has no credentials.
	Name string
}

// ErrNotFound marks a chart, version or ref that its repository says it does not have.
var ErrNotFound = errors.New("not found")

// ErrRefused marks an address that is never fetched, such as a local path or plain http to another machine.
// The message can follow "it was not rendered, since".
var ErrRefused = errors.New("refused")

// Fetcher is what a workspace needs of a cache. It is safe for concurrent use.
type Fetcher interface {
	Fetch(context.Context, Source) (Copy, error)
	// Folder is the real path beneath which all copies lie.
	Folder() string
}
