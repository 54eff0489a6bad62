package generate

import (
	"encoding/json"
	"reflect"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var (
	typeMetaType   = reflect.TypeFor[metav1.TypeMeta]()
	objectMetaType = reflect.TypeFor[metav1.ObjectMeta]()
	conditionType  = reflect.TypeFor[metav1.Condition]()
)

const quantityPattern = `^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$`

// knownSchema covers the types whose schema does not follow from their fields.
func knownSchema(t reflect.Type) (props, bool) {
	switch t {
	case reflect.TypeFor[metav1.Time](), reflect.TypeFor[metav1.MicroTime](), reflect.TypeFor[time.Time]():
		return props{Type: "string", Format: "date-time"}, true
	case reflect.TypeFor[metav1.Duration]():
		return props{Type: "string"}, true
	case reflect.TypeFor[json.Number]():
		return props{Type: "number"}, true
	case reflect.TypeFor[intstr.IntOrString]():
		return props{XIntOrString: true, AnyOf: []props{{Type: "integer"}, {Type: "string"}}}, true
	case reflect.TypeFor[resource.Quantity]():
		return props{XIntOrString: true, AnyOf: []props{{Type: "integer"}, {Type: "string"}}, Pattern: quantityPattern}, true
	case reflect.TypeFor[runtime.RawExtension](), reflect.TypeFor[unstructured.Unstructured]():
		return props{Type: "object", XPreserveUnknownFields: new(true)}, true
	case reflect.TypeFor[apiextensionsv1.JSON](), reflect.TypeFor[json.RawMessage]():
		return props{XPreserveUnknownFields: new(true)}, true
	case objectMetaType:
		// A bare object would have a template's labels pruned.
		return props{Type: "object", Properties: map[string]props{
			"name":        {Type: "string"},
			"namespace":   {Type: "string"},
			"labels":      mapOf(props{Type: "string"}),
			"annotations": mapOf(props{Type: "string"}),
			"finalizers":  {Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &props{Type: "string"}}},
		}}, true
	}
	return props{}, false
}
