package main

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	v1 "github.com/crdkit/crdkit/examples/featureflag/api/v1"
)

// answer says whether a flag is on for a user, and why.
type answer struct {
	On     bool   `json:"on"`
	Reason string `json:"reason"`
}

// evaluate takes a flag from the API server, which has filled in its defaults,
// or nil for one that does not exist.
func evaluate(flag *v1.FeatureFlag, environment v1.Environment, user string) answer {
	switch {
	case flag == nil:
		return answer{Reason: "NoSuchFlag"}
	case !*flag.Spec.Enabled:
		return answer{Reason: "Disabled"}
	case len(flag.Spec.Environments) > 0 && !slices.Contains(flag.Spec.Environments, environment):
		return answer{Reason: "OtherEnvironment"}
	case bucket(flag.Name, user) >= *flag.Spec.RolloutPercent:
		return answer{Reason: "OutsideRollout"}
	}
	return answer{On: true, Reason: "InRollout"}
}

// bucket is a user's place in a flag's rollout, from 0 to 99. It does not depend
// on the percentage, so raising that only adds users. It depends on the flag, so
// that the same users do not get every feature first.
func bucket(flag, user string) int32 {
	sum := sha256.Sum256([]byte(flag + "/" + user)) // a flag's name holds no slash
	return int32(binary.BigEndian.Uint64(sum[:]) % 100)
}
