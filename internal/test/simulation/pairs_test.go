package simulation

import (
	"slices"

	"github.com/podsteward/podsteward"
)

// feature is something that a job or its controller can have. Two that have the same choice exclude each other.
type feature struct {
	name, choice string
	// needsPod says that it takes pods which the Steward creates.
	needsPod bool
	isOn     func(settings, owner) bool
}

var allOfTheFeatures = []feature{
	{name: "launch", choice: "source", isOn: func(_ settings, o owner) bool { return o.Source == launched }},
	{name: "adoption", isOn: func(_ settings, o owner) bool { return o.Adopt != "" }},
	{name: "replacement", choice: "response", needsPod: true, isOn: func(_ settings, o owner) bool { return o.Replace }},
	{name: "a response", choice: "response", isOn: func(_ settings, o owner) bool { return o.Answer != podsteward.DefaultResponse }},
	{name: "groups", choice: "shape", needsPod: true, isOn: func(_ settings, o owner) bool { return o.hasGroups() }},
	{name: "retries that learn", isOn: func(_ settings, o owner) bool { return o.Learns }},
	{name: "tracking", needsPod: true, isOn: func(_ settings, o owner) bool { return o.TrackPods }},
	{name: "gates", needsPod: true, isOn: func(_ settings, o owner) bool { return o.GatedStart }},
	{name: "startup order", needsPod: true, isOn: func(_ settings, o owner) bool { return o.Ordered }},
	{name: "followers", choice: "shape", isOn: func(_ settings, o owner) bool { return o.Driver }},
	{name: "deadline", isOn: func(_ settings, o owner) bool { return o.Deadline > 0 }},
	{name: "suspension", isOn: func(_ settings, o owner) bool { return o.Suspend }},
	{name: "restart key", isOn: func(_ settings, o owner) bool { return o.Key != "" }},
	{name: "rerun", isOn: func(_ settings, o owner) bool { return o.Rerun }},
	{name: "chosen IDs", isOn: func(_ settings, o owner) bool { return o.OwnIDs }},
	{name: "probes", isOn: func(_ settings, o owner) bool { return o.Probed }},
	{name: "sidecars", isOn: func(_ settings, o owner) bool { return o.Sidecar }},
	{name: "proxies", isOn: func(s settings, _ owner) bool { return s.Inject > 0 }},
	{name: "evidence", isOn: func(s settings, _ owner) bool { return s.Evidence }},
	{name: "recovery", isOn: func(s settings, _ owner) bool { return s.Recover }},
	{name: "outcome hook", isOn: func(s settings, _ owner) bool { return s.Outcome }},
	{name: "resources", isOn: func(s settings, _ owner) bool { return s.Resources }},
	{name: "hold", isOn: func(s settings, _ owner) bool { return s.Hold > 0 }},
	{name: "force", isOn: func(s settings, _ owner) bool { return s.Force }},
	{name: "until stopped", isOn: func(s settings, _ owner) bool { return s.stops() }},
	{name: "cached store", choice: "store", isOn: func(s settings, _ owner) bool { return s.Store == cachedStore }},
	{name: "custom resource store", choice: "store", isOn: func(s settings, _ owner) bool { return s.Store == customStore }},
}

func (f feature) excludes(other feature) bool {
	if f.name == "adoption" && other.name == "groups" {
		return true
	}
	return f.choice != "" && f.choice == other.choice || f.choice == "source" && other.needsPod
}

func (f feature) with(other feature) string { return f.name + " with " + other.name }

func (t tally) addPairs(s settings, o owner) {
	on := slices.DeleteFunc(slices.Clone(allOfTheFeatures), func(f feature) bool { return !f.isOn(s, o) })
	for i, f := range on {
		for _, other := range on[i+1:] {
			t.add(pairs, f.with(other))
		}
	}
}

func (t tally) missingPairs() (missing []string) {
	for i, f := range allOfTheFeatures {
		for _, other := range allOfTheFeatures[i+1:] {
			if !f.excludes(other) && t[topic{pairs, f.with(other)}] == 0 {
				missing = append(missing, f.with(other))
			}
		}
	}
	return missing
}
