package memory

import "testing"

func TestWorkBringsNoHeadroomBackAfterConserve(t *testing.T) {
	if !tuning {
		t.Skip("GOGC or GOMEMLIMIT is set")
	}
	Conserve()
	setHeadroom(busyHeadroom)
	if left := headroom.Load(); left != 0 {
		t.Errorf("there are %d bytes of headroom", left)
	}
}
