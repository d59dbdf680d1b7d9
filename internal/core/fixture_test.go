package core_test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/core"
	"github.com/podsteward/podsteward/internal/core/decide"
	"github.com/podsteward/podsteward/internal/core/ledger"
	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/issues"
	"github.com/podsteward/podsteward/lifecycle"
)

var (
	job = grouping.Job{Namespace: "ns", Project: "team", Name: "train"}
	now = time.Unix(1_800_000_000, 0)
)

func ago(d time.Duration) time.Time     { return now.Add(-d) }
func stamp(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(d)) }

// row is a plan's input, and the plan as [describe] words it. What it leaves out is that of a
// job of two members whose first submission, "s1", entered its state a minute ago.
type row struct {
	name    string
	call    members.Call
	status  lifecycle.Status
	spec    members.Spec
	options members.Options
	policy  members.Policy
	// budget is 3 for the infrastructure, unless retrying has one.
	retrying decide.Policy
	// pods are what the informer has shown for seenFor. listed says that live reads have just shown the same.
	pods    []*corev1.Pod
	seenFor time.Duration
	listed  bool
	// then tells the table what has happened since.
	then        func(*members.Table)
	notes       members.Notes
	step        members.Step
	launch      members.Launch
	claim       string
	predecessor lifecycle.Status

	want string
}

func check(t *testing.T, rows []row) {
	t.Helper()
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			in := r.input()
			next := in.Next()
			assert.Equal(t, r.want, describe(in, &next))
			assert.Equal(t, next, in.Next(), "planning changed its input")
			if s := next.Status; s != nil {
				require.NoError(t, ledger.Check(in.Status, *s))
			}
		})
	}
}

func (r row) withDefaults() row {
	s, spec, o := &r.status, &r.spec, &r.options
	if s.State != "" {
		s.Version, s.Incarnation, s.Run, s.Attempt, s.Submission = 3, "i", 1, cmp.Or(s.Attempt, 1), "s1"
		s.Since, s.Members = cmp.Or(s.Since, stamp(-time.Minute)), max(cmp.Or(s.Members, 2), 0)
		if s.FirstAttempt = cmp.Or(s.FirstAttempt, 1); s.Replacements != "" {
			s.LastEpoch = 1
		}
	}
	if r.call == members.Sync {
		if spec.Members = cmp.Or(spec.Members, int(s.Members)); s.State == "" {
			spec.Members = cmp.Or(spec.Members, 2)
		}
		if spec.Members = max(spec.Members, 0); s.PodOrigin != origin.Adopted {
			spec.PodOrigin = cmp.Or(spec.PodOrigin, s.PodOrigin)
		}
		r.retrying.Budget, spec.LaunchTimeout = cmp.Or(r.retrying.Budget, lifecycle.Retries{Infrastructure: 3}), time.Minute
	}
	o.Backoff, o.MaxBackoff, o.CreateDeadline, o.Retention = 5*time.Second, 5*time.Minute, 30*time.Minute, time.Hour
	o.AssumeTTL, o.DeleteTTL, o.RecoverAttempts = time.Minute, 2*time.Minute, 3
	r.step.Batch, r.step.NewID = cmp.Or(r.step.Batch, 256), "s2"
	return r
}

// noMembers stands for a size of 0, which a row cannot tell from the default.
const noMembers = -1

// input fills a table as the executor does.
func (r row) input() *core.Input {
	r = r.withDefaults()
	table := members.New(grouping.Scheme{}, job)
	in := &core.Input{Matching: r.policy, Retrying: r.retrying, View: members.View{
		Call: r.call, Options: &r.options, Spec: r.spec, Status: r.status, Table: table, Notes: &r.notes, Step: r.step, Launch: r.launch,
		Predecessor: r.predecessor, Claim: r.claim,
	}}
	var rules core.Rules
	review := func(at time.Time) {
		in.Now = at
		in.Review(&rules)
	}
	in.Follow()
	for _, pod := range r.pods {
		table.Shown(pod)
	}
	review(ago(r.seenFor))
	if r.listed {
		table.Listed(slices.Clone(r.pods), true, now, ago(r.options.AssumeTTL))
		r.notes.List.At, r.notes.List.Fresh = cmp.Or(r.notes.List.At, now), true
	}
	review(now)
	if r.then != nil {
		r.then(table)
		review(now)
	}
	// The issue hook has had every issue, unless the row is about that.
	if !strings.HasPrefix(r.want, "announce") {
		for _, row := range table.First(members.ToAnnounce, table.Count(members.ToAnnounce)) {
			table.EditHooks(row, func(log *members.HookLog) { log.Announced = row.Issue })
		}
		review(now)
	}
	r.notes.WaitingSince, r.notes.UnrecordedSince = cmp.Or(r.notes.WaitingSince, now), cmp.Or(r.notes.UnrecordedSince, now)
	r.notes.FirstSeen, r.notes.StaleSince = cmp.Or(r.notes.FirstSeen, r.notes.WaitingSince), cmp.Or(r.notes.StaleSince, now)
	return in
}

// responds is a policy with one answer to every issue.
func responds(response members.Response) decide.Policy {
	return decide.Policy{OnIssue: func(members.Member, issues.Issue) members.Response { return response }}
}

// onEach calls fn for the rows that have a flag.
func onEach(flags members.Flags, fn func(*members.Table, *members.Row)) func(*members.Table) {
	return func(table *members.Table) {
		for _, row := range table.First(flags, table.Count(flags)) {
			fn(table, row)
		}
	}
}

var (
	evidenceSaved = onEach(members.ToSaveEvidence, func(table *members.Table, row *members.Row) {
		table.EditHooks(row, func(log *members.HookLog) { log.Saved, log.SavedUID = row.Issue, row.Pod.UID })
	})
	deletesSent = onEach(members.Remaining, func(table *members.Table, row *members.Row) { table.DeleteSent(row, row.Pod, now) })
)

func heldBack(indexes ...int) func(*members.Table) {
	return onEach(members.Missing, func(table *members.Table, row *members.Row) {
		if slices.Contains(indexes, row.Member) {
			table.HoldBack(row)
		}
	})
}

// describe words a plan. Pods of the current submission go by the ends of their names, a status
// by the fields that change, and times by their distance from now.
func describe(in *core.Input, p *core.Move) string {
	var parts []string
	add := func(when bool, text string) {
		if when {
			parts = append(parts, text)
		}
	}
	rows := func(verb string, rows []*members.Row) {
		for _, r := range rows {
			verb += " " + shorten(r.Name)
		}
		add(len(rows) > 0, verb)
	}
	add(p.ListObjects, "list objects")
	add(p.List, "list")
	add(p.ListNamespace, "list namespace")
	rows("get", p.Get)
	rows("fetch events", p.FetchEvents)
	rows("announce", p.Announce)
	rows("recover", p.Recover)
	rows("save evidence", p.SaveEvidence)
	if p.Refusal != nil {
		add(true, "announce refusal "+string(p.Refusal.Action))
	}
	if p.Status != nil {
		add(true, "write"+changes(in.Status, *p.Status))
	}
	add(p.Launch, "launch")
	add(p.AskAgain, "ask again")
	add(p.Deliver, "deliver")
	for _, obj := range p.DeleteObjects {
		add(true, "delete object "+obj.GetName())
	}
	rows("create", p.Create)
	rows("lift", p.Lift)
	rows("release", p.Release)
	rows("delete", p.Delete)
	if p.Idle() {
		add(p.Blocked != "", strconv.Quote(p.Blocked))
		add(p.Finalized, "finalized")
		add(!p.Wake.IsZero(), "wake in "+p.Wake.Sub(now).String())
		add(p.Err != nil, fmt.Sprint(p.Err))
	}
	return cmp.Or(strings.Join(parts, "; "), "nothing")
}

func changes(from, to lifecycle.Status) string {
	var text strings.Builder
	before, after := reflect.ValueOf(from), reflect.ValueOf(to)
	for i := range after.NumField() {
		name, field := after.Type().Field(i).Name, after.Field(i)
		implied := name == "Message" || name == "Totals" || name == "RecentFailures" || name == "Since" && to.Since.Time.Equal(now) ||
			from.State == "" && slices.Contains([]string{"Version", "Incarnation", "Run", "Attempt", "FirstAttempt"}, name)
		if implied || field.Equal(before.Field(i)) {
			continue
		}
		value := shorten(fmt.Sprint(field))
		if at, ok := reflect.TypeAssert[metav1.Time](field); ok {
			if value = at.Sub(now).String(); at.IsZero() {
				value = ""
			}
		} else if name == "Blocked" && value != "" {
			value = strconv.Quote(value)
		}
		text.WriteString(" " + name + "=" + value)
	}
	return text.String()
}

func shorten(text string) string {
	return strings.NewReplacer(string(namesOf("s1")), "", string(namesOf("s0")), "s0/").Replace(text)
}
