package reference

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
)

// SetPrevious has the index report references to what a previous version had. It is called before Check.
func (x *Index) SetPrevious(ctx context.Context, w *workspace.Workspace) error {
	if x == nil {
		return nil
	}
	before, err := New(ctx, w, x.Options)
	if err != nil {
		return err
	}
	// Clusters are named by real paths, which differ between the versions. So a scope follows the one that had most of its sources.
	had := map[string]map[*scope]*source{}
	for _, s := range before.sources {
		if had[s.pairingKey()] == nil {
			had[s.pairingKey()] = map[*scope]*source{}
		}
		had[s.pairingKey()][s.scope] = s
	}
	for _, now := range x.scopes {
		votes, most := map[*scope]int{}, 0
		for _, s := range now.sources {
			for scope, old := range had[s.pairingKey()] {
				// The keys are relative to an argument. A revision keeps the argument's own path too.
				if votes[scope]++; strings.HasSuffix(path.Dir(old.file.Path), path.Dir(s.file.Path)) {
					votes[scope]++
				}
			}
		}
		for scope, count := range votes {
			if count > most {
				now.previous, most = scope, count
			} else if count == most {
				now.previous = nil
			}
		}
		if len(x.scopes) == 1 && len(before.scopes) == 1 {
			now.previous = before.sources[w.Files[0]].scope
		}
	}
	x.previous = before
	return nil
}

// Previous returns the index that SetPrevious made, or nil.
func (x *Index) Previous() *Index {
	if x == nil {
		return nil
	}
	return x.previous
}

// pairingKey is the same for a source in both versions. The loose files of a folder share one.
func (s *source) pairingKey() string {
	if s.app == nil {
		return path.Dir(s.file.Relative)
	}
	return s.app.Kind + " " + s.file.Relative
}

// wasRemoved reports whether the previous version had an object that is absent now.
func (c *checker) wasRemoved(id identity) bool {
	had := c.scope.previous != nil && len(c.find(c.scope.previous, id)) > 0 ||
		c.app == nil && c.previous != nil && slices.ContainsFunc(c.find(c.previous.allLoose(), id), c.namesNamespace)
	return had && !c.mayHaveMoved(id)
}

// mayHaveMoved reports whether an app that was not rendered may have taken an object over: it is new, was rendered before, or has its name.
func (c *checker) mayHaveMoved(id identity) bool {
	return c.chartIsLikelyToMake(id, true) || c.unrenderedMayMake(id, func(u unrendered) bool {
		return c.scope.previous == nil || !slices.ContainsFunc(c.scope.previous.unfinished, func(old *app.App) bool {
			return old.Output.Relative == u.Output.Relative && old.Status == u.Status
		})
	})
}
