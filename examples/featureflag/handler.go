package main

import (
	"encoding/json"
	"net/http"

	v1 "github.com/crdkit/crdkit/examples/featureflag/api/v1"
)

func newHandler(flags *flagStore, environment v1.Environment) http.Handler {
	// Before the first list every flag would seem not to exist.
	onceListed := func(next http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if !flags.listed.Load() {
				http.Error(w, "the flags have not been listed yet; try again", http.StatusServiceUnavailable)
				return
			}
			next(w, r)
		}
	}
	ok := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) }

	paths := http.NewServeMux()
	paths.HandleFunc("GET /healthz", ok)
	paths.HandleFunc("GET /readyz", onceListed(ok))
	paths.HandleFunc("GET /flags/{name}", onceListed(func(w http.ResponseWriter, r *http.Request) {
		user := r.URL.Query().Get("user")
		if user == "" {
			http.Error(w, "the user is missing; ask for /flags/NAME?user=ID", http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		_ = json.NewEncoder(w).Encode(evaluate(flags.find(r.PathValue("name")), environment, user)) // it fails only if the caller has left
	}))
	return paths
}
