package generate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// addRules leaves compiling to the server, so that operators need not link CEL.
func addRules(schema *props, given tags) error {
	keys := slices.DeleteFunc(given.keys(), func(key string) bool { return !ruleTag().MatchString(key) })
	// By length first, so that rule10 follows rule9.
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	for _, key := range keys {
		rule, isMessage := strings.CutSuffix(key, "Message")
		switch {
		case strings.TrimSpace(given[key]) == "":
			return given.wrapError(key, errors.New("it is empty"))
		case !isMessage:
			schema.XValidations = append(schema.XValidations, apiextensionsv1.ValidationRule{Rule: given[key], Message: given[key+"Message"]})
		case given[rule] == "":
			return given.wrapError(key, fmt.Errorf("there is no tag %s", rule))
		}
	}
	return nil
}
