package manifest

import "fmt"

// IsCRDPatch picks out the kustomize patches that projects keep beside their CRDs.
func (o *Object) IsCRDPatch() bool {
	spec, _ := o.Content["spec"].(map[string]any)
	return o.Kind == CRDKind.Kind && o.Content != nil && spec["names"] == nil
}

// RefuseCRDPatches is for callers that build no kustomization. Neither a CRD nor
// its patch alone is what a cluster would get, so they may not pick one.
func RefuseCRDPatches(objects []*Object) error {
	whole := map[string]*Object{}
	for _, object := range objects {
		if object.Kind == CRDKind.Kind && object.Name != "" && object.Content != nil && !object.IsCRDPatch() {
			whole[object.Name] = object
		}
	}
	for _, object := range objects {
		if crd := whole[object.Name]; crd != nil && object.IsCRDPatch() {
			return fmt.Errorf("%s:%d: this looks like a kustomize patch for the CRD in %s, and only check applies those: pass the unpatched CRDs alone, or the output of kustomize build",
				object.File.Path, object.Line, crd.File.Path)
		}
	}
	return nil
}
