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
	plain, err := input.Plain(r)
	if err != nil {
		return err
	}
	next := jsonRequests(plain)
	if head, _ := plain.Peek(1); len(head) == 1 && head[0] < '\t' {
		next = framedRequests(plain)
	}
	for number := 1; ; number++ {
		md, err := next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("%w, number %d", ErrCutShort, number)
		case err != nil:
			return fmt.Errorf("request %d is not OTLP, as the file exporter writes it: %.200s", number, err.Error())
		}
		each(md)
	}
}

func jsonRequests(r io.Reader) func() (pmetric.Metrics, error) {
	var (
		decoder = json.NewDecoder(r)
		raw     json.RawMessage
	)
	return func() (pmetric.Metrics, error) {
		err := decoder.Decode(&raw)
		if err == nil {
			return decode(raw, &pmetric.JSONUnmarshaler{})
		}
		if _, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax && isCutAndPadded(decoder.Buffered(), r) {
			err = io.ErrUnexpectedEOF
		}
		return pmetric.Metrics{}, err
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

func framedRequests(r *bufio.Reader) func() (pmetric.Metrics, error) {
	var (
		opener      input.Opener
		frame, body bytes.Buffer
	)
	return func() (none pmetric.Metrics, _ error) {
		var size uint32
		if err := binary.Read(r, binary.BigEndian, &size); err != nil {
			return none, err
		}
		frame.Reset()
		body.Reset()
		if _, err := io.CopyN(&frame, r, int64(size)); err != nil {
			return none, io.ErrUnexpectedEOF
		}
		plain, err := opener.Plain(&frame)
		if err != nil {
			return none, err
		}
		if _, err := body.ReadFrom(io.LimitReader(plain, maxRequestBytes)); err != nil {
			return none, errors.New(err.Error()) // The file itself has not ended.
		}
		if bytes.HasPrefix(body.Bytes(), []byte("{")) {
			return decode(body.Bytes(), &pmetric.JSONUnmarshaler{})
		}
		return decode(body.Bytes(), &pmetric.ProtoUnmarshaler{})
	}
}

// decode hides the cause's type, since an EOF within a request is not the end of the file.
func decode(body []byte, u pmetric.Unmarshaler) (pmetric.Metrics, error) {
	md, err := u.UnmarshalMetrics(body)
	if err != nil {
		return md, errors.New(err.Error())
	}
	return md, nil
}
