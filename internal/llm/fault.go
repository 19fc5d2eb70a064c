package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"pathfinder/internal/stage"
)

// declined is a response with a status other than success.
type declined struct {
	status              int
	header              http.Header
	kind, code, message string
}

func (d *declined) Error() string { return http.StatusText(d.status) }

// readDeclined reads errors before the SDK does. It knows only OpenAI's form,
// and loses the status of any other.
func readDeclined(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	response, err := next(request)
	if err != nil || response.StatusCode < 300 {
		return response, err
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<16)) // the status says enough without it
	return nil, newDeclined(response.StatusCode, response.Header, body)
}

func newDeclined(status int, header http.Header, body []byte) *declined {
	detail := gjson.GetBytes(body, "error")
	return &declined{
		status, header, detail.Get("type").Str, detail.Get("code").Str,
		cmp.Or(detail.Get("message").Str, detail.Str, string(body), http.StatusText(status)),
	}
}

// outOfCredit reports whether the account, and not the request, is at fault.
func (d *declined) outOfCredit() bool {
	return d.kind == "insufficient_quota" || d.code == "insufficient_quota" || d.code == "billing_hard_limit_reached" ||
		d.status == http.StatusPaymentRequired
}

func (d *declined) filtered() bool {
	return d.code == "content_filter" || d.code == "content_policy_violation" || d.code == "invalid_prompt"
}

// tooLong knows the words of OpenAI, llama.cpp and vLLM.
func (d *declined) tooLong() bool {
	return d.code == "context_length_exceeded" || d.kind == "exceed_context_size_error" ||
		strings.Contains(d.message, "maximum context length") || d.status == http.StatusRequestEntityTooLarge
}

func (c *client) said(d *declined) string {
	return fmt.Sprintf("HTTP %d: %s", d.status, excerpt(c.redact(d.message)))
}

// classify decides whether a failed try is repeated, rejects its row, or stops
// the run. It wraps nothing from the server, whose words may hold the key.
func (c *client) classify(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if !neverSent(err) {
		c.reached.Store(true)
	}
	api, answered := errors.AsType[*declined](err)
	if !answered {
		return &passingFault{problem: excerpt(c.redact(err.Error()))}
	}
	status, where, said := api.status, c.block.endpoint(), c.said(api)
	switch {
	case api.outOfCredit():
		return c.stop(fmt.Errorf("the account at %s is out of credit (%s). Add some and run again; no reply is bought twice", where, said))
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		if c.key == "" {
			return c.stop(fmt.Errorf("%s wants a key (%s). Name its environment variable in api_key_env", where, said))
		}
		return c.stop(fmt.Errorf("%s refused the key in %s (%s)", where, c.block.KeyVariable(), said))
	case api.filtered():
		return stage.Reject("the provider's content filter blocked the request (%s)", said)
	case api.tooLong():
		return stage.Reject("the request is too long for the model (%s)", said)
	case status == http.StatusRequestTimeout || status == http.StatusConflict || status == http.StatusTooManyRequests || status >= 500:
		return &passingFault{problem: said, header: api.header, limited: status == http.StatusTooManyRequests}
	}
	advice := "Check model and base_url"
	if c.block.Batch {
		advice += ", and that it has a Batch API"
	}
	return c.stop(fmt.Errorf("%s refused a request for the model %q (%s). %s", where, c.block.Model, said, advice))
}

// unsent is a failure to connect, be it of the name, a proxy or TLS.
type unsent struct{ error }

func markUnsent(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	var connecting atomic.Bool
	response, err := next(request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		GetConn: func(string) { connecting.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connecting.Store(false) },
	})))
	if err != nil && connecting.Load() {
		return nil, unsent{err}
	}
	return response, err
}

func neverSent(err error) bool { return errors.As(err, new(unsent)) }

// statusOriginTimeout is Cloudflare's 504.
const statusOriginTimeout = 524

// mayBeBilled reports whether the model may have worked on a try that ended with
// err. It goes on working when a gateway stops waiting for it.
func mayBeBilled(err error) bool {
	if d, answered := errors.AsType[*declined](err); answered {
		return d.status == http.StatusGatewayTimeout || d.status == statusOriginTimeout
	}
	return !neverSent(err)
}

// excerpt makes someone else's words fit on a line.
func excerpt(text string) string {
	return fmt.Sprintf("%.300s", strings.Join(strings.Fields(text), " "))
}
