package apiserver

import (
	"bytes"
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
)

var (
	storedProtobuf = protobuf.NewSerializer(legacyscheme.Scheme, legacyscheme.Scheme)
	protobufPrefix = []byte("k8s\x00")
	cborPrefix     = []byte("\xd9\xd9\xf7")
)

// CheckStored returns an error for a value in etcd that the server could not
// decode. One such object fails every list of its resource, and can keep the
// server from becoming ready. The error does not quote the value.
func CheckStored(key, value []byte) error {
	switch {
	case !bytes.HasPrefix(key, []byte("/registry/")), bytes.HasPrefix(value, cborPrefix):
	case bytes.HasPrefix(value, protobufPrefix):
		// A kind that this release no longer has is not damage.
		if _, _, err := storedProtobuf.Decode(value, nil, nil); err != nil && !runtime.IsNotRegisteredError(err) {
			return errors.New("it is not valid protobuf")
		}
	case !json.Valid(value):
		return errors.New("it is not valid JSON")
	}
	return nil
}
