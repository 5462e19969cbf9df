package aggregate

import "github.com/otelsketch/otelsketch/internal/platform/memory"

// detail says how much of their attributes the points of an entry keep. The less they keep, the longer it may grow.
type detail uint8

const (
	allAttributes detail = iota
	serviceOnly
	noAttributes
)

// reserves has the percentage of the budget that an entry must leave free when it grows, unless its tenant is under its share.
var reserves = [...]int64{allAttributes: 7, serviceOnly: 3, noAttributes: 1}

// maxUnsettled is how many bytes a Meter may count before others must see them.
const maxUnsettled = 256 << 10

// Meter counts what one tenant's entries take during a run of points, with one addition to its account.
type Meter struct {
	Account *memory.Account
	kind    memory.Kind
	percent int64
	// unsettled is not yet in the account. Until it reaches spare, anything may grow.
	unsettled, spare int64
}

// NewMeter returns a Meter of an account of the settings' ledger. Call Settle after use.
func (s *Settings) NewMeter(account *memory.Account, kind memory.Kind) Meter {
	return Meter{Account: account, kind: kind, percent: s.Memory.Capacity() / 100}
}

// Grow counts bytes that are taken, or given back if they are negative.
func (m *Meter) Grow(bytes int) { m.unsettled += int64(bytes) }

// Settle brings the account up to date.
func (m *Meter) Settle() {
	m.Account.Add(m.kind, m.unsettled)
	m.unsettled, m.spare = 0, 0
}

// HasRoom reports whether there is memory for something new, such as an entry with its own attributes.
func (m *Meter) HasRoom() bool { return m.Account.Room(m.kind) > m.unsettled }

// MayGrow reports whether an entry may take more memory.
func (m *Meter) MayGrow(k *Key) bool { return m.unsettled < m.spare || m.measure(k) }

func (m *Meter) measure(k *Key) bool {
	m.Settle()
	free := m.Account.Free()
	m.spare = min(free-reserves[allAttributes]*m.percent, maxUnsettled)
	return m.spare > 0 || free > reserves[k.detail()]*m.percent || m.HasRoom() ||
		k.Overflow && free > 0 && m.Account.IsUnderShare(m.kind)
}
