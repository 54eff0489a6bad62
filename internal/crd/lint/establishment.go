package lint

import (
	"github.com/crdkit/crdkit/internal/crd/establish"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/verdict/finding"
)

// checkEstablishment adds findings to the results of CRDs that would not be
// served if all the sources were installed in order. results[i] is that of sources[i].
func checkEstablishment(sources []indexedObject, results []report.Object, members []int) error {
	var crds []establish.CRD
	var indexes []int
	for _, i := range members {
		source := sources[i].Object
		// A CRD that the server refuses takes no names.
		if !isReadable(source) || results[i].Reason == notWellFormed {
			continue
		}
		crd, err := establish.FromContent(source.Content)
		if err != nil {
			return err
		}
		crds, indexes = append(crds, crd), append(indexes, i)
	}
	for n, findings := range establish.Check(crds) {
		i := indexes[n]
		for _, f := range findings {
			results[i].Findings = append(results[i].Findings, f.At(sources[i].Locate(f.Field)))
		}
		finding.Settle(&results[i])
	}
	return nil
}
