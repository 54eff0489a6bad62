package dryrun_test

import (
	"testing"

	"github.com/crdkit/crdkit/internal/verdict/dryrun"
)

func TestRulesRunUnlessAnotherErrorStopsThem(t *testing.T) {
	const fields = "properties: {fuel: {type: string, pattern: ^g}, heat: {type: integer}}"
	withRule := withKilns(t, "{type: object, x-kubernetes-validations: [{rule: self.heat < 9}], "+fields+"}")
	withoutRule := withKilns(t, "{type: object, "+fields+"}")
	ignoreFuel := dryrun.Request{Ignore: func(cause dryrun.Cause) bool { return cause.Field == "spec.fuel" }}
	const stopped = "invalid-value <nil>" // the server's note that the rules did not run
	for _, c := range []struct {
		server  *dryrun.Server
		request dryrun.Request
		spec    string
		want    []string
	}{
		{withRule, dryrun.Request{}, "{fuel: coal, heat: 1}", []string{"invalid-value spec.fuel"}},
		{withRule, dryrun.Request{}, "{fuel: coal, heat: 10}", []string{"invalid-value spec.fuel", "invalid-value spec"}},
		{withRule, dryrun.Request{}, "{fuel: 1, heat: 1}", []string{"wrong-type spec.fuel", stopped}},
		{withRule, dryrun.Request{}, "{fuel: 1, heat: 10}", []string{"wrong-type spec.fuel", stopped}},
		{withRule, ignoreFuel, "{fuel: 1, heat: 1}", nil},
		{withRule, ignoreFuel, "{fuel: 1, heat: 10}", []string{"invalid-value spec"}},
		{withoutRule, dryrun.Request{}, "{fuel: 1, heat: 10}", []string{"wrong-type spec.fuel"}},
	} {
		t.Run(c.spec, func(t *testing.T) { wantCauses(t, judge(t, c.server, "", kiln(c.spec), c.request).Causes, c.want...) })
	}
}
