package stories

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

func TestAPodThatGoesJustBeforeTheLastLookKeepsItsCauseAndEvidence(t *testing.T) {
	for reason, script := range map[string]podtest.Script{
		"Disrupted": {Fate: podtest.Preempted, After: 10 * time.Second, StopAfter: 10 * time.Second, StopCode: 143},
		"Failed":    {After: 10 * time.Second, ExitCode: 1},
	} {
		inWorld(t, 1, func(t *testing.T, w *world) {
			w.spec.MaxRetries = &lifecycle.Retries{}
			w.script = func(int, int) podtest.Script { return script }
			var saved []string
			w.opts.Hooks.Evidence = func(_ context.Context, incident podsteward.Incident) error {
				w.locked(func() { saved = append(saved, string(incident.Issue.Kind)) })
				return nil
			}
			w.start()
			name := w.podName(0)
			w.client.Intercept(func(ctx context.Context, r podtest.Request, next func() error) error {
				if r.Verb == "list" && r.Resource == "pods" && len(w.pods()) > 0 {
					w.client.SetLag(time.Minute)
					require.NoError(t, w.cluster.CoreV1().Pods(job.Namespace).Delete(ctx, name, *metav1.NewDeleteOptions(0)))
				}
				return next()
			})

			assert.Equal(t, reason, w.after(15*time.Second).Reason)
			w.locked(func() { assert.Equal(t, []string{reason}, saved) })
		})
	}
}
