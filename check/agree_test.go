package check_test

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdkit/crdkit/check"
	"github.com/crdkit/crdkit/internal/crd/diff"
	"github.com/crdkit/crdkit/internal/report"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/verdict/rules"
)

// comparison holds crdkit's verdict on one object against the server's.
//
// The server stops at the first stage that refuses an object, and crdkit goes on.
// So the object is repaired and sent again, until the server has given each of
// crdkit's errors or has no more to give.
type comparison struct {
	t      failer
	oracle *oracle
	// send makes the request that crdkit was asked about.
	send   request
	object *unstructured.Unstructured
	got    check.Object
	// unconfirmed are crdkit's errors that the server has not given yet.
	unconfirmed []check.Finding
	// answers are those so far, for the failure's message.
	answers []string
}

type request func(failer, *unstructured.Unstructured) answer

// agree fails unless crdkit gave the server's verdict, errors and warnings, and no
// others. valid is the object before its typos, from which repairs are taken.
func (o *oracle) agree(t failer, send request, valid, object *unstructured.Unstructured, got check.Object) {
	t.Helper()
	c := &comparison{t: t, oracle: o, send: send, object: object, got: got}
	want := c.ask(send, object)
	if want.accepted() != (got.Status == check.Valid) || got.Status == check.Unchecked {
		c.fail("the verdicts differ")
	}
	if want.accepted() {
		c.compareWarnings(want)
		return
	}
	c.requireErrors(want)
	c.unconfirmed = slices.DeleteFunc(slices.Clone(got.Findings), func(f check.Finding) bool { return f.Severity != check.Error })
	if c.confirm(want); len(c.unconfirmed) == 0 {
		return
	}
	malformed := c.confirmMalformedValues()
	unknown := c.confirmUnknownFields(without(object, malformed))
	for _, decodable := range withEachReplacement(without(object, unknown), malformed) {
		c.confirmLaterStages(decodable, valid)
	}
	if len(c.unconfirmed) > 0 {
		c.fail("the server does not say %q", textOf(c.unconfirmed[0]))
	}
}

func (c *comparison) fail(format string, args ...any) {
	c.t.Helper()
	var findings []string
	for _, f := range c.got.Findings {
		findings = append(findings, fmt.Sprintf("%s %s %s", f.Severity, f.Rule, textOf(f)))
	}
	c.t.Fatalf("%s\ncrdkit: %s %q\n%s", fmt.Sprintf(format, args...), c.got.Status, findings, strings.Join(c.answers, "\n"))
}

func (c *comparison) ask(send request, object *unstructured.Unstructured) answer {
	a := send(c.t, object)
	c.answers = append(c.answers, fmt.Sprintf("object: %s\nserver: %d %s %q", encode(c.t, object), a.code, a.status.Message, a.warnings))
	return a
}

var (
	// varying are the parts of a message that differ between two servers.
	varying        = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[bcdfghjklmnpqrstvwxz2456789]{5}"|(Invalid|Duplicate) value: [{\[].*[}\]]:?`)
	unknownFields  = regexp.MustCompile(`unknown field "([^"]*)"`)
	invalidStrings = regexp.MustCompile(`Invalid value: ("[^"]*")`)
	// denial matches the admission plugins that answer with the status of a validation error.
	denial = regexp.MustCompile(`ValidatingAdmissionPolicy '|metadata\.labels\[pod-security\.`)
)

func withoutVarying(text string) string { return varying.ReplaceAllString(text, "") }

func textOf(f check.Finding) string { return f.Field + ": " + f.Message }

// errors are those that an answer gives with a field, in the form of textOf.
func (a answer) errors() (texts []string) {
	if a.status.Details != nil && a.code == http.StatusUnprocessableEntity {
		for _, cause := range a.status.Details.Causes {
			// A patch that does not decode is quoted whole, where crdkit names the field.
			if cause.Field != "patch" {
				texts = append(texts, withoutVarying(cause.Field+": "+cause.Message))
			}
		}
		return texts
	}
	for _, match := range unknownFields.FindAllStringSubmatch(a.status.Message, -1) {
		texts = append(texts, withoutVarying(match[1]+": unknown field"))
	}
	return texts
}

// gives says whether an answer holds a finding.
func (a answer) gives(f check.Finding) bool {
	switch {
	case a.accepted():
		return false
	case slices.Contains(a.errors(), withoutVarying(textOf(f))), withoutVarying(a.status.Message) == withoutVarying(f.Message):
		return true
	case f.Rule == "apply": // the field manager writes one error on each line
		return slices.ContainsFunc(strings.Split(a.status.Message, "\n"), func(line string) bool { return strings.HasSuffix(line, " ."+textOf(f)) })
	}
	// The server has no route for a verb that a resource lacks, so its words are the router's.
	noRoute := a.code == http.StatusMethodNotAllowed || a.status.Message == "the server could not find the requested resource"
	return noRoute && strings.Contains(f.Message, "is not supported on resources of kind")
}

func (c *comparison) confirm(a answer) { c.unconfirmed = slices.DeleteFunc(c.unconfirmed, a.gives) }

func (c *comparison) compareWarnings(want answer) {
	c.t.Helper()
	said := slices.DeleteFunc(slices.Clone(c.got.Findings), func(f check.Finding) bool {
		// These are crdkit's own advice, and do not claim to be the server's.
		return f.Rule == "cluster-dependent" || slices.ContainsFunc(slices.Concat(rules.Documented(), diff.Rules()), func(r report.Rule) bool { return r.Name == f.Rule })
	})
	if len(said) != len(want.warnings) {
		c.fail("the warnings differ")
	}
	for _, warning := range want.warnings {
		if !slices.ContainsFunc(said, func(f check.Finding) bool {
			return strings.Contains(withoutVarying(textOf(f)), withoutVarying(warning))
		}) {
			c.fail("crdkit does not warn %q", warning)
		}
	}
}

func (c *comparison) requireErrors(want answer) {
	c.t.Helper()
	for _, text := range want.errors() {
		if !slices.ContainsFunc(c.got.Findings, func(f check.Finding) bool { return f.Severity == check.Error && withoutVarying(textOf(f)) == text }) {
			c.fail("crdkit does not say %q", text)
		}
	}
}

// confirmMalformedValues returns the paths of the values that do not decode. It asks
// by a create, because only there does the server quote the decoder's own message.
func (c *comparison) confirmMalformedValues() (paths []string) {
	c.t.Helper()
	quotes := func(a answer, f check.Finding) bool {
		return a.stage() == decoding && f.Rule != "unknown-field" && strings.HasSuffix(withoutVarying(a.status.Message), withoutVarying(f.Message))
	}
	found := map[string]check.Finding{}
	for more := true; more; {
		a := c.ask(c.oracle.dryCreate, without(c.object, paths))
		more = false
		for _, f := range c.unconfirmed {
			if _, seen := found[f.Field]; !seen && quotes(a, f) {
				found[f.Field], more = f, true
			}
		}
		paths = slices.Sorted(maps.Keys(found))
	}
	// The message may have no path, so each value must also be refused without the others.
	for i, path := range paths {
		others := slices.Delete(slices.Clone(paths), i, i+1)
		if !quotes(c.ask(c.oracle.dryCreate, without(c.object, others)), found[path]) {
			c.fail("the server does not say %q", textOf(found[path]))
		}
	}
	if a := c.ask(c.oracle.dryCreate, without(c.object, paths)); len(paths) > 0 && a.stage() == decoding && len(a.errors()) == 0 {
		c.fail("the values that crdkit names are not all that are malformed")
	}
	c.unconfirmed = slices.DeleteFunc(c.unconfirmed, func(f check.Finding) bool { return found[f.Field].Message == f.Message })
	return paths
}

// confirmUnknownFields returns the paths of an object's unknown fields.
func (c *comparison) confirmUnknownFields(object *unstructured.Unstructured) (paths []string) {
	c.t.Helper()
	a := c.ask(c.oracle.dryCreate, object)
	if a.stage() != decoding {
		return nil
	}
	c.requireErrors(a)
	c.confirm(a)
	for _, match := range unknownFields.FindAllStringSubmatch(a.status.Message, -1) {
		paths = append(paths, match[1])
	}
	return paths
}

// confirmLaterStages sends an object that decodes, and then each repair of it. A
// repair counts only for a stage that the object did not reach, so an error of the
// stage that refused it must be in the first answer.
func (c *comparison) confirmLaterStages(object, valid *unstructured.Unstructured) {
	c.t.Helper()
	first := c.ask(c.send, object)
	c.confirm(first)
	for _, repaired := range repairs(object, valid) {
		if len(c.unconfirmed) == 0 {
			return
		}
		// Admission gives one denial at a time.
		if a := c.ask(c.send, repaired); a.stage() > first.stage() || a.stage() == admission {
			c.confirm(a)
		}
	}
	c.confirmDenialsOfInvalidValues(object, first)
}

// confirmDenialsOfInvalidValues asks admission about the strings that validation
// refused. They cannot get that far, so a plain word takes the place of each.
func (c *comparison) confirmDenialsOfInvalidValues(object *unstructured.Unstructured, refusal answer) {
	const word = `"word"`
	for _, match := range invalidStrings.FindAllStringSubmatch(refusal.status.Message, -1) {
		if len(c.unconfirmed) == 0 {
			return
		}
		repaired := new(unstructured.Unstructured)
		Check(c.t, repaired.UnmarshalJSON([]byte(strings.ReplaceAll(string(encode(c.t, object)), ":"+match[1], ":"+word))))
		if a := c.ask(c.send, repaired); a.stage() == admission {
			c.unconfirmed = slices.DeleteFunc(c.unconfirmed, func(f check.Finding) bool {
				f.Message = strings.ReplaceAll(f.Message, match[1], word)
				return a.gives(f)
			})
		}
	}
}

// stage is how far a request got.
type stage int

const (
	decoding stage = iota
	merging
	// schemaValidation ends before a custom resource's CEL rules have run.
	schemaValidation
	validation
	admission
	stored
)

func (a answer) stage() stage {
	switch {
	case a.accepted():
		return stored
	case a.code == http.StatusBadRequest:
		return decoding
	case a.code == http.StatusForbidden || denial.MatchString(a.status.Message):
		return admission
	case a.code != http.StatusUnprocessableEntity:
		return merging
	case strings.Contains(a.status.Message, "some validation rules were not checked"):
		return schemaValidation
	}
	return validation
}
