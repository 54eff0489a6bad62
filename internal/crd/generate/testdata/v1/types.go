// Package v1 says everything twice: in struct tags and in kubebuilder markers.
// +groupName=pottery.example.com
package v1

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// A Kiln fires pots.
// +kubebuilder:resource:shortName=kl;kn,categories=pottery
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.burners,statuspath=.status.burners,selectorpath=.status.selector
// +kubebuilder:selectablefield:JSONPath=.spec.fuel
// +kubebuilder:printcolumn:name=Fuel,type=string,JSONPath=.spec.fuel
// +kubebuilder:printcolumn:name=Burners,type=integer,JSONPath=.spec.burners
// +kubebuilder:printcolumn:name=Fired,type=date,JSONPath=.status.fired
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=='Ready')].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
// +kubebuilder:validation:XValidation:rule="self.metadata.name != 'oven'",message="not an oven"
type Kiln struct {
	metav1.TypeMeta   `json:",inline" description:"A Kiln fires pots." shortNames:"kl,kn" categories:"pottery" storage:"true" columns:"Ready=string=.status.conditions[?(@.type=='Ready')].status" rule:"self.metadata.name != 'oven'" ruleMessage:"not an oven"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              KilnSpec `json:"spec"`
	// +optional
	Status KilnStatus `json:"status,omitzero"`
}

type KilnSpec struct {
	Site `json:",inline"`

	// What it burns.
	// +kubebuilder:validation:Enum=wood;gas
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="immutable"
	// +kubebuilder:validation:XValidation:rule="self != ''"
	Fuel Fuel `json:"fuel" description:"What it burns." enum:"wood,gas" column:"Fuel" selectable:"true" rule:"self == oldSelf" ruleMessage:"immutable" rule2:"self != ''"`
	// +kubebuilder:default=2
	// +kubebuilder:validation:Enum=1;2;4
	Burners *int32 `json:"burners,omitempty" default:"2" enum:"1,2,4" column:"Burners" scale:"specReplicas"`
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1300
	// +kubebuilder:validation:ExclusiveMinimum=true
	// +kubebuilder:validation:ExclusiveMaximum=true
	// +kubebuilder:validation:MultipleOf=10
	Heat int64 `json:"heat" minimum:"0" maximum:"1300" exclusiveMinimum:"true" exclusiveMaximum:"true" multipleOf:"10"`
	// +kubebuilder:default=true
	// +nullable
	Lit *bool `json:"lit,omitempty" default:"true" nullable:"true"`
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=9
	// +kubebuilder:validation:Pattern=`^\d+$`
	// +kubebuilder:default="10"
	// +required
	Cone string `json:"cone,omitempty" minLength:"1" maxLength:"9" pattern:"^\\d+$" default:"10" required:"true"`
	// +kubebuilder:validation:Format=hostname
	// +optional
	Host string `json:"host" format:"hostname" required:"false"`
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=3
	// +kubebuilder:validation:items:Enum=ash;salt
	// +kubebuilder:default={ash}
	// +listType=set
	Glazes []string `json:"glazes,omitempty" minItems:"1" maxItems:"3" items.enum:"ash,salt" default:"[\"ash\"]" listType:"set"`
	// +listType=map
	// +listMapKey=name
	Shelves []Shelf `json:"shelves,omitempty" listType:"map" listMapKeys:"name"`
	// +kubebuilder:default={name:top}
	Top *Shelf `json:"top,omitempty" default:"{\"name\": \"top\"}"`
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=5
	// +mapType=atomic
	Notes map[Fuel]Note `json:"notes,omitempty" minProperties:"1" maxProperties:"5" mapType:"atomic" items.maxLength:"80"`
	// +kubebuilder:validation:EmbeddedResource
	Pot runtime.RawExtension `json:"pot" embeddedResource:"true"`
	// +kubebuilder:pruning:PreserveUnknownFields
	Open Shelf `json:"open" preserveUnknownFields:"true"`
	// +kubebuilder:default="1Gi"
	Volume resource.Quantity `json:"volume" default:"1Gi"`
	// +kubebuilder:default=80
	Port intstr.IntOrString `json:"port" default:"80"`

	Plain    int                          `json:"plain"`
	Small    uint8                        `json:"small"`
	Unsigned uint32                       `json:"unsigned"`
	Ratio    float64                      `json:"ratio"`
	Photo    []byte                       `json:"photo"`
	Corners  [4]int32                     `json:"corners"`
	Grid     map[string][]*Shelf          `json:"grid"`
	Colour   Colour                       `json:"colour"`
	Soak     metav1.Duration              `json:"soak"`
	Extra    *apiextensionsv1.JSON        `json:"extra"`
	Selector *metav1.LabelSelector        `json:"selector"`
	Owner    metav1.OwnerReference        `json:"owner"`
	Template Template                     `json:"template"`
	Secret   corev1.SecretKeySelector     `json:"secret"`
	Limits   *corev1.ResourceRequirements `json:"limits"`
	Skipped  func()                       `json:"-"`
}

type Fuel string

// +kubebuilder:validation:MaxLength=80
type Note string

type Colour struct{ name string }

func (c Colour) MarshalText() ([]byte, error) { return []byte(c.name), nil }

type Site struct {
	Town string `json:"town"`
}

type Shelf struct {
	Name string `json:"name"`
}

type Template struct {
	metav1.ObjectMeta `json:"metadata,omitempty"`
}

type KilnStatus struct {
	Burners  int32             `json:"burners,omitempty" scale:"statusReplicas"`
	Selector string            `json:"selector,omitempty" scale:"labelSelector"`
	Fired    *metav1.Time      `json:"fired,omitempty" column:"Fired"`
	Probed   *metav1.MicroTime `json:"probed,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// +kubebuilder:resource:scope=Cluster
type Pottery struct {
	metav1.TypeMeta   `json:",inline" scope:"Cluster"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
}

// +kubebuilder:resource:path=firings,singular=onefiring
type Fire struct {
	metav1.TypeMeta   `json:",inline" plural:"firings" singular:"onefiring"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
}

// Studio holds core types, of which only a part is carried over.
type Studio struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Pod               corev1.PodTemplateSpec       `json:"pod"`
	Service           corev1.ServiceSpec           `json:"service"`
	Claim             corev1.PersistentVolumeClaim `json:"claim"`
}

func (k *Kiln) DeepCopyObject() runtime.Object    { return k }
func (p *Pottery) DeepCopyObject() runtime.Object { return p }
func (f *Fire) DeepCopyObject() runtime.Object    { return f }
func (s *Studio) DeepCopyObject() runtime.Object  { return s }
