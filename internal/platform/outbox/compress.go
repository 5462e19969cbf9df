package outbox

import (
	"bytes"

	"github.com/klauspost/compress/s2"

	"github.com/otelsketch/otelsketch/internal/platform/memory"
)

// maxBodyBytes is far above any request that is made here.
const maxBodyBytes = 1 << 30

// Compress makes the outbox compress the requests that have to wait, and list them in a ledger.
// Merged output repeats its attributes many times over, so this keeps a flush smaller than the series behind it.
// Call it before any other method. Bodies in the Backlog are then not for the owner to read.
func (o *Outbox[T]) Compress(ledger *memory.Ledger) { o.ledger = ledger }

func (o *Outbox[T]) compress(request *Request) {
	if o.ledger != nil && !request.compressed {
		request.Body, request.compressed = bytes.Clone(s2.EncodeBetter(nil, request.Body)), true
	}
}

// unmarshal returns the data of a request.
func (o *Outbox[T]) unmarshal(r *Request) (none T, err error) {
	body := r.Body
	if r.compressed {
		if size, err := s2.DecodedLen(body); err != nil || size > maxBodyBytes {
			return none, s2.ErrCorrupt
		}
		if body, err = s2.Decode(nil, body); err != nil {
			return none, err
		}
	}
	return o.route.Unmarshal(body)
}
