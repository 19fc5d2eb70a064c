package llm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"golang.org/x/sync/singleflight"

	"pathfinder/internal/stage"
)

// flights are shared by all blocks, since two may differ only in their limits.
var flights singleflight.Group

// buyOnce buys a reply, unless it is stored or on its way.
func (c *client) buyOnce(ctx context.Context, r request) (reply, error) {
	flight := fmt.Sprint(c.block.env.Store, stage.ModeOf(ctx).Refresh, string(r.key[:]))
	shared, err, _ := flights.Do(flight, func() (any, error) {
		var stored reply
		var found bool
		err := c.store.do("read a stored reply", func(tx *transaction) { stored, found = tx.reply(r.key, c.oldest(ctx)) })
		if found || err != nil {
			return stored, err
		}
		return c.buy(ctx, r)
	})
	return shared.(reply), err
}

func (c *client) buy(ctx context.Context, r request) (bought reply, err error) {
	if err := c.slots.Acquire(ctx, 1); err != nil {
		return reply{}, err
	}
	defer c.slots.Release(1) // held through the waits, which slows the run when the server is unwell
	if r, err = c.withPixels(r); err != nil {
		return reply{}, err
	}
	err = c.retry(ctx, func() (err error) {
		bought, err = c.send(ctx, r)
		return err
	})
	return bought, err
}

// send makes one try, and accounts for it.
func (c *client) send(ctx context.Context, r request) (reply, error) {
	// Providers count the longest reply that a request allows towards their limit.
	if err := c.pacer.admit(ctx, float64(r.bytes)/bytesPerToken+float64(r.tokens)); err != nil {
		return reply{}, err
	}
	if err := c.account.reserve(r.worst); err != nil {
		return reply{}, err
	}
	var cost float64
	defer func() { c.account.settle(r.worst, cost) }()
	if err := c.record(r.worst); err != nil {
		return reply{}, err
	}
	_ = c.pacer.awaitResume(ctx) // a pause may have begun since; halted sees an interrupt
	if err := c.halted(ctx); err != nil {
		return reply{}, errors.Join(err, c.record(-r.worst))
	}

	bought, err := c.post(ctx, r.body)
	if mayBeBilled(err) {
		cost = bought.cost(c.price, r.ticket)
	}
	if !neverSent(err) {
		stage.Spend(ctx, 1, cost)
	}
	if err != nil {
		err = c.classify(ctx, err)
		if fault, passing := errors.AsType[*passingFault](err); passing {
			fault.charged = cost > 0
		}
		if failed := c.record(cost - r.worst); failed != nil {
			return reply{}, failed
		}
		return reply{}, err
	}
	c.reached.Store(true)
	c.answers.Add(1)
	c.wasted.Store(0)
	return bought, c.commit("store a reply", func(tx *transaction) {
		tx.putReply(c.block.Model, r.ticket, bought)
		tx.spend(c.account.name, cost-r.worst)
	})
}

func (c *client) record(usd float64) error {
	if usd == 0 {
		return nil
	}
	return c.commit("record spending", func(tx *transaction) { tx.spend(c.account.name, usd) })
}

// commit stops the block if it fails, or every row would buy a reply and lose it.
func (c *client) commit(action string, work func(*transaction)) error {
	if err := c.store.do(action, work); err != nil {
		return c.stop(err)
	}
	return nil
}

// post outlives ctx by a moment, because a request that is left unanswered is
// charged its worst case: a wrong key would be billed for every one in flight.
func (c *client) post(ctx context.Context, body []byte) (reply, error) {
	lingering, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(c.grace, abandon) })()
	var response []byte
	chat := openai.ChatCompletionService{Options: c.options}
	_, err := chat.New(lingering, openai.ChatCompletionNewParams{}, option.WithRequestBody("application/json", body), option.WithResponseBodyInto(&response))
	if err != nil {
		return reply{}, err
	}
	return c.readReply(response)
}
