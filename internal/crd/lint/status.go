package lint

import "slices"

func checkStatus(v version) []ruleFinding {
	status := v.root.property("status")
	hasSubresource := v.Subresources != nil && v.Subresources.Status != nil
	switch {
	case !v.Served:
		return nil
	case status != nil && !hasSubresource && status.allows("object"):
		return []ruleFinding{{
			statusWithoutSubresource, status.field,
			"status has no subresource: writes to /status get 404, whoever may edit the object may edit its status, and each change to it raises the generation",
			"add subresources: {status: {}} to the version",
		}}
	case hasSubresource && status == nil && !v.root.open(),
		hasSubresource && status != nil && status.Type == "object" && !status.open() && len(status.children) == 0:
		return []ruleFinding{{
			statusPruned, v.field + ".subresources.status",
			"the schema declares no field of status, so all that is written to /status is pruned",
			"declare the fields of status, or remove the subresource",
		}}
	}
	return nil
}

func checkConditions(v version) []ruleFinding {
	status := v.root.property("status")
	if status == nil {
		return nil
	}
	lists := status.find(func(n *node) bool {
		isConditions := n.name == "conditions" && n.items != nil && n.items.property("type") != nil
		return isConditions && !slices.Contains(n.XListMapKeys, "type")
	})
	return groupedFinding(conditionsListType, lists,
		"conditions are not a map by type, so a type can repeat and server-side apply cannot merge them",
		"add x-kubernetes-list-type: map and x-kubernetes-list-map-keys: [type], and require type")
}
