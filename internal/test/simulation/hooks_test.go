package simulation

import (
	"context"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// hooks are requests like any other, so the network and its obstacles reach them.
func (p *process) hooks() podsteward.Hooks {
	hooks := podsteward.Hooks{Timeout: hookTimeout}
	if p.Evidence {
		hooks.Evidence = p.saveEvidence
	}
	if p.Recover {
		hooks.Recover = p.tryRecovery
	}
	if p.Events {
		hooks.Events = podsteward.FetchEvents(p.client.CoreV1())
	}
	if p.Outcome {
		hooks.Outcome = p.deliverOutcome
	}
	return hooks
}

// saveEvidence lets some pods recover meanwhile.
func (p *process) saveEvidence(ctx context.Context, i podsteward.Incident) error {
	return p.transmit(ctx, podtest.Request{Verb: "create", Resource: evidenceHook, Name: identify(i.Pod)}, func() error {
		p.mayRecover(i.Pod, 0.2)
		return nil
	})
}

func (p *process) tryRecovery(ctx context.Context, i podsteward.Incident) (bool, error) {
	cures := p.dice.roll("recovery", i.PodName).chance(0.4)
	return cures, p.transmit(ctx, podtest.Request{Verb: "create", Resource: recoverHook, Name: identify(i.Pod)}, func() error {
		if cures {
			p.mayRecover(i.Pod, 1)
		}
		return nil
	})
}

func (p *process) deliverOutcome(ctx context.Context, _ grouping.Job, status lifecycle.Status) error {
	return p.transmit(ctx, podtest.Request{Verb: "create", Resource: outcomeHook}, func() error {
		p.locked(func() { p.recordLocked(outcomeDelivered{p.serving, status}) })
		return nil
	})
}
