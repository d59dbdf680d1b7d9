package members_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
)

type news = func(*members.Table)

func shown(p *corev1.Pod) news   { return func(t *members.Table) { t.Shown(p) } }
func removed(p *corev1.Pod) news { return func(t *members.Table) { t.Removed(p) } }
func read(p *corev1.Pod) news    { return func(t *members.Table) { t.Read(p, now) } }
func assumed(p *corev1.Pod) news { return func(t *members.Table) { t.Assume(p, now) } }

func unanswered(name string, ago time.Duration) news {
	return func(t *members.Table) { t.Unanswered(name, now.Add(-ago)) }
}

func absent(name string) news {
	return func(t *members.Table) { t.ReadAbsent(review(t)[name], now.Add(-time.Minute)) }
}

func listed(wholeNamespace bool, pods ...*corev1.Pod) news {
	return func(t *members.Table) { t.Listed(pods, wholeNamespace, now, now) }
}

func TestWhatIsKnownOfAPod(t *testing.T) {
	createdFor := func(p *corev1.Pod) { p.Annotations = map[string]string{members.CreatedForAnnotation: "s1"} }
	generated := func(p *corev1.Pod) { p.GenerateName = string(names) }
	held := func(p *corev1.Pod) { p.Finalizers = []string{"example.com/x"} }
	older := func(p *corev1.Pod) { p.CreationTimestamp.Time = now.Add(-time.Second) }
	for _, test := range []struct {
		name, origin string
		news         []news
		want         string
	}{
		{name: "a reply is not the informer's word", news: []news{assumed(pod(0, 1))}, want: "0: member 0 unwatched v1"},
		{name: "an informer that is behind undoes no read", news: []news{read(pod(0, 10)), shown(pod(0, 9))}, want: "0: member 0 watched v10"},
		{name: "nor brings a pod back", news: []news{assumed(pod(0, 1)), absent("0"), shown(pod(0, 1))}, want: "0: member 0 gone Vanished"},
		{name: "nor an earlier pod of the name", news: []news{read(pod(0, 5, anotherUID)), removed(pod(0, 3, deleted(0)))}, want: "0: member 0 unwatched v5"},

		{name: "leaving the informer is not going", news: []news{removed(pod(0, 1))}, want: "0: member 0 unwatched doubtful v1"},
		{name: "a final delete is", news: []news{shown(pod(0, 1, succeeded)), removed(pod(0, 2, succeeded, deleted(0)))}, want: "0: member 0 gone finished"},
		{
			name: "unless a finalizer holds the pod", news: []news{shown(pod(0, 1, succeeded)), removed(pod(0, 2, succeeded, deleted(0), held))},
			want: "0: member 0 unwatched doubtful finished v2",
		},
		{name: "a list by labels proves no absence", news: []news{shown(pod(0, 1)), listed(false)}, want: "0: member 0 watched doubtful v1"},
		{name: "a list of the namespace does", news: []news{shown(pod(0, 1)), listed(true)}, want: "0: member 0 gone Vanished"},
		{name: "another pod that is gone has no row", news: []news{shown(pod(0, 1, named("x"))), absent("x")}},

		{name: "a pod without labels is known by its UID", news: []news{shown(pod(0, 1)), read(pod(0, 2, unlabelled))}, want: "0: member 0 unwatched v2"},
		{name: "or its annotation", news: []news{read(pod(0, 1, unlabelled, createdFor))}, want: "0: member 0 unwatched v1"},
		{name: "or its generateName", news: []news{read(pod(0, 1, unlabelled, generated))}, want: "0: member 0 unwatched v1"},
		{name: "a stranger under a member's name is not its pod", news: []news{read(pod(0, 1, unlabelled))}},
		{name: "and shows that its pod is gone", news: []news{shown(pod(0, 1)), read(pod(0, 2, unlabelled, anotherUID))}, want: "0: member 0 gone Vanished"},
		{name: "a name that only looks like a member's is another pod's", news: []news{shown(pod(0, 1, named(string(names)+"00")))}, want: "00: other watched v1"},
		{name: "so is that of a member past the last", news: []news{shown(pod(2, 1))}, want: "2: other watched v1"},

		{name: "a create with no answer may land after a read", news: []news{unanswered(names.Pod("", 0, 0), time.Second), absent("0")}, want: "0: member 0 unanswered"},
		{name: "until its TTL", news: []news{unanswered(names.Pod("", 0, 0), time.Minute), absent("0")}},
		{name: "or its pod is seen", news: []news{unanswered(names.Pod("", 0, 0), 0), shown(pod(0, 1))}, want: "0: member 0 watched v1"},
		{name: "a launch's too", origin: origin.Launched, news: []news{unanswered("a", 0), shown(pod(1, 1, named("a")))}, want: "a: member 1 watched v1"},

		{
			name: "a launched member is its first pod", origin: origin.Launched, news: []news{shown(pod(0, 1, named("b"))), shown(pod(0, 2, named("a"), evicted))},
			want: "a: other watched v2; b: member 0 watched v1",
		},
		{
			name: "which in a list is the oldest", origin: origin.Launched, news: []news{listed(false, pod(0, 1, named("a")), pod(0, 2, named("b"), older))},
			want: "a: other unwatched v1; b: member 0 unwatched v2",
		},
		{
			name: "also once that is gone", origin: origin.Launched, news: []news{shown(pod(0, 1, named("a"))), absent("a"), shown(pod(0, 2, named("b")))},
			want: "a: member 0 gone Vanished; b: other watched v2",
		},
		{
			name: "and if the next one has its name", origin: origin.Launched, news: []news{shown(pod(0, 1, named("a"))), shown(pod(0, 2, named("a"), anotherUID)), absent("a")},
			want: "a: member 0 gone Vanished",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			status := running(2)
			status.PodOrigin = test.origin
			table := tableOf(status, judges)
			for _, tell := range test.news {
				tell(table)
			}
			assert.Equal(t, test.want, describe(table))
		})
	}
}

// The informer lags by any amount and skips states, and reads come at any time. Whatever their
// order, the table must end as the informer alone would have left it.
func TestReadsBetweenTheInformersEventsChangeNoEnding(t *testing.T) {
	type history struct {
		states []*corev1.Pod
		goes   bool
		want   string
	}
	histories := map[string]history{
		"runs":     {[]*corev1.Pod{pod(0, 8), pod(0, 9), pod(0, 10)}, false, "0: member 0 watched v10"},
		"succeeds": {[]*corev1.Pod{pod(0, 8), pod(0, 9), pod(0, 10, succeeded)}, false, "0: member 0 watched finished v10"},
		"is evicted and removed": {
			[]*corev1.Pod{pod(0, 8), pod(0, 9, evicted), pod(0, 10, evicted, deleted(0))}, true, "0: member 0 gone Disrupted",
		},
		"exits 0 when deleted": {
			[]*corev1.Pod{pod(0, 8), pod(0, 9, deleted(30)), pod(0, 10, succeeded, deleted(30))}, false, "0: member 0 watched DeletedByOthers v10",
		},
		"is another pod, and goes": {[]*corev1.Pod{pod(0, 8, named("x")), pod(0, 9, named("x"), deleted(0))}, true, ""},
	}
	for name, h := range histories {
		t.Run(name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, 2))
			for range 300 {
				table := tableOf(running(1), judges)
				last := len(h.states) - 1
				for informer, server := 0, 0; informer <= last; {
					switch rng.IntN(4) {
					case 0:
						server = min(server+1, last)
					case 1:
						table.Read(h.states[server], now)
					case 2:
						review(table)
					case 3:
						if server = max(server, informer); h.goes && informer == last {
							table.Removed(h.states[informer])
						} else {
							table.Shown(h.states[informer])
						}
						informer++
					}
				}
				require.Equal(t, h.want, describe(table))
			}
		})
	}
}
