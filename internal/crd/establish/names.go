package establish

import (
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdkit/crdkit/internal/report"
)

type names = apiextensionsv1.CustomResourceDefinitionNames

// group is the naming controller's view of one API group.
type group struct {
	byName map[string]*storedCRD
	// owners has the CRD that each accepted name belongs to.
	owners map[claim]*storedCRD
	// waiting holds the CRDs that have a conflict, oldest first.
	waiting []*storedCRD
}

// claim is a name in one of a group's two sets of names: that of kinds and list
// kinds, or that of plurals, singulars and short names.
type claim struct {
	name   string
	isKind bool
}

type storedCRD struct {
	name                string
	requested, accepted names
	// served is set once all names were accepted. A later conflict does not clear it.
	served bool
	// conflicts points at the result for the CRD's latest manifest.
	conflicts *[]report.Finding
}

func newGroup() *group {
	return &group{byName: map[string]*storedCRD{}, owners: map[claim]*storedCRD{}}
}

// apply creates or updates a CRD. A later call clears its conflicts if it frees the names.
func (g *group) apply(crd CRD, conflicts *[]report.Finding) {
	stored := g.byName[crd.Name]
	if stored == nil {
		stored = &storedCRD{name: crd.Name}
		g.byName[crd.Name] = stored
	}
	spec := apiextensionsv1.CustomResourceDefinitionSpec{Names: crd.Names}
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&spec)
	stored.requested, stored.conflicts = spec.Names, conflicts

	// Only a name that is given up can end another CRD's conflict.
	for freed := g.reconcile(stored); freed; {
		freed = false
		for _, other := range g.waiting {
			freed = g.reconcile(other) || freed
		}
		g.waiting = slices.DeleteFunc(g.waiting, func(other *storedCRD) bool { return len(*other.conflicts) == 0 })
	}
	if len(*conflicts) > 0 && !slices.Contains(g.waiting, stored) {
		g.waiting = append(g.waiting, stored)
	}
}

// reconcile repeats until the accepted names stop changing, since each write of
// the status runs the controller again. It reports whether a name was given up.
func (g *group) reconcile(crd *storedCRD) (freed bool) {
	for {
		before := claimsOf(crd.accepted)
		g.acceptNames(crd)
		after := claimsOf(crd.accepted)
		if before.Equal(after) {
			return freed
		}
		for old := range before.Difference(after) {
			delete(g.owners, old)
			freed = true
		}
		for current := range after {
			g.owners[current] = crd
		}
	}
}

func claimsOf(n names) sets.Set[claim] {
	claims := sets.New(claim{n.Kind, true}, claim{n.ListKind, true}, claim{n.Plural, false}, claim{n.Singular, false})
	for _, name := range n.ShortNames {
		claims.Insert(claim{name, false})
	}
	return claims.Delete(claim{"", true}, claim{"", false})
}

// acceptNames follows upstream's calculateNamesAndConditions. A CRD keeps the names
// that are free even if others are not, but gets its short names all or none.
func (g *group) acceptNames(crd *storedCRD) {
	var conflicts []report.Finding
	isFree := func(field string, wanted claim) bool {
		owner := g.owners[wanted]
		if owner != nil {
			conflicts = append(conflicts, report.Finding{
				Severity: report.Error, Rule: NamesConflict, Field: "spec.names." + field,
				Message: fmt.Sprintf("%q is already in use", wanted.name), Hint: conflictHint(crd, owner),
			})
		}
		return owner == nil
	}
	accept := func(field string, wanted claim, accepted *string) {
		if wanted.name != *accepted && isFree(field, wanted) {
			*accepted = wanted.name
		}
	}
	accept("plural", claim{crd.requested.Plural, false}, &crd.accepted.Plural)
	accept("singular", claim{crd.requested.Singular, false}, &crd.accepted.Singular)
	allFree := true
	for i, name := range crd.requested.ShortNames {
		if !slices.Contains(crd.accepted.ShortNames, name) && !isFree(fmt.Sprintf("shortNames[%d]", i), claim{name, false}) {
			allFree = false
		}
	}
	if allFree {
		crd.accepted.ShortNames = crd.requested.ShortNames
	}
	accept("kind", claim{crd.requested.Kind, true}, &crd.accepted.Kind)
	accept("listKind", claim{crd.requested.ListKind, true}, &crd.accepted.ListKind)
	*crd.conflicts, crd.served = conflicts, crd.served || len(conflicts) == 0
}

func conflictHint(crd, owner *storedCRD) string {
	holder, result := owner.name+" has that name", "this CRD is never served"
	if owner == crd {
		holder = "the CRD already has that name in another field of spec.names"
	}
	if crd.served {
		result = "an update cannot give this CRD that name"
	}
	return holder + ", so " + result + "; choose another name"
}
