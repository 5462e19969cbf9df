package merge

import (
	"github.com/otelsketch/otelsketch/internal/metrics/gauge"
	"github.com/otelsketch/otelsketch/internal/metrics/histogram"
	"github.com/otelsketch/otelsketch/internal/platform/memory"
)

// mapEntryBytes is about what a small key and value take in a map.
const mapEntryBytes = 48

var (
	seriesBytes       = memory.SizeOf[series]()
	keptExemplarBytes = memory.SizeOf[exemplar]()
	formBytes         = memory.SizeOf[form]()
	readingBytes      = memory.SizeOf[gauge.Reading]()
	shapeBytes        = memory.SizeOf[histogram.Shape]()
	candidateBytes    = memory.SizeOf[candidate]() + mapEntryBytes/2
)

// Bytes implements aggregate.Entry.
func (s *series) Bytes() int {
	return seriesBytes + memory.Allocated(len(s.winner)) + s.windows[0].bytes() + s.windows[1].bytes() + s.historyBytes()
}

// bytes returns the memory that win refers to.
func (win *window) bytes() int {
	bytes := win.histogram.Bytes() + win.exemplars.bytes() + win.gauges.Bytes()
	if win.shape != nil {
		bytes += shapeBytes
	}
	return bytes
}

func (es *exemplars) bytes() int {
	bytes := cap(es.kept) * keptExemplarBytes
	for i, all := 0, es.kept[:cap(es.kept)]; i < len(all); i++ {
		bytes += cap(all[i].Labels)
	}
	return bytes
}

func (h *history) historyBytes() int {
	bytes := h.exponential.Bytes() + h.explicit.Bytes() + h.combiner.Bytes()
	if h.form != nil {
		// Its bounds are mostly its sources' own.
		bytes += formBytes
	}
	if h.carried != nil {
		bytes += readingBytes
	}
	return bytes
}

// measure returns the memory of a new family.
func (f *family) measure() int {
	// It will be in two maps.
	bytes := memory.SizeOf[family]() + 2*mapEntryBytes + memory.Allocated(len(f.name)) + len(f.main.Unit) + memory.Allocated(len(f.main.Description))
	for _, d := range f.descriptors() {
		if d.Name != f.name {
			bytes += memory.Allocated(len(d.Name))
		}
	}
	return bytes
}

func (c *contest) bytes() int64 {
	// The first makes its family's map.
	const smallMapBytes = 256
	if len(c.family.rule.Per) == 0 {
		return int64(memory.SizeOf[contest]() + smallMapBytes)
	}
	return int64(memory.SizeOf[contest]() + mapEntryBytes + memory.Allocated(len(c.group)))
}

// measure returns how much the keeper has grown since the last call, for the caller to count.
func (top *topKeeper) measure() (grown int) {
	grown = top.lists + top.keeper.Bytes() - top.bytes
	top.bytes += grown
	return grown
}

// recount brings the account up to date with all of the keeper.
func (top *topKeeper) recount() {
	top.lists = memory.SizeOf[topKeeper]() + 4*mapEntryBytes + 2*memory.Allocated(8*len(top.slots)) + cap(top.stored)
	for key := range top.winners {
		top.lists += mapEntryBytes + memory.Allocated(len(key))
	}
	top.account.Add(memory.Series, int64(top.measure()))
}
