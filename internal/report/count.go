package report

// Count adds one object and its warnings to a summary.
func Count(s *Summary, object Object) {
	switch object.Status {
	case Valid:
		s.Valid++
	case Invalid:
		s.Invalid++
	case Unchecked:
		s.Unchecked++
	case Skipped:
		s.Skipped++
	}
	for _, finding := range object.Findings {
		if finding.Severity == Warning {
			s.Warnings++
		}
	}
}
