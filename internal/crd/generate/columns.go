package generate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/util/jsonpath"
)

func columnType(schema *props) string {
	switch {
	case schema.Format == "date-time":
		return "date"
	case schema.Type == "integer", schema.Type == "number", schema.Type == "boolean":
		return schema.Type
	}
	return "string"
}

func addColumn(version *apiextensionsv1.CustomResourceDefinitionVersion, name, valueType, path string) error {
	if name == "" {
		return errors.New("a column needs a name")
	}
	if hasColumn(version, name) {
		return fmt.Errorf("there is already a column %q", name)
	}
	version.AdditionalPrinterColumns = append(version.AdditionalPrinterColumns, apiextensionsv1.CustomResourceColumnDefinition{Name: name, Type: valueType, JSONPath: path})
	return nil
}

// hasColumn ignores case, as kubectl prints headings in capitals.
func hasColumn(version *apiextensionsv1.CustomResourceDefinitionVersion, name string) bool {
	return slices.ContainsFunc(version.AdditionalPrinterColumns, func(column apiextensionsv1.CustomResourceColumnDefinition) bool {
		return strings.EqualFold(column.Name, name)
	})
}

func addListedColumns(version *apiextensionsv1.CustomResourceDefinitionVersion, list string) error {
	for entry := range strings.SplitSeq(list, ";") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		parts := strings.SplitN(entry, "=", 3)
		if len(parts) != 3 || !strings.HasPrefix(parts[2], ".") {
			return fmt.Errorf("%q is not Name=type=.path", entry)
		}
		if err := oneOf(parts[1], "string", "integer", "number", "boolean", "date"); err != nil {
			return err
		}
		// The server accepts a broken path, and then silently drops the columns.
		if _, err := jsonpath.Parse(parts[0], "{"+parts[2]+"}"); err != nil {
			return fmt.Errorf("the path of %s: %w", parts[0], err)
		}
		if err := addColumn(version, parts[0], parts[1], parts[2]); err != nil {
			return err
		}
	}
	return nil
}

// addAgeColumn puts back the column that the server shows only when there are no others.
func addAgeColumn(version *apiextensionsv1.CustomResourceDefinitionVersion) {
	if len(version.AdditionalPrinterColumns) > 0 && !hasColumn(version, "Age") {
		version.AdditionalPrinterColumns = append(version.AdditionalPrinterColumns, apiextensionsv1.CustomResourceColumnDefinition{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp"})
	}
}
