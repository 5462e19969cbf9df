package remote

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	_ "google.golang.org/grpc/encoding/gzip" // for the responses
	"google.golang.org/protobuf/types/known/emptypb"
)

const (
	protobuf       = "application/x-protobuf"
	requestTimeout = time.Minute
)

// client talks to one process.
type client struct {
	http *http.Client
	// url takes OTLP/HTTP, unless there is a connection, whose method takes OTLP/gRPC.
	url, method string
	connection  *grpc.ClientConn
}

func newClient(url string) *client {
	return &client{url: url, http: &http.Client{Transport: &http.Transport{}, Timeout: requestTimeout}}
}

// dial has the client send by gRPC. Its requests must have been through Gzip.
func (c *client) dial(address, method string) (err error) {
	c.method = method
	c.connection, err = grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithCompressor(gzipped{})) //nolint:staticcheck // Its successor would replace gzip for the whole process.
	return err
}

// Send sends requests, one after another.
func (c *client) Send(requests [][]byte) error {
	for _, request := range requests {
		if err := c.send(request); err != nil {
			return err
		}
	}
	return nil
}

func (c *client) send(request []byte) error {
	if c.connection == nil {
		_, err := read(c.http.Post(c.url, protobuf, bytes.NewReader(request)))
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	// Unknown fields are written as they are.
	message := &emptypb.Empty{}
	message.ProtoReflect().SetUnknown(request)
	return c.connection.Invoke(ctx, c.method, message, &emptypb.Empty{})
}

func (c *client) close() {
	c.http.CloseIdleConnections()
	if c.connection != nil {
		_ = c.connection.Close() // It fails only if it is closed.
	}
}

func read(response *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the answer was %s: %q", response.Status, body)
	}
	return string(body), err
}

// Gzip compresses a request as an agent does. Doing that ahead leaves the machine to the process that is measured.
func Gzip(request []byte) []byte {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, _ = w.Write(request) // A buffer takes everything.
	_ = w.Close()
	return compressed.Bytes()
}

// gzipped is gRPC's compressor for requests that have been through Gzip.
type gzipped struct{}

func (gzipped) Type() string { return "gzip" }

func (gzipped) Do(w io.Writer, request []byte) error {
	_, err := w.Write(request)
	return err
}
