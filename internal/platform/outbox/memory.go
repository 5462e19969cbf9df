package outbox

import (
	"bytes"

	"github.com/klauspost/compress/s2"

	"github.com/otelsketch/otelsketch/internal/platform/memory"
)

// Compress makes the outbox compress the requests that have to wait, and count them in a ledger.
// Merged output repeats its attributes many times over, so this keeps a flush smaller than the series behind it.
// Call it before any other method. Bodies in the Backlog are then not for the owner to read.
func (o *Outbox[T]) Compress(ledger *memory.Ledger) { o.ledger = ledger }

func (o *Outbox[T]) compress(request *Request) {
	if o.ledger != nil && !request.compressed {
		request.Body, request.compressed = bytes.Clone(s2.Encode(nil, request.Body)), true
	}
}

// plainBody returns the body as it was marshalled.
func (r *Request) plainBody() []byte {
	if !r.compressed {
		return r.Body
	}
	// It has never left the process, so it cannot be damaged.
	body, _ := s2.Decode(nil, r.Body)
	return body
}
