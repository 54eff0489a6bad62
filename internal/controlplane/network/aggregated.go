package network

import (
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/endpoints/request"
	registrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration/v1/helper"
)

// ExplainUnavailableAPIs says why an aggregated API cannot be reached, where
// upstream says only "service unavailable". find returns an APIService by name.
func (n *Network) ExplainUnavailableAPIs(next http.Handler, find func(name string) (*registrationv1.APIService, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if info, ok := request.RequestInfoFrom(r.Context()); ok && info.IsResourceRequest {
			api, err := find(info.APIVersion + "." + info.APIGroup)
			if err == nil && api.Spec.Service != nil && !helper.IsAPIServiceConditionTrue(api, registrationv1.Available) {
				if _, err := n.ResolveEndpoint(api.Spec.Service.Namespace, api.Spec.Service.Name, *api.Spec.Service.Port); err != nil {
					writeError(w, r, apierrors.NewServiceUnavailable(fmt.Sprintf("APIService %s: %v", api.Name, err)))
					return
				}
			}
		}
		next.ServeHTTP(w, r)
	})
}
