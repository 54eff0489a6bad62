package main

import (
	"fmt"
	"slices"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/crdkit/crdkit/examples/featureflag/api/v1"
	"github.com/crdkit/crdkit/examples/internal/exampletest"
	. "github.com/crdkit/crdkit/internal/testkit"
)

var verbs = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}

func TestManifestsAreValid(t *testing.T) {
	exampletest.ManifestsAreValid(t, "crds", "deploy", "sample.yaml")
}

func TestServiceAccountOnlyListsAndWatchesItsNamespace(t *testing.T) {
	c := startCluster(t, deployed())
	const account = "system:serviceaccount:flags:flags-api"
	c.awaitVerbs(t, account, namespace, []string{"list", "watch"})
	c.awaitVerbs(t, account, "default", nil)
}

func TestRolesAggregate(t *testing.T) {
	c := startCluster(t, deployed())
	for role, allowed := range map[string][]string{"view": {"get", "list", "watch"}, "edit": verbs, "admin": verbs} {
		Check(t, c.Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: role},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: "User", Name: role + "-user"}},
		}))
		c.awaitVerbs(t, role+"-user", namespace, allowed)
	}
}

// awaitVerbs waits until a user may do just these things to a namespace's flags.
func (c cluster) awaitVerbs(t *testing.T, user, namespace string, want []string) {
	t.Helper()
	Eventually(t, fmt.Sprintf("%s may %v in %s", user, want, namespace), func() error {
		var allowed []string
		for _, verb := range verbs {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               user,
				ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Group: v1.GroupVersion.Group, Resource: "featureflags"},
			}}
			if Check(t, c.Create(t.Context(), review)); review.Status.Allowed {
				allowed = append(allowed, verb)
			}
		}
		if !slices.Equal(allowed, want) {
			return fmt.Errorf("it may %v", allowed)
		}
		return nil
	})
}
