package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
)

var (
	errOffline = errors.New("it is not in the cache, and HF_HUB_OFFLINE is set: unset that, or name a local copy")
	errNoFile  = errors.New("it has no file")
)

// client asks the Hub about one repository.
type client struct {
	settings
	kind repoKind
	name string

	reached atomic.Bool // it has had an answer
}

// remoteFile is what the Hub says about a file at a revision.
type remoteFile struct {
	name   string
	commit string
	hash   string // SHA-256 for a large file, Git's SHA-1 for a small one
	size   int64  // 0 if not told
}

var hashPattern = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

func (c *client) stat(ctx context.Context, revision, name string, retries int) (file remoteFile, err error) {
	err = retry(ctx, retries, func() error {
		ctx, cancel := context.WithTimeoutCause(ctx, c.statTimeout,
			fmt.Errorf("no answer in %v (HF_HUB_ETAG_TIMEOUT)", c.statTimeout))
		defer cancel()
		response, err := c.send(ctx, http.MethodHead, revision, name, 0)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		file, err = describe(name, response)
		return err
	})
	return file, err
}

func describe(name string, response *http.Response) (remoteFile, error) {
	header := response.Header
	etag := cmp.Or(header.Get("X-Linked-Etag"), header.Get("ETag"))
	file := remoteFile{
		name:   name,
		commit: header.Get("X-Repo-Commit"),
		hash:   strings.Trim(strings.TrimPrefix(etag, "W/"), `"`),
	}
	file.size, _ = strconv.ParseInt(header.Get("X-Linked-Size"), 10, 64)
	if response.StatusCode == http.StatusOK { // a redirect's length is its own
		file.size = max(file.size, response.ContentLength)
	}
	if !commitPattern.MatchString(file.commit) || !hashPattern.MatchString(file.hash) {
		return remoteFile{}, fmt.Errorf("%s does not answer as the Hub does: it gave no commit and hash for %s",
			response.Request.URL.Host, name)
	}
	return file, nil
}

// send requests a file from an offset on, and turns a refusal into an error.
func (c *client) send(ctx context.Context, method, revision, name string, offset int64) (*http.Response, error) {
	address := c.endpoint.JoinPath(c.kind.prefix+c.name, "resolve", url.PathEscape(revision), (&url.URL{Path: name}).EscapedPath())
	return c.request(ctx, method, address, revision, name, offset)
}

func (c *client) request(ctx context.Context, method string, address *url.URL, revision, name string, offset int64) (*http.Response, error) {
	if c.offline {
		return nil, errOffline
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "pathfinder")
	request.Header.Set("Accept-Encoding", "identity") // sizes and offsets are the file's own
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := (&http.Client{Transport: c, CheckRedirect: c.checkRedirect}).Do(request)
	if err != nil {
		// Unwrapped, because the address may be a signed one.
		return nil, &passingFault{error: fmt.Errorf("cannot reach %s: %w", c.endpoint.Host, errors.Unwrap(err)), unreached: !c.reached.Load()}
	}
	c.reached.Store(true)
	if response.StatusCode >= http.StatusBadRequest {
		response.Body.Close()
		return nil, c.refusal(response, revision, name)
	}
	return response, nil
}

func (c *client) isHub(address *url.URL) bool {
	return address.Scheme == c.endpoint.Scheme && address.Host == c.endpoint.Host
}

// RoundTrip gives the token to the Hub alone. As a header of the first request,
// net/http would pass it on to subdomains and other ports.
func (c *client) RoundTrip(request *http.Request) (*http.Response, error) {
	if c.token != "" && c.isHub(request.URL) {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return http.DefaultTransport.RoundTrip(request)
}

// checkRedirect ends a HEAD at the answer that describes the file, which for most
// files is a redirect to their storage.
func (c *client) checkRedirect(next *http.Request, via []*http.Request) error {
	header := next.Response.Header
	if next.Method == http.MethodHead && header.Get("X-Linked-Etag") != "" && header.Get("X-Repo-Commit") != "" {
		return http.ErrUseLastResponse
	}
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	return nil
}

func (c *client) refusal(response *http.Response, revision, name string) error {
	status, code := response.StatusCode, response.Header.Get("X-Error-Code")
	answer := fmt.Errorf("%s answered %s for %s", response.Request.URL.Host, response.Status, name)
	switch {
	case code == "GatedRepo":
		return fmt.Errorf("it is gated: accept its terms at https://huggingface.co/%s, and set HF_TOKEN to a token of that account", c.kind.prefix+c.name)
	case code == "RevisionNotFound":
		return fmt.Errorf("it has no branch, tag or commit %q", revision)
	case code == "RepoNotFound" || status == http.StatusUnauthorized || status == http.StatusForbidden && name == configName:
		return fmt.Errorf("not found %s (%s): check the name, and if the %s is private, that HF_TOKEN may read it", c.kind.places, response.Status, c.kind.noun)
	case status == http.StatusNotFound && c.isHub(response.Request.URL): // mirrors send no code
		return fmt.Errorf("%w %s", errNoFile, name)
	case status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status >= http.StatusInternalServerError:
		return &passingFault{error: answer, wait: askedWait(response.Header)}
	}
	return answer
}
