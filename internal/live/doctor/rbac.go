package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/crdkit/crdkit/internal/live"
)

// account is a ServiceAccount.
type account struct{ namespace, name string }

func accountOf(deployment *appsv1.Deployment) account {
	return account{deployment.Namespace, cmp.Or(deployment.Spec.Template.Spec.ServiceAccountName, "default")}
}

// scoreAccounts gives a ServiceAccount 1 if its roles cover the CRD by its group's name, and 2 if they allow writes.
func (e *examiner) scoreAccounts() map[account]int {
	roles, rolesErr := e.roles()
	clusterRoles, clusterRolesErr := e.clusterRoles()
	bindings, bindingsErr := e.roleBindings()
	clusterBindings, err := e.clusterRoleBindings()
	if e.recordIfUnreadable("roles and their bindings", cmp.Or(rolesErr, clusterRolesErr, bindingsErr, err)) {
		return nil
	}
	byRole, scores := map[string]int{}, map[account]int{}
	scoreRole := func(role string, rules []rbacv1.PolicyRule) {
		for _, rule := range rules {
			if slices.Contains(rule.APIGroups, e.crd.Spec.Group) && e.ruleCoversCRD(rule.APIGroups, rule.Resources) {
				byRole[role] = max(byRole[role], 1)
				if slices.ContainsFunc(rule.Verbs, func(verb string) bool { return verb == "update" || verb == "patch" || verb == "*" }) {
					byRole[role] = 2
				}
			}
		}
	}
	for _, role := range roles.Items {
		scoreRole("Role "+live.Name(&role), role.Rules)
	}
	for _, role := range clusterRoles.Items {
		if role.AggregationRule == nil || !slices.Contains([]string{"view", "edit", "admin"}, role.Name) {
			scoreRole("ClusterRole "+role.Name, role.Rules)
		}
	}
	bind := func(namespace string, to rbacv1.RoleRef, subjects []rbacv1.Subject) {
		role := "ClusterRole " + to.Name
		if to.Kind == "Role" {
			role = "Role " + namespace + "/" + to.Name
		}
		for _, subject := range subjects {
			if who := (account{cmp.Or(subject.Namespace, namespace), subject.Name}); subject.Kind == rbacv1.ServiceAccountKind {
				scores[who] = max(scores[who], byRole[role])
			}
		}
	}
	for _, binding := range bindings.Items {
		bind(binding.Namespace, binding.RoleRef, binding.Subjects)
	}
	for _, binding := range clusterBindings.Items {
		bind("", binding.RoleRef, binding.Subjects)
	}
	return scores
}

func (e *examiner) checkRBAC(ctx context.Context) {
	e.checkViewRole()
	if e.account == (account{}) {
		return
	}
	// An operator may be meant for some namespaces only, so ask where the objects are.
	namespace, samples := e.namespace(), e.samples()
	// Some programs only read a type, so /status is required only if objects have a status or the account may update them.
	hasFinalizers, writes := false, false
	for _, object := range samples {
		namespace, hasFinalizers = cmp.Or(namespace, object.GetNamespace()), hasFinalizers || len(object.GetFinalizers()) > 0
		writes = writes || object.Object["status"] != nil
	}
	var missing []string
	required := false
	for _, right := range []struct {
		subresource string
		// One of the verbs is enough.
		verbs    []string
		required bool
	}{
		{"", []string{"get"}, false},
		{"", []string{"list"}, true},
		{"", []string{"watch"}, true},
		{"", []string{"update", "patch"}, hasFinalizers},
		{"status", []string{"update", "patch"}, false},
		{"finalizers", []string{"update"}, false},
	} {
		if right.subresource == "status" && !live.HasStatus(live.ReadVersion(e.crd)) {
			continue
		}
		allowed, err := e.isAllowed(ctx, namespace, right.subresource, right.verbs)
		if e.recordIfUnreadable("the controller's permissions", err) {
			return
		}
		writes = writes || allowed && right.verbs[0] == "update"
		if !allowed {
			missing, required = append(missing, strings.TrimSuffix(right.verbs[0]+" /"+right.subresource, " /")), required || right.required
		}
	}
	lacks := fmt.Sprintf("the ServiceAccount %s/%s lacks %s", e.account.namespace, e.account.name, strings.Join(missing, ", "))
	if required || writes && slices.Contains(missing, "update /status") {
		e.addError("missing-rights", lacks, fmt.Sprintf("add them to its role, for the group %s and the resource %s", e.crd.Spec.Group, e.crd.Spec.Names.Plural),
			"checked in the namespace "+cmp.Or(namespace, "(all)"))
	} else if len(missing) > 0 {
		e.addInfo("optional-rights", lacks+"; not every controller needs that")
	}
}

// isAllowed asks the server, so that every authorizer counts.
func (e *examiner) isAllowed(ctx context.Context, namespace, subresource string, verbs []string) (bool, error) {
	for _, verb := range verbs {
		review, err := e.Kube.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:   serviceaccount.MakeUsername(e.account.namespace, e.account.name),
			Groups: append(serviceaccount.MakeGroupNames(e.account.namespace), user.AllAuthenticated),
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: namespace, Verb: verb, Group: e.crd.Spec.Group, Resource: e.crd.Spec.Names.Plural, Subresource: subresource,
			},
		}}, metav1.CreateOptions{})
		if err != nil || review.Status.Allowed {
			return err == nil, err
		}
	}
	return false, nil
}

func (e *examiner) checkViewRole() {
	roles, err := e.clusterRoles()
	if e.recordIfUnreadable("the ClusterRole view", err) {
		return
	}
	i := slices.IndexFunc(roles.Items, func(role rbacv1.ClusterRole) bool { return role.Name == "view" })
	if i < 0 {
		e.recordIfUnreadable("the ClusterRole view", errors.New("it does not exist"))
		return
	}
	reading := rbacv1.PolicyRule{APIGroups: []string{e.crd.Spec.Group}, Resources: []string{e.crd.Spec.Names.Plural}, Verbs: []string{"get", "list", "watch"}}
	if covered, _ := validation.Covers(roles.Items[i].Rules, []rbacv1.PolicyRule{reading}); !covered {
		e.addInfo("view-role", "users with the ClusterRole view cannot read its objects; to let them, add a ClusterRole labelled rbac.authorization.k8s.io/aggregate-to-view=true")
	}
}
