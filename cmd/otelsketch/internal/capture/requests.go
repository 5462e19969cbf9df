// Package capture reads what the collector's file exporter wrote, and surveys the metrics in it.
package capture

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelsketch/otelsketch/cmd/otelsketch/internal/input"
)

// maxRequestBytes is far above what a receiver accepts.
const maxRequestBytes = 1 << 28

// ErrCutShort says that the last request is incomplete, as it is while a collector still writes the file.
var ErrCutShort = errors.New("it ends in the middle of a request")

// Read calls each for every request in a capture. That is JSON requests one after another or, as
// the file exporter writes protobuf and compressed requests, each after its length in four bytes.
func Read(r io.Reader, each func(pmetric.Metrics)) error {
	plain, err := new(input.Opener).Plain(r)
	if err != nil {
		return err
	}
	next := jsonRequests(plain)
	if head, _ := plain.Peek(1); len(head) == 1 && head[0] < '\t' {
		next = framedRequests(plain)
	}
	// Finding where a request ends takes as long as decoding it, so the next one is read meanwhile.
	var (
		reading sync.WaitGroup
		ahead   request
		readErr error
	)
	readAhead := func() { ahead, readErr = next() }
	defer reading.Wait()
	readAhead()
	for number := 1; ; number++ {
		reading.Wait()
		current, err := ahead, readErr
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("%w, number %d", ErrCutShort, number)
		case err == nil:
			reading.Go(readAhead)
			err = current.decode(each)
		}
		if err != nil {
			return fmt.Errorf("request %d is not OTLP, as the file exporter writes it: %.200s", number, err.Error())
		}
	}
}

// request is one that has yet to be decoded.
type request struct {
	body   []byte
	format pmetric.Unmarshaler
}

func (r request) decode(take func(pmetric.Metrics)) error {
	md, err := r.format.UnmarshalMetrics(r.body)
	if err == nil {
		take(md)
	}
	return err
}

func jsonRequests(r io.Reader) func() (request, error) {
	decoder := json.NewDecoder(r)
	return func() (request, error) {
		var raw json.RawMessage
		err := decoder.Decode(&raw)
		if _, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax && isCutAndPadded(decoder.Buffered(), r) {
			err = io.ErrUnexpectedEOF
		}
		return request{raw, &pmetric.JSONUnmarshaler{}}, err
	}
}

// isCutAndPadded reports whether only a line's end, or the zeros that a crash leaves, follow the beginning of a request.
func isCutAndPadded(buffered, unread io.Reader) bool {
	const padding, maxPadding = "\r\n\x00", 1 << 20
	tail, err := io.ReadAll(io.LimitReader(unread, maxPadding))
	if err != nil || len(tail) == maxPadding || len(bytes.TrimRight(tail, padding)) > 0 {
		return false
	}
	head, _ := io.ReadAll(buffered)
	err = json.NewDecoder(bytes.NewReader(bytes.TrimRight(head, padding))).Decode(new(json.RawMessage))
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

func framedRequests(r *bufio.Reader) func() (request, error) {
	var (
		opener input.Opener
		frame  bytes.Buffer
	)
	return func() (none request, _ error) {
		var size uint32
		if err := binary.Read(r, binary.BigEndian, &size); err != nil {
			return none, err
		}
		frame.Reset()
		if _, err := io.CopyN(&frame, r, int64(size)); err != nil {
			return none, io.ErrUnexpectedEOF
		}
		plain, err := opener.Plain(&frame)
		if err != nil {
			return none, err
		}
		body, err := io.ReadAll(io.LimitReader(plain, maxRequestBytes))
		if err != nil {
			return none, errors.New(err.Error()) // The file itself has not ended.
		}
		if bytes.HasPrefix(body, []byte("{")) {
			return request{body, &pmetric.JSONUnmarshaler{}}, nil
		}
		return request{body, &pmetric.ProtoUnmarshaler{}}, nil
	}
}
