package budget

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestRescueShare(t *testing.T) {
	for name, c := range map[string]struct {
		eachSecond Charge
		want       float64
	}{
		"failures fit in half the budget": {Charge{Kept: 100, Failed: 40, Rescued: 36}, 1},
		"even when the rest is over":      {Charge{Kept: 150, Failed: 40, Rescued: 36}, 1},
		"ten times as many fail":          {Charge{Kept: 95, Failed: 500, Rescued: 45}, 0.1},
		"rescued sessions fill the half":  {Charge{Kept: 95, Failed: 500, Rescued: 60}, 0},
		"running sessions fill the whole": {Charge{Kept: 120, Failed: 500, Rescued: 10}, 0},
	} {
		controller := Controller{Budget: 100}
		for tick := range 2000 {
			controller.Advance(time.Duration(tick) * 100 * time.Millisecond)
			controller.Charge(c.eachSecond, 0.1)
		}
		assert.InDelta(t, c.want, controller.RescueShare(), 0.001, name)
	}
}

func TestABatchIsNoTrend(t *testing.T) {
	for _, every := range []int{1, 5} {
		controller := Controller{Budget: 100}
		batch := Charge{Offered: 1000, Kept: 100, Running: 100}
		without := controller
		for second := 0; second < 300; second += every {
			controller.Advance(time.Duration(second) * time.Second)
			controller.Charge(batch, float64(every))
			without.Advance(time.Duration(second) * time.Second)
			without.Charge(Charge{Offered: batch.Offered, Kept: batch.Kept}, float64(every))
		}
		assert.InEpsilon(t, without.Share(), controller.Share(), 0.01, every)
	}
}
