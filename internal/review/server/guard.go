package server

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"

	"pathfinder/internal/report"
)

const maxBodyBytes = 64 << 10

// guard lets in only our own page, under the secret path. Checking the host stops a
// site whose name was pointed at this machine. Any port is ours, for an SSH tunnel.
func guard(secret string, next http.Handler) http.Handler {
	next = http.MaxBytesHandler(http.StripPrefix(secret, next), maxBodyBytes)
	policy := report.Policy(true) + "; frame-ancestors 'none'"
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")

		host, origin, path := (&url.URL{Host: r.Host}).Hostname(), r.Header.Get("Origin"), r.URL.Path
		switch {
		case !slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, host):
			http.Error(w, "This server answers only as 127.0.0.1 or localhost.", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host,
			!slices.Contains([]string{"", "none", "same-origin"}, r.Header.Get("Sec-Fetch-Site")):
			http.Error(w, "This server answers only its own page. Paste its address into the address bar.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(path[:min(len(path), len(secret)+1)]), []byte(secret+"/")) != 1:
			http.Error(w, "Open the whole address that pf review printed. It changes at each start.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
