// Package llm is the llm block: a client for any OpenAI-compatible endpoint
// that pays for each reply once and never passes its budget.
package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"pathfinder/internal/stage"
)

// Kind is the llm block.
var Kind = stage.ServiceKind(stage.Spec{
	Name:    "llm",
	Doc:     "A teacher: the built-in rules, or a model behind an OpenAI-compatible endpoint.",
	Version: 1,
}, func() stage.Service { return New() })

// Rules is the model that is built in, and has no endpoint.
const Rules = "rules"

const openAIHost = "api.openai.com"

// DefaultKeyVariable holds the key for OpenAI's own address, unless a block names another.
const DefaultKeyVariable = "OPENAI_API_KEY"

// Block is a model at an endpoint.
type Block struct {
	Model       string   `pf:"model,required" doc:"\"rules\", or the name of a model at base_url."`
	BaseURL     string   `pf:"base_url,nokey" doc:"The endpoint, such as https://api.openai.com/v1. Data goes nowhere else: there is no default, and redirects are not followed."`
	APIKeyEnv   string   `pf:"api_key_env,nokey" doc:"The environment variable that holds the key. By default OPENAI_API_KEY for OpenAI's own address, and otherwise none."`
	Temperature *float64 `pf:"temperature" min:"0" max:"2" doc:"The sampling temperature. By default the server's."`
	MaxTokens   int      `pf:"max_tokens" min:"1" doc:"The longest reply, thinking included."`
	Concurrency int      `pf:"concurrency,nokey" min:"1" doc:"Requests in flight, over all stages."`
	Timeout     float64  `pf:"timeout,nokey" above:"0" doc:"Seconds to wait for a reply, or for a batch's file."`
	MaxRetries  int      `pf:"max_retries,nokey" min:"0" doc:"Further tries after a time-out, a rate limit or a server error."`
	BudgetUSD   float64  `pf:"budget_usd,nokey" min:"0" doc:"The most that this block may spend, over all runs."`
	Price       *Price   `pf:"price,nokey" doc:"Dollars per million tokens. OpenAI's are known, and local servers are free."`

	ImageSize    int  `pf:"image_size" min:"32" max:"2048" doc:"An image is scaled down to this many pixels on its longer side before it is sent."`
	IgnoreImages bool `pf:"ignore_images" doc:"Sends no images, for a model that reads only text."`

	APIKeyHeader   string `pf:"api_key_header,nokey" enum:"authorization,api-key" doc:"The header that carries the key. Azure's is api-key."`
	MaxTokensField string `pf:"max_tokens_field" enum:"max_completion_tokens,max_tokens" doc:"The name of max_tokens in a request. Ollama knows only max_tokens."`

	RequestsPerMinute int `pf:"requests_per_minute,nokey" min:"0" doc:"The most requests a minute, spaced evenly; 0 for no limit."`
	TokensPerMinute   int `pf:"tokens_per_minute,nokey" min:"0" doc:"The most tokens a minute, at one for four bytes of a request plus max_tokens; 0 for no limit."`

	Batch          bool    `pf:"batch,nokey" doc:"Uses the Batch API: half the price, and up to a day for each round."`
	BatchRequests  int     `pf:"batch_requests,nokey" min:"1" doc:"The most requests in a batch."`
	BatchMegabytes float64 `pf:"batch_megabytes,nokey" above:"0" doc:"The largest input file of a batch."`

	env    stage.Env
	client *client // from Open to Close; nil for the rules
}

// New returns a block with its defaults.
func New() *Block {
	return &Block{
		MaxTokens: 4096, Concurrency: 16, Timeout: 300, MaxRetries: 4, BudgetUSD: 10, ImageSize: 1024,
		APIKeyHeader: "authorization", MaxTokensField: "max_completion_tokens", BatchRequests: 50_000, BatchMegabytes: 100,
	}
}

// IsRules reports whether the block is the built-in teacher.
func (b *Block) IsRules() bool { return b.Model == Rules }

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// Check refuses settings that could send data, a key or money astray. It never
// repeats base_url or api_key_env, where a key may have been pasted.
func (b *Block) Check() error {
	if b.IsRules() {
		return nil
	}
	if b.BaseURL == "" {
		return stage.Invalid("base_url", "The model %q needs a base_url, such as \"https://%s/v1\": data goes only where the pipeline says.", b.Model, openAIHost)
	}
	u, err := url.Parse(b.BaseURL)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return stage.Invalid("base_url", "This must be an http:// or https:// address, such as \"http://localhost:8000/v1\".")
	}
	var problems []error
	if u.User != nil || u.RawQuery != "" {
		problems = append(problems, stage.Invalid("base_url", "The address may hold no password or query. Name the key's variable in api_key_env."))
	}
	if b.APIKeyEnv != "" && !variableName.MatchString(b.APIKeyEnv) {
		problems = append(problems, stage.Invalid("api_key_env", "This is the name of an environment variable, not the key itself."))
	}
	if b.KeyVariable() != "" && u.Scheme == "http" && !isPrivate(b.hostname()) {
		problems = append(problems, stage.Invalid("base_url", "The key would travel to %s unencrypted. Use https://.", b.hostname()))
	}
	if _, known := b.price(); !known {
		problems = append(problems, stage.Invalid("price",
			"The price of %q at %s is not known, so its budget could not be kept. State it in dollars per million tokens, as in price = { input = 2.5, output = 10 }.",
			b.Model, b.hostname()))
	}
	return errors.Join(problems...)
}

func (b *Block) endpoint() string { return strings.TrimRight(b.BaseURL, "/") }

func (b *Block) hostname() string { return (&url.URL{Host: b.Host()}).Hostname() }

// Host implements [stage.Remote].
func (b *Block) Host() string {
	u, err := url.Parse(b.BaseURL)
	if err != nil || b.IsRules() {
		return ""
	}
	return strings.ToLower(u.Host)
}

// Budget implements [stage.Remote].
func (b *Block) Budget() (spentUSD, limitUSD float64) { return b.client.account.total(), b.BudgetUSD }

// KeyVariable implements [stage.Keyed].
func (b *Block) KeyVariable() string {
	if b.hostname() == openAIHost {
		return cmp.Or(b.APIKeyEnv, DefaultKeyVariable)
	}
	return b.APIKeyEnv
}

// isPrivate reports whether a host is this machine or on a private network. It
// goes by the name alone, because validating a pipeline needs no network.
func isPrivate(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsPrivate() || ip.IsUnspecified()
	}
	dot := strings.LastIndexByte(host, '.')
	return dot < 0 || slices.Contains([]string{"localhost", "local", "internal", "lan"}, host[dot+1:])
}

// Prepare puts the endpoint in the cache key, unless the rules leave it unused.
func (b *Block) Prepare(_ context.Context, env stage.Env) (stage.Facts, error) {
	b.env = env
	if b.IsRules() {
		return nil, nil
	}
	return stage.Facts{"endpoint": b.endpoint()}, nil
}

// Open reads the key, which a plan and pulled replies do without, and opens the reply store.
func (b *Block) Open(ctx context.Context) error {
	if b.IsRules() {
		return nil
	}
	var key string
	var keyless error
	if name := b.KeyVariable(); name != "" && !stage.ModeOf(ctx).Planning {
		if key = strings.TrimSpace(os.Getenv(name)); key == "" {
			keyless = fmt.Errorf("no key for %s: the environment variable %s is not set", b.hostname(), name)
		}
	}
	store, err := openStore(filepath.Join(b.env.Store, storeFile))
	if err != nil {
		return err
	}
	if b.client, err = newClient(ctx, b, key, store); err != nil {
		return errors.Join(err, b.Close())
	}
	if b.client.keyless = keyless; keyless != nil && !b.client.hasPulled {
		return errors.Join(keyless, b.Close())
	}
	return nil
}

// Close closes the reply store.
func (b *Block) Close() error {
	if b.client == nil {
		return nil
	}
	c := b.client
	b.client = nil
	return c.close()
}
