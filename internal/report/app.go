package report

// App is one unit that is applied together, such as a kustomization or a chart with one set of values.
type App struct {
	// Name is unique within a report.
	Name string `json:"name"`
	Kind string `json:"kind"`
	// File is where the app is declared.
	File   string    `json:"file"`
	Status AppStatus `json:"status"`
	// Reason says why the app was not rendered in full.
	Reason string `json:"reason,omitempty"`
}

// AppStatus says how much of an app was turned into objects.
type AppStatus string

const (
	// Rendered means all of it.
	Rendered AppStatus = "rendered"
	// Partial means that a part is not available or failed, and the rest was rendered.
	Partial AppStatus = "partial"
	// Unrendered means that it needs something that is not available. That is not an error.
	Unrendered AppStatus = "unrendered"
	// Failed means that its deployer could not render it either.
	Failed AppStatus = "failed"
)

// CountRendered counts the apps that were rendered in full.
func CountRendered(apps []App) (count int) {
	for _, app := range apps {
		if app.Status == Rendered {
			count++
		}
	}
	return count
}
