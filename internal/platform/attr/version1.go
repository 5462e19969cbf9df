package attr

import "slices"

// UpgradeID returns today's ID for a series that version 1 of stored state has under id.
// That version told the types of kept attributes apart. Ranked ones are no part of the sum.
func (s Seed) UpgradeID(id ID, set *Set, ranked []string) ID {
	for level, labels := range set {
		for name, value := range labels.all() {
			if text := printed(value); (value[0] != tagString || text == "") && !slices.Contains(ranked, name) {
				k := key{id: s.Text(keyDomain+Domain(level), name)}
				old := k.exactID([]byte(value))
				id = id.Minus(old).Plus(k.keptID([]byte(text)))
			}
		}
	}
	return id
}
