package sketchextension

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/confignet"
	"go.opentelemetry.io/collector/confmap"

	"github.com/otelsketch/otelsketch/internal/platform/option"
)

// Config is the extension's configuration.
type Config struct {
	Server confighttp.ServerConfig `mapstructure:",squash"`
	// AllowedHosts lists the names under which the page may be asked for without TLS,
	// beside localhost, IP addresses and the host of the endpoint.
	AllowedHosts option.Names `mapstructure:"allowed_hosts"`
	// ShownMetadataKeys lists the tenants' metadata whose values are shown. Others can be credentials.
	ShownMetadataKeys option.Names `mapstructure:"shown_metadata_keys"`
}

// Unmarshal implements confmap.Unmarshaler.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	return option.Decode(conf, c, "tls", "auth", "shown_metadata_keys")
}

// Validate reports the first fault in c.
func (c *Config) Validate() error {
	if address := c.Server.NetAddr; address.Transport != confignet.TransportTypeUnix {
		if _, port, err := net.SplitHostPort(address.Endpoint); err != nil || port == "" || strings.Contains(address.Endpoint, "/") {
			return fmt.Errorf("endpoint is %q: write a host and a port, such as %s", address.Endpoint, defaultEndpoint)
		}
	} else if address.Endpoint == "" {
		return errors.New("endpoint is empty: write the path of the socket")
	}
	for _, host := range c.AllowedHosts {
		if hostname(string(host)) == "" || strings.ContainsAny(string(host), "/*, ") {
			return fmt.Errorf("allowed_hosts has %q: write a whole host name and nothing else, such as collector.example.com", host)
		}
	}
	return c.ShownMetadataKeys.Check("shown_metadata_keys")
}
