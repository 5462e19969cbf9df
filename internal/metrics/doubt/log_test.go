package doubt

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"
)

func TestCasesAddUpAndTheOldestLeaveTheList(t *testing.T) {
	log := NewLog(zap.NewNop())
	busy := Case{Reason: Fall, Service: "busy", Metric: "calls"}
	for i := range 2 * casesPerReason {
		log.Add(busy, 2)
		log.Add(Case{Reason: Fall, Service: fmt.Sprint(i)}, 1)
	}
	entries := log.Entries()
	assert.Len(t, entries, casesPerReason)
	assert.Equal(t, busy, entries[0].Case)
	assert.EqualValues(t, 4*casesPerReason, entries[0].Points)
	assert.Equal(t, fmt.Sprint(casesPerReason+1), entries[1].Service)
	assert.EqualValues(t, 6*casesPerReason, log.Points()[Fall])
}

func TestEveryReasonHasALabelACauseAndARemedy(t *testing.T) {
	for reason := None + 1; reason < Reasons; reason++ {
		assert.NotContains(t, []string{reason.String(), reason.Cause(), reason.Remedy()}, "", int(reason))
	}
}
