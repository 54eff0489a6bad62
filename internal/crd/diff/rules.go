package diff

import (
	"slices"

	"github.com/crdkit/crdkit/internal/report"
)

// ObjectRefused is the rule of package against.
const ObjectRefused = "object-refused"

// StoredVersionRemoved is the rule of a change that the server refuses under another field.
const StoredVersionRemoved = "stored-version-removed"

// rule is one kind of change, with a hint on how to fix it.
type rule struct {
	report.Rule
	hint string
}

// allRules is filled as the rules below are declared, so that none can be left out of Rules.
var allRules = []report.Rule{{Name: ObjectRefused, Level: report.Error}}

// Rules lists every rule of a diff.
func Rules() []report.Rule { return slices.Clone(allRules) }

func declare(name string, level report.Severity, hint string) rule {
	allRules = append(allRules, report.Rule{Name: name, Level: level})
	return rule{allRules[len(allRules)-1], hint}
}

func breaking(name, hint string) rule { return declare(name, report.Error, hint) }
func toReview(name, hint string) rule { return declare(name, report.Warning, hint) }
func safe(name string) rule           { return declare(name, report.Info, "") }

const (
	orNewVersion = ", or make the change in a new version"
	tryObjects   = "try your objects with --against"
)

// Changes to a CRD and its versions.
var (
	crdRemoved             = breaking("crd-removed", "keep it until its objects are gone: deleting a CRD deletes them all")
	crdAdded               = safe("crd-added")
	scopeChanged           = breaking("scope-changed", "the server refuses this update; keep the scope, or define a new kind")
	nameChanged            = breaking("name-changed", "keep the name, or define a new kind beside this one")
	aliasRemoved           = toReview("alias-removed", "keep it if scripts use it with kubectl")
	aliasAdded             = safe("alias-added")
	conversionChanged      = toReview("conversion-changed", "check that every stored version still converts, and deploy a webhook before the CRD that names it")
	metadataChanged        = safe("metadata-changed")
	versionRemoved         = breaking("version-removed", "keep serving it with deprecated: true until its clients have moved")
	versionUnserved        = breaking("version-unserved", "keep serving it with deprecated: true until its clients have moved")
	storedVersionRemoved   = breaking(StoredVersionRemoved, "keep it until crdkit migrate has rewritten the objects and taken it out of status.storedVersions")
	unservedVersionRemoved = toReview("unserved-version-removed", "check that no cluster lists it in status.storedVersions: crdkit diff cluster NEW")
	versionRetired         = safe("version-retired")
	versionAdded           = safe("version-added")
	deprecationChanged     = safe("deprecation-changed")
	storageVersionChanged  = toReview("storage-version-changed", "check that it holds every field of the other versions, and run crdkit migrate afterwards")
	subresourceRemoved     = breaking("subresource-removed", "keep it"+orNewVersion)
	subresourceChanged     = toReview("subresource-changed", "check that controllers, autoscalers and their RBAC are ready for it")
	selectableFieldRemoved = breaking("selectable-field-removed", "keep it: lists and watches that select by it would fail")
	selectableFieldAdded   = safe("selectable-field-added")
	printerColumnsChanged  = safe("printer-columns-changed")
	unclassifiedChange     = toReview("unclassified-change", "crdkit has no rule for this; judge it yourself, and "+tryObjects)
)

// Changes to a schema.
var (
	fieldRemoved            = breaking("field-removed", "keep it and describe it as deprecated"+orNewVersion)
	fieldUndeclared         = toReview("field-undeclared", "keep it declared if anything relies on its validation or default")
	fieldDeclared           = toReview("field-declared", "check that no object uses the name for something else; "+tryObjects)
	fieldAdded              = safe("field-added")
	requiredAdded           = breaking("required-added", "leave it optional or give it a default")
	requiredAlreadyMet      = safe("required-already-met")
	requiredRemoved         = safe("required-removed")
	typeChanged             = breaking("type-changed", "add a field of the new type beside it"+orNewVersion)
	typeWidened             = safe("type-widened")
	enumNarrowed            = breaking("enum-narrowed", "keep allowing the old values"+orNewVersion)
	enumWidened             = safe("enum-widened")
	boundTightened          = breaking("bound-tightened", "keep the old bound"+orNewVersion)
	boundLoosened           = safe("bound-loosened")
	patternAdded            = breaking("pattern-added", "leave it out"+orNewVersion)
	patternChanged          = toReview("pattern-changed", "check that it matches all that the old one did; "+tryObjects)
	patternLoosened         = safe("pattern-loosened")
	formatTightened         = breaking("format-tightened", "keep the old format"+orNewVersion)
	formatLoosened          = safe("format-loosened")
	defaultChanged          = toReview("default-changed", "objects that leave the field out change their meaning; set it in them first")
	requiredDefaultRemoved  = breaking("required-default-removed", "keep the default, or make the field optional")
	nullableRemoved         = breaking("nullable-removed", "keep nullable: true"+orNewVersion)
	nullableAdded           = safe("nullable-added")
	listTypeTightened       = breaking("list-type-tightened", "keep the list's type and keys"+orNewVersion)
	mergeChanged            = toReview("merge-changed", "check that no two field managers share it, and that no rule compares it")
	pruningEnabled          = breaking("pruning-enabled", "keep the unknown fields, or declare all that are in use")
	pruningDisabled         = safe("pruning-disabled")
	embeddedResourceChanged = breaking("embedded-resource-changed", "keep x-kubernetes-embedded-resource as it was"+orNewVersion)
	junctorAdded            = breaking("junctor-added", "leave it out"+orNewVersion)
	junctorChanged          = toReview("junctor-changed", "check that it allows all that it did; "+tryObjects)
	junctorLoosened         = safe("junctor-loosened")
	sideEffect              = toReview("side-effect", "check that the constraint still holds for existing objects; "+tryObjects)
	celRuleAdded            = breaking("cel-rule-added", "exempt existing objects with optionalOldSelf"+orNewVersion)
	celRuleChanged          = toReview("cel-rule-changed", "check that it allows all that the old one did; "+tryObjects)
	celRuleRemoved          = safe("cel-rule-removed")
	celRuleReworded         = safe("cel-rule-reworded")
	celRuleMoved            = safe("cel-rule-moved")
	celRuleForNewField      = safe("cel-rule-for-new-field")
)
