package doctor

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// failingStatus gives the status that means failure, for each condition whose meaning
// is fixed by convention. Any other name can mean anything, so it is only evidence.
var failingStatus = map[string]string{
	"Ready": "False", "Available": "False",
	"Stalled": "True", "Degraded": "True", "Failed": "True", "Error": "True", "Invalid": "True", "NotReady": "True", "Unavailable": "True",
}

// conditions is what an object's status.conditions say.
type conditions struct {
	// failing and others hold a line of text for each condition.
	failing, others []string
	// ready means that Ready or Available is true, and that no work is in progress.
	ready bool
	// observedGeneration is the highest that any condition gives, or zero.
	observedGeneration int64
}

func readConditions(object *unstructured.Unstructured) (c conditions) {
	items, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	statuses := map[string]string{}
	for _, item := range items {
		condition, _ := item.(map[string]any)
		text := func(key string) string { value, _ := condition[key].(string); return value }
		generation, _ := condition["observedGeneration"].(int64)
		c.observedGeneration = max(c.observedGeneration, generation)
		name, status := text("type"), text("status")
		if name == "" {
			continue
		}
		statuses[name] = status
		line := conditionLine(name, status, text("reason"), text("message"))
		if failing, known := failingStatus[name]; known && status == failing {
			c.failing = append(c.failing, line)
		} else {
			c.others = append(c.others, line)
		}
	}
	c.ready = cmp.Or(statuses["Ready"], statuses["Available"]) == "True" && statuses["Reconciling"] != "True"
	return c
}

func conditionLine(name, status, reason, message string) string {
	line := name + "=" + status
	if reason != "" {
		line += ", " + reason
	}
	if message != "" {
		line += ": " + message
	}
	return line
}

// showConditions shows the conditions of an object in which none fails. Unless the user
// named the object, it shows only the first few that do not say that they are ready.
func (e *examiner) showConditions(name string, c conditions) {
	if len(c.others) == 0 || c.ready && e.options.Name == "" {
		return
	}
	if e.conditionInfos++; e.conditionInfos <= maxConditionInfos {
		e.addInfo("conditions", fmt.Sprintf("%s has the conditions %s", name, strings.Join(c.others, "; ")))
	}
}
