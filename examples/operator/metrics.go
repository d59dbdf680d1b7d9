package main

import (
	"cmp"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podcache"
)

// newMetrics registers the Steward's counters. No label names a job or a pod.
func newMetrics(registry prometheus.Registerer) podsteward.Metrics {
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	transitions := counter("podsteward_transitions_total", "Changes of a job's state.", "from", "to")
	refusals := counter("podsteward_refused_transitions_total", "Stale or backward events, by the state that refused them.", "state")
	problems := counter("podsteward_issues_total", "Problems with pods.", "kind")
	expiries := counter("podsteward_cache_expiries_total", "Live reads of created pods that the informer had not shown.", "found")
	forced := counter("podsteward_forced_deletions_total", "Pods deleted by force.")
	teardowns := factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: "podsteward_teardown_seconds", Help: "Time from a decision to its outcome or to the next attempt.",
		Buckets: prometheus.ExponentialBuckets(1, 2, 12),
	}, []string{"state"})

	label := func(state lifecycle.State) string { return cmp.Or(string(state), "None") }
	return podsteward.Metrics{
		Transition: func(from, to lifecycle.State) { transitions.WithLabelValues(label(from), label(to)).Inc() },
		Refusal:    func(current lifecycle.State) { refusals.WithLabelValues(label(current)).Inc() },
		Issue:      func(kind issues.Kind) { problems.WithLabelValues(string(kind)).Inc() },
		Expiry:     func(found bool) { expiries.WithLabelValues(strconv.FormatBool(found)).Inc() },
		Forced:     forced.WithLabelValues().Inc,
		Teardown: func(state lifecycle.State, waited time.Duration) {
			teardowns.WithLabelValues(label(state)).Observe(waited.Seconds())
		},
	}
}

// exportCacheStats registers gauges that call stats at each scrape.
func exportCacheStats(registry prometheus.Registerer, stats func() podcache.Stats) {
	for state, count := range map[string]func() int{
		"assumed":  func() int { return stats().Assumed },
		"observed": func() int { return stats().Observed },
		"deleting": func() int { return stats().Deleting },
	} {
		promauto.With(registry).NewGaugeFunc(prometheus.GaugeOpts{
			Name: "podsteward_cache_pods", Help: "Pods in the Steward's cache.", ConstLabels: prometheus.Labels{"state": state},
		}, func() float64 { return float64(count()) })
	}
}
