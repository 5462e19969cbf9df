package sketchextension

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// contentPolicy lets the page load its own files and nothing else, and makes
// browsers refuse to turn any string into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// guard keeps other web sites from reading the page through its user's browser.
func guard(cfg *Config, next http.Handler) http.Handler {
	// A request without a Host does not come from a browser.
	allowed := []string{"", "localhost", hostname(cfg.Server.NetAddr.Endpoint)}
	for _, host := range cfg.AllowedHosts {
		allowed = append(allowed, hostname(string(host)))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")

		// A site can point a name of its own at this server (DNS rebinding), but has no certificate of ours for it.
		name := hostname(r.Host)
		if _, err := netip.ParseAddr(name); err != nil && !cfg.Server.TLS.HasValue() && !slices.Contains(allowed, name) {
			http.Error(w, fmt.Sprintf("This page is not served under the name %q. Use localhost or an IP address, "+
				"or add the name to allowed_hosts in the sketch extension.", name), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func hostname(hostport string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostport}).Hostname(), "."))
}
