package app

import (
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// RuleUnusedPatch is the rule of a Patch that matches nothing in any app that uses it.
const RuleUnusedPatch = "unused-patch"

// Patch is an entry that picks what it changes, and that may pick nothing with no error: a patch with a target, or an image.
type Patch struct {
	// Written finds the entry.
	Written func() manifest.Node
	// Unused, when not empty, says that it matches nothing in this app.
	Unused, Hint string
	// File is the real path of the entry's kustomization.
	File string
	// InComponent is set if that is a component, which acts on other files' objects.
	InComponent bool
}
