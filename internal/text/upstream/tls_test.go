package upstream

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestServerLacksTLS(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	response, err := server.Client().Get("https://" + server.Listener.Addr().String())
	if err == nil {
		_ = response.Body.Close()
	}
	if err == nil || !ServerLacksTLS(err.Error()) {
		t.Errorf("got %v", err)
	}
}
