package histogram

// A baseline's counts are packed in width words each, the low word first.
const wordBits = 16

func pack(words []uint16, counts []uint64, width int) {
	for w := range width {
		for i, n := range counts {
			words[i*width+w] = uint16(n >> (w * wordBits))
		}
	}
}

func unpack(counts []uint64, words []uint16, width int) {
	clear(counts)
	for w := range width {
		for i := range counts {
			counts[i] |= uint64(words[i*width+w]) << (w * wordBits)
		}
	}
}

// swap stores counts in words of width 1 or 2, and leaves their increase in counts.
// Its result has bits beyond that width if a count fell or did not fit.
func swap(words []uint16, counts []uint64, width int) (anyBits uint64) {
	if width == 1 {
		words = words[:len(counts)]
		for i, n := range counts {
			increase := n - uint64(words[i])
			words[i], counts[i] = uint16(n), increase
			anyBits |= n | increase
		}
		return anyBits
	}
	for i, n := range counts {
		pair := words[2*i : 2*i+2 : 2*i+2]
		increase := n - uint64(uint32(pair[0])|uint32(pair[1])<<wordBits)
		pair[0], pair[1], counts[i] = uint16(n), uint16(n>>wordBits), increase
		anyBits |= n | increase
	}
	return anyBits
}

// unswap undoes swap. The old counts fitted, so their low words are all of them.
func unswap(words []uint16, counts []uint64, width int) {
	for i, increase := range counts {
		var count [1]uint64
		unpack(count[:], words[i*width:], width)
		count[0] = (count[0] - increase) & (1<<(width*wordBits) - 1)
		pack(words[i*width:], count[:], width)
		counts[i] = count[0] + increase
	}
}
