package lsp

import (
	"encoding/json"
	"fmt"
	"slices"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/crdkit/crdkit/internal/system/bug"
)

func (s *server) initialize(encoded []byte) (_ *protocol.InitializeResult, err error) {
	defer bug.Recover(&err)
	params, err := decode[protocol.InitializeParams](encoded)
	if err != nil {
		return nil, err
	}
	v := &view{client: &params.Capabilities, encoding: protocol.PositionEncodingKindUTF16, diagnoser: s.diagnoser}
	if general := v.client.General; general != nil && slices.Contains(general.PositionEncodings, protocol.PositionEncodingKindUTF8) {
		v.encoding = protocol.PositionEncodingKindUTF8
	}
	for _, address := range foldersOf(params) {
		v.addFolder(address)
	}
	v.settings = s.withSettings(v.settings, params.InitializationOptions)
	s.view = v
	return &protocol.InitializeResult{
		Capabilities: capabilities(v.encoding),
		ServerInfo:   protocol.ServerInfo{Name: "crdkit", Version: protocol.NewOptional(s.version)},
	}, nil
}

//nolint:staticcheck // editors without workspace folders still send the deprecated fields
func foldersOf(params *protocol.InitializeParams) (addresses []uri.URI) {
	folders, _ := params.WorkspaceFolders.Get()
	for _, folder := range folders {
		addresses = append(addresses, folder.URI)
	}
	if len(addresses) == 0 && params.RootURI != nil {
		addresses = append(addresses, *params.RootURI)
	}
	if path, _ := params.RootPath.Get(); len(addresses) == 0 && path != "" {
		addresses = append(addresses, uri.File(path))
	}
	return addresses
}

func (s *server) initialized() error {
	s.update(opened, func(*view) {})
	if w := s.view.client.Workspace; w != nil && w.DidChangeWatchedFiles != nil && isTrue(w.DidChangeWatchedFiles.DynamicRegistration) {
		// A kustomization or a chart may read a file of any name.
		err := s.call("client/registerCapability", &protocol.RegistrationParams{Registrations: []protocol.Registration{{
			ID: "files", Method: "workspace/didChangeWatchedFiles", RegisterOptions: protocol.LSPAny(`{"watchers":[{"globPattern":"**/*"}]}`),
		}}}, nil)
		if err != nil {
			return err
		}
	}
	return s.askForSettings()
}

func isTrue(flag *bool) bool { return flag != nil && *flag }

// settings are the user's, from the editor. A repository has no say in them.
type settings struct {
	Fetch bool `json:"fetch"`
}

const settingsSection = "crdkit"

// withSettings reads settings, bare or within their section. What they leave out stays as it was.
func (s *server) withSettings(old settings, encoded []byte) settings {
	given := struct {
		*settings
		Section *settings `json:"crdkit"`
	}{&old, &old}
	// Lua cannot tell an empty object from an empty list.
	if len(encoded) == 0 || string(encoded) == "[]" {
		return old
	}
	if err := json.Unmarshal(encoded, &given); err != nil {
		s.out.show(protocol.MessageTypeWarning, fmt.Sprintf("crdkit cannot read its settings, and so uses the defaults: %v", err))
		return settings{}
	}
	return old
}

func (s *server) applySettings(encoded []byte) {
	if changed := s.withSettings(s.view.settings, encoded); changed != s.view.settings {
		s.update(opened, func(v *view) { v.settings = changed })
	}
}

func (s *server) askForSettings() error {
	if w := s.view.client.Workspace; w == nil || !isTrue(w.Configuration) {
		return nil
	}
	params := &protocol.ConfigurationParams{Items: []protocol.ConfigurationItem{{Section: new(settingsSection)}}}
	return s.call("workspace/configuration", params, func(result []byte) {
		var sections []json.RawMessage
		if json.Unmarshal(result, &sections) == nil && len(sections) == 1 {
			s.applySettings(sections[0])
		}
	})
}

func (s *server) didChangeConfiguration(params *protocol.DidChangeConfigurationParams) error {
	s.applySettings(params.Settings)
	return s.askForSettings()
}
