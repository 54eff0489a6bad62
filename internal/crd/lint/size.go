package lint

import (
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/crdkit/crdkit/internal/report"
)

// checkSize warns if the copy that kubectl apply keeps in an annotation would be too large.
func (s *subject) checkSize() error {
	applied, err := json.Marshal(s.source.Content)
	if err != nil {
		return err
	}
	annotations := map[string]string{}
	maps.Copy(annotations, s.crd.Annotations)
	// kubectl leaves an earlier copy out of the new one.
	size := len(applied)
	if earlier, ok := annotations[corev1.LastAppliedConfigAnnotation]; ok {
		quoted, err := json.Marshal(earlier)
		if err != nil {
			return err
		}
		size -= len(quoted)
	}
	annotations[corev1.LastAppliedConfigAnnotation] = string(applied[:size]) + "\n"
	if validation.ValidateAnnotationsSize(annotations) != nil {
		s.add(report.Warning, ruleFinding{
			tooLargeToApply, "metadata.name",
			fmt.Sprintf("client-side apply copies the CRD, %d KiB, into its annotations, which hold %d KiB", size>>10, validation.TotalAnnotationSizeLimitB>>10),
			"install it with kubectl apply --server-side, or shorten its descriptions",
		})
	}
	return nil
}
