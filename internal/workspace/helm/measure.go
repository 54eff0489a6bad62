package helm

import (
	"reflect"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// size is that of a value when it is written out. A part that occurs twice counts twice.
type size struct{ values, bytes, depth int }

// measure stops the run if a value holds itself or is too large to write out.
func (s *sandbox) measure(v reflect.Value) (total size) {
	s.add(&total, v, 0)
	s.checkNesting(total.depth)
	s.expect(total.bytes)
	s.work(total.values + total.bytes/64)
	return total
}

func (s *sandbox) add(total *size, v reflect.Value, depth int) {
	if total.depth = max(total.depth, depth); total.bytes > maxValue || total.depth > manifest.MaxDepth {
		return
	}
	for v.Kind() == reflect.Interface || v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	total.values, total.bytes = total.values+1, total.bytes+8+2*depth
	switch v.Kind() {
	case reflect.String:
		total.bytes += v.Len()
		if depth > 0 {
			total.bytes += 2 * depth * strings.Count(v.String(), "\n")
		}
	case reflect.Map:
		for entries := v.MapRange(); entries.Next(); {
			s.add(total, entries.Key(), depth+1)
			s.add(total, entries.Value(), depth+1)
		}
	case reflect.Slice, reflect.Array:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			total.bytes += v.Len()
			return
		}
		for i := range v.Len() {
			s.add(total, v.Index(i), depth+1)
		}
	case reflect.Struct:
		// A time's hidden fields are filled in by whoever first uses its zone.
		for i := range v.NumField() {
			if field := v.Field(i); field.CanInterface() {
				s.add(total, field, depth+1)
			}
		}
	default:
	}
}

func (s *sandbox) checkNesting(depth int) {
	if depth > manifest.MaxDepth {
		s.stop("a dict contains itself, or is nested past the limit of %d levels", manifest.MaxDepth)
	}
}

// shallowBytes is what a value takes without those that it refers to.
func shallowBytes(v reflect.Value) int {
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Slice:
		return v.Len() * int(v.Type().Elem().Size())
	case reflect.Map:
		return 64 * (v.Len() + 1)
	default:
		return 0
	}
}

// chargeMerge follows a merge, which enters only the dicts that both sides have. It returns how deep that goes.
func (s *sandbox) chargeMerge(into, from reflect.Value, depth int) int {
	s.work(2 * from.Len())
	deepest := depth
	for entries := from.MapRange(); deepest <= manifest.MaxDepth && entries.Next(); {
		old, given := into.MapIndex(entries.Key()), entries.Value()
		if !old.IsValid() {
			s.allocate(64)
		} else if holdsMap(old) && holdsMap(given) {
			deepest = max(deepest, s.chargeMerge(old.Elem(), given.Elem(), depth+1))
		}
	}
	return deepest
}

func holdsMap(v reflect.Value) bool {
	return v.Kind() == reflect.Interface && v.Elem().Kind() == reflect.Map
}
