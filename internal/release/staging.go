//go:build never

package release

// k8s.io/kubernetes requires these modules at v0.0.0, which does not exist.
// Nothing else imports them, so without these lines go mod tidy would drop our
// real versions of them, and then fail for everyone who imports crdkit.
import (
	_ "k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/code-generator/pkg/util"
	_ "k8s.io/cri-api/pkg/errors"
	_ "k8s.io/cri-streaming/pkg/streaming/remotecommand"
	_ "k8s.io/sample-apiserver/pkg/apis/wardle"
)
