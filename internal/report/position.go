package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Position is a place in a file. Lines and columns count from 1, and columns and widths are in characters.
type Position struct {
	// File is empty where the position is in the file of the object that it belongs to.
	File                string
	Line, Column, Width int
	// Excerpt is the source line. It is empty if the line may hold a secret or is too long to show.
	Excerpt string
	Related Related
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// At returns the finding with a position.
func (f Finding) At(p Position) Finding {
	f.File, f.Line, f.Column, f.Width, f.Excerpt, f.Related = p.File, p.Line, p.Column, p.Width, p.Excerpt, p.Related
	return f
}

// Err is the finding as an error, for a caller that cannot go on. file is its object's.
func (f Finding) Err(file string) error {
	text := joinPresent(": ", location(Object{File: file}, Finding{File: f.File, Line: f.Line}), f.Field, f.Message)
	return errors.New(joinPresent("; ", text, f.Hint))
}

// Location is another place that has a part in a finding.
type Location struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
}

// Related is a list of Locations. It is not a slice, so that findings can be compared with ==.
type Related struct{ encoded string }

// All returns the list.
func (r Related) All() (all []Location) {
	_ = json.Unmarshal([]byte(r.encoded), &all) // it fails only for the empty list
	return all
}

// With returns the list with one more place.
func (r Related) With(p Position, message string) Related {
	return relatedOf(append(r.All(), Location{p.File, p.Line, p.Column, message}))
}

// Join returns both lists as one.
func (r Related) Join(other Related) Related {
	if other == (Related{}) {
		return r
	}
	return relatedOf(slices.Concat(r.All(), other.All()))
}

func relatedOf(all []Location) Related {
	if len(all) == 0 {
		return Related{}
	}
	encoded, _ := json.Marshal(all) // strings and numbers always encode
	return Related{string(encoded)}
}

// MarshalJSON writes an array.
func (r Related) MarshalJSON() ([]byte, error) { return json.Marshal(append([]Location{}, r.All()...)) }

// UnmarshalJSON reads an array.
func (r *Related) UnmarshalJSON(text []byte) error {
	var all []Location
	err := json.Unmarshal(text, &all)
	*r = relatedOf(all)
	return err
}
