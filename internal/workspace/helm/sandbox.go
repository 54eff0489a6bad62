package helm

import (
	"context"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
)

// limitError stops a template that loops or grows without end.
type limitError struct {
	message string
	// template is Helm's name for the file that was being executed, and line counts from 1. Both may be unknown.
	template string
	line     int
}

func (e *limitError) Error() string { return e.message }

// execute runs a chart's templates.
func (in *install) execute(ctx context.Context, out *output, c *chart.Chart, top common.Values) (map[string]string, error) {
	texts, err := engine.Engine{}.RenderWithContext(ctx, c, top)
	if err != nil && strings.HasPrefix(err.Error(), "execution error at (") {
		_, message, _ := strings.Cut(err.Error(), "): ")
		out.asked = &message
	}
	return texts, err
}
