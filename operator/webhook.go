package operator

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"reflect"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"
)

// Webhook is a validator, a mutator or a converter for one kind, which may be a
// built-in one.
type Webhook struct {
	role       role
	object     client.Object
	operations []admissionv1.OperationType
	handler    func(*runtime.Scheme) (http.Handler, error)
}

// role begins a webhook's path and name.
type role string

const (
	validating role = "validate"
	mutating   role = "mutate"
	converting role = "convert"
)

var writes = []admissionv1.OperationType{admissionv1.Create, admissionv1.Update}

// Validate has a validator judge each create, update and delete of a T.
func Validate[T client.Object](validator admission.Validator[T]) Webhook {
	return Webhook{validating, newOf[T](), append([]admissionv1.OperationType{admissionv1.Delete}, writes...), func(scheme *runtime.Scheme) (http.Handler, error) {
		return admission.WithValidator(scheme, validator), nil
	}}
}

// ValidateFunc has a function judge each T that is created or updated. old is
// nil for a create. An error refuses the request. Objects that are being deleted
// are let through, so that their finalizers can always be removed.
func ValidateFunc[T client.Object](validate func(ctx context.Context, old, object T) error) Webhook {
	webhook := Validate(validatorFunc[T](validate))
	webhook.operations = writes
	return webhook
}

type validatorFunc[T client.Object] func(ctx context.Context, old, object T) error

func (f validatorFunc[T]) ValidateCreate(ctx context.Context, object T) (admission.Warnings, error) {
	var none T
	return nil, f(ctx, none, object)
}

func (f validatorFunc[T]) ValidateUpdate(ctx context.Context, old, object T) (admission.Warnings, error) {
	if object.GetDeletionTimestamp() != nil {
		return nil, nil
	}
	return nil, f(ctx, old, object)
}

func (validatorFunc[T]) ValidateDelete(context.Context, T) (admission.Warnings, error) {
	return nil, nil
}

// Mutate has a defaulter change each T that is created or updated.
func Mutate[T client.Object](defaulter admission.Defaulter[T]) Webhook {
	return Webhook{mutating, newOf[T](), writes, func(scheme *runtime.Scheme) (http.Handler, error) {
		return admission.WithDefaulter(scheme, defaulter), nil
	}}
}

// MutateFunc is Mutate for a function.
func MutateFunc[T client.Object](mutate func(ctx context.Context, object T) error) Webhook {
	return Mutate(defaulterFunc[T](mutate))
}

type defaulterFunc[T client.Object] func(context.Context, T) error

func (f defaulterFunc[T]) Default(ctx context.Context, object T) error { return f(ctx, object) }

// Convert converts between the versions of a kind, by way of the version Hub.
// Give a conversion.NewSpokeConverter for each other version, or none if the
// types implement controller-runtime's Hub and Convertible.
func Convert[Hub client.Object](spokes ...conversion.SpokeConverter[Hub]) Webhook {
	hub := newOf[Hub]()
	return Webhook{role: converting, object: hub, handler: func(scheme *runtime.Scheme) (http.Handler, error) {
		converters := conversion.NewRegistry()
		kind, err := apiutil.GVKForObject(hub, scheme)
		if err != nil {
			return nil, err
		}
		if len(spokes) == 0 {
			if convertible, err := conversion.IsConvertible(scheme, hub); !convertible {
				return nil, cmp.Or(err, errors.New("its versions have no converters, and do not implement Hub and Convertible"))
			}
			return conversion.NewWebhookHandler(scheme, converters), nil
		}
		converter, err := conversion.NewHubSpokeConverter(hub, spokes...)(scheme)
		if err != nil {
			return nil, err
		}
		return conversion.NewWebhookHandler(scheme, converters), converters.RegisterConverter(kind.GroupKind(), converter)
	}}
}

// newOf allocates the struct that a T points to.
func newOf[T client.Object]() (object T) {
	if t := reflect.TypeFor[T](); t.Kind() == reflect.Pointer {
		object = reflect.New(t.Elem()).Interface().(T)
	}
	return object
}
