package dryrun

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/crdkit/crdkit/internal/text/hint"
	"github.com/crdkit/crdkit/internal/text/spelling"
)

// NotServedError means that the server knows a kind or its group, and does not
// serve it at that version.
type NotServedError struct {
	// Field is "apiVersion" or "kind".
	Field, Message, Hint string
}

func (e *NotServedError) Error() string { return e.Message }

// UndefinedError means that no usable definition of a kind is known.
type UndefinedError struct {
	// Cause is set if a CRD names the kind and cannot be served.
	Cause error
	// Field and Suggestion are set if the apiVersion or kind looks misspelt.
	Field, Suggestion string
}

func (e *UndefinedError) Error() string {
	if e.Cause != nil {
		return e.Cause.Error()
	}
	return "no CRD defines its kind"
}

func noMatches(apiVersion, kind string) string {
	return fmt.Sprintf("no matches for kind %q in version %q", kind, apiVersion)
}

func (s *Server) notBuiltIn(apiVersion string, wanted schema.GroupVersionKind, group apiGroup) *NotServedError {
	err := &NotServedError{Field: "apiVersion", Message: noMatches(apiVersion, wanted.Kind)}
	if replacement := s.servedAs(wanted); replacement != "" {
		err.Message += ": " + hint.ReleaseServes(fmt.Sprint(s.release), replacement)
		return err
	}
	if wanted.Kind == "PodSecurityPolicy" {
		err.Message += ": it was removed; use Pod Security labels on the Namespace"
		return err
	}
	if legacyscheme.Scheme.Recognizes(wanted) {
		err.Message += fmt.Sprintf(": Kubernetes %s does not serve it by default", s.release)
		err.Hint = "if your cluster turns it on, pass the same --runtime-config and --feature-gates"
		return err
	}
	var names []string
	for kind := range group.kinds {
		names = append(names, kind.Kind)
	}
	err.Field, err.Hint = "kind", spelling.Hint(wanted.Kind, names)
	return err
}

// servedAs is the newest apiVersion that serves a built-in kind of this name,
// in its own group if that has one.
func (s *Server) servedAs(wanted schema.GroupVersionKind) string {
	groups := []string{wanted.Group}
	for kind := range legacyscheme.Scheme.AllKnownTypes() {
		if kind.Kind == wanted.Kind {
			groups = append(groups, kind.Group)
		}
	}
	slices.Sort(groups[1:])
	for _, group := range groups {
		load, ok := s.groups[group]
		if !ok {
			continue
		}
		served, _ := load() // a group that fails to load offers no replacement
		var versions []string
		for kind := range served.kinds {
			if kind.Kind == wanted.Kind {
				versions = append(versions, kind.Version)
			}
		}
		if len(versions) > 0 {
			return schema.GroupVersion{Group: group, Version: slices.MaxFunc(versions, version.CompareKubeAwareVersionStrings)}.String()
		}
	}
	return ""
}

func (s *Server) undefined(wanted schema.GroupVersionKind) *UndefinedError {
	// A CRD's group needs a dot, so one without is more likely a typo than a missing CRD.
	if !strings.Contains(wanted.Group, ".") {
		if replacement := s.servedAs(wanted); replacement != "" {
			return &UndefinedError{Field: "apiVersion", Suggestion: replacement}
		}
	}
	var siblings []string
	for server := range s.lineage() {
		for kind := range server.definitions {
			if kind.Group == wanted.Group {
				siblings = append(siblings, kind.Kind)
			}
		}
	}
	return &UndefinedError{Field: "kind", Suggestion: spelling.Nearest(wanted.Kind, siblings)}
}
