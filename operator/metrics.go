package operator

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
)

// metrics has no label that names a job or a pod.
type metrics struct {
	controller                                        string
	transitions, refusals, problems, expiries, forced *prometheus.CounterVec
	teardowns                                         *prometheus.HistogramVec
}

func newMetrics(controller string) *metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &metrics{
		controller:  controller,
		transitions: counter("podsteward_transitions_total", "Changes of a job's state.", "from", "to"),
		refusals:    counter("podsteward_refused_transitions_total", "Stale or backward events, by the state that refused them.", "state"),
		problems:    counter("podsteward_issues_total", "Problems with pods.", "kind"),
		expiries:    counter("podsteward_cache_expiries_total", "Live reads of created pods that the informer had not shown.", "found"),
		forced:      counter("podsteward_forced_deletions_total", "Pods deleted by force."),
		teardowns: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "podsteward_teardown_seconds", Help: "Time from a decision to its outcome or to the next attempt.",
			Buckets: prometheus.ExponentialBuckets(1, 2, 12),
		}, []string{"state"}),
	}
}

// with counts whatever the caller has no callback of its own for.
func (m *metrics) with(own podsteward.Metrics) podsteward.Metrics {
	label := func(state lifecycle.State) string { return cmp.Or(string(state), "None") }
	if own.Transition == nil {
		own.Transition = func(from, to lifecycle.State) { m.transitions.WithLabelValues(label(from), label(to)).Inc() }
	}
	if own.Refusal == nil {
		own.Refusal = func(current lifecycle.State) { m.refusals.WithLabelValues(label(current)).Inc() }
	}
	if own.Issue == nil {
		own.Issue = func(kind issues.Kind) { m.problems.WithLabelValues(string(kind)).Inc() }
	}
	if own.Expiry == nil {
		own.Expiry = func(found bool) { m.expiries.WithLabelValues(strconv.FormatBool(found)).Inc() }
	}
	if own.Forced == nil {
		own.Forced = m.forced.WithLabelValues().Inc
	}
	if own.Teardown == nil {
		own.Teardown = func(state lifecycle.State, waited time.Duration) {
			m.teardowns.WithLabelValues(label(state)).Observe(waited.Seconds())
		}
	}
	return own
}

// export puts the metrics in controller-runtime's registry, until the function that it returns is called.
func (m *metrics) export(ctx context.Context, stats func() podcache.Stats) (withdraw func()) {
	collectors := []prometheus.Collector{m.transitions, m.refusals, m.problems, m.expiries, m.forced, m.teardowns}
	for state, count := range map[string]func() int{
		"assumed":  func() int { return stats().Assumed },
		"observed": func() int { return stats().Observed },
		"deleting": func() int { return stats().Deleting },
	} {
		collectors = append(collectors, prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "podsteward_cache_pods", Help: "Pods in the Steward's cache.", ConstLabels: prometheus.Labels{"state": state},
		}, func() float64 { return float64(count()) }))
	}
	registry := prometheus.WrapRegistererWith(prometheus.Labels{"controller": m.controller}, ctrlmetrics.Registry)
	var failed error
	collectors = slices.DeleteFunc(collectors, func(collector prometheus.Collector) bool {
		err := registry.Register(collector)
		failed = cmp.Or(failed, err)
		return err != nil
	})
	if failed != nil { // as when tests run two of one name
		logr.FromContextOrDiscard(ctx).Error(failed, "Some of the jobs' metrics are not exported")
	}
	return func() {
		for _, collector := range collectors {
			registry.Unregister(collector)
		}
	}
}
