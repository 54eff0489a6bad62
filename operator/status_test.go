package operator_test

import (
	"encoding/json"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/operator"
	"github.com/crdkit/crdkit/server/servertest"
)

// Orchard has required status fields of every shape. With omitempty, unlike omitzero,
// a status that was never stored is encoded as one full of zeros.
type Orchard struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Status            OrchardStatus `json:"status,omitempty"`
}

type OrchardStatus struct {
	Trees   int64             `json:"trees" minimum:"0"`
	Keeper  string            `json:"keeper"`
	Open    bool              `json:"open"`
	Pests   []string          `json:"pests"`
	Prices  map[string]string `json:"prices"`
	Harvest Crop              `json:"harvest"`

	Rows   []Crop          `json:"rows,omitempty"`
	Fields map[string]Crop `json:"fields,omitempty"`
	Note   string          `json:"note,omitempty"`
	Season string          `json:"season" required:"false" enum:"spring,autumn"`
	Bees   int32           `json:"bees" required:"false" default:"5"`

	Inspected *Inspection `json:"inspected,omitempty"`
}

type Crop struct {
	Kilos  int32    `json:"kilos"`
	Buyers []string `json:"buyers"`
}

type Inspection struct {
	At metav1.Time `json:"at"`
}

func (o *Orchard) DeepCopyObject() runtime.Object { return operator.DeepCopy(o) }

func TestUpdateStatusWritesRequiredZeroValues(t *testing.T) {
	t.Parallel()
	ctx, config, orchards := t.Context(), servertest.Start(t), runtime.NewScheme()
	version := schema.GroupVersion{Group: "garden.example", Version: "v1"}
	operator.Register[Orchard](orchards, version)
	Must(operator.Installer{}.Install(ctx, config, Must(operator.DefaultCRDFactory{}.CRDs(ctx, orchards, &Orchard{}))(t)...))(t)
	c := Must(client.New(config, client.Options{Scheme: orchards}))(t)
	create := func(name string) *Orchard {
		orchard := &Orchard{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
		Check(t, c.Create(ctx, orchard))
		return orchard
	}
	update := func(orchard *Orchard, change func(*OrchardStatus), want string) {
		t.Helper()
		if err := operator.UpdateStatus(ctx, c, orchard, func() { change(&orchard.Status) }); err != nil {
			t.Fatal(err)
		}
		stored := new(unstructured.Unstructured)
		stored.SetGroupVersionKind(version.WithKind("Orchard"))
		Check(t, c.Get(ctx, client.ObjectKeyFromObject(orchard), stored))
		if got := string(Must(json.Marshal(stored.Object["status"]))(t)); got != want {
			t.Errorf("the stored status is\n%s, want\n%s", got, want)
		}
	}

	// The optional zero values stay out: season's is invalid, and that of bees would override its default.
	orchard := create("apples")
	stale := operator.DeepCopy(orchard)
	update(orchard, func(s *OrchardStatus) { s.Note = "new" },
		`{"bees":5,"harvest":{"buyers":[],"kilos":0},"keeper":"","note":"new","open":false,"pests":[],"prices":{},"trees":0}`)
	update(orchard, func(s *OrchardStatus) { s.Note, s.Pests = "", []string{"moth"} },
		`{"bees":5,"harvest":{"buyers":[],"kilos":0},"keeper":"","open":false,"pests":["moth"],"prices":{},"trees":0}`)
	update(orchard, func(s *OrchardStatus) { s.Pests, s.Trees = nil, 1<<53+1 },
		`{"bees":5,"harvest":{"buyers":[],"kilos":0},"keeper":"","open":false,"pests":[],"prices":{},"trees":9007199254740993}`)
	update(create("pears"), func(s *OrchardStatus) { s.Rows, s.Fields = []Crop{{}}, map[string]Crop{"north.east": {}} },
		`{"bees":5,"fields":{"north.east":{"buyers":[],"kilos":0}},"harvest":{"buyers":[],"kilos":0},"keeper":"","open":false,"pests":[],"prices":{},"rows":[{"buyers":[],"kilos":0}],"trees":0}`)

	if err := operator.UpdateStatus(ctx, c, stale, func() { stale.Status.Note = "late" }); !apierrors.IsConflict(err) {
		t.Errorf("a stale copy gives %v, want a conflict", err)
	}
	for field, change := range map[string]func(*OrchardStatus){
		"trees":     func(s *OrchardStatus) { s.Trees = -1 },
		"inspected": func(s *OrchardStatus) { s.Inspected = new(Inspection) }, // a zero time has no value to send
	} {
		orchard := create(field)
		err := operator.UpdateStatus(ctx, c, orchard, func() { change(&orchard.Status) })
		if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), "status."+field) || strings.Contains(err.Error(), "keeper") {
			t.Errorf("an invalid status.%s gives %v", field, err)
		}
	}
}
