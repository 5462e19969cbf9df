package attr

import "slices"

const (
	firstSurveys = 16
	surveyEvery  = 128
)

// IsSurvey reports whether the nth look at some input should read the names that no rule wants, of which
// one may be what a rule meant. That is slow, so only the first looks do, and one of many after them.
func IsSurvey(n uint64) bool { return n <= firstSurveys || n%surveyEvery == 0 }

// Listener learns which attributes arrive, at no cost for each one that is scanned.
type Listener interface {
	// Attribute is called for a name that is new to a Scanner. It returns the indexes of the rules that wait for it.
	Attribute(name string) (waiting []int)
	// Carried is called once for each of those, when the input of that rule has had the attribute.
	Carried(rule int, name string)
}

// listening is the part of a Scanner that serves its Listener.
type listening struct {
	awaited []awaitedKey
	// reported is the number of the last set that Report has covered.
	reported, uses uint64
}

type awaitedKey struct {
	*key
	rule int
}

func (s *Scanner) announce(k *key) {
	if s.Listener != nil {
		for _, rule := range s.Listener.Attribute(k.name) {
			s.awaited = append(s.awaited, awaitedKey{k, rule})
		}
	}
}

func (s *Scanner) surveys() bool {
	s.uses++
	return IsSurvey(s.uses)
}

// Report tells the Listener what the sets since the last Report have carried. Call it before the selections change.
func (s *Scanner) Report() {
	if len(s.awaited) > 0 {
		s.reportAwaited()
	}
	s.reported = s.set
}

func (s *Scanner) reportAwaited() {
	s.awaited = slices.DeleteFunc(s.awaited, func(a awaitedKey) bool {
		carried := a.set > s.reported && slices.ContainsFunc(s.selections, func(sel *Selection) bool { return sel.rule == a.rule })
		if carried {
			s.Listener.Carried(a.rule, a.name)
		}
		return carried
	})
}
