package upstream

import (
	"io"
	"strings"
	"testing"
	"text/template"
)

func TestTemplateErrors(t *testing.T) {
	for text, lacksKey := range map[string]bool{"{{.none}}": true, "{{.text.none}}": true, "{{index .text 9}}": false} {
		err := template.Must(template.New("base").Option("missingkey=error").Parse(text)).Execute(io.Discard, map[string]any{"text": ""})
		if err == nil || TemplateLacksKey(err.Error()) != lacksKey || !strings.HasPrefix(TemplateCause(err.Error()), "at <") {
			t.Errorf("%s: %v", text, err)
		}
	}
}
