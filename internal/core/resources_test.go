package core_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/internal/core/members"
	"github.com/podsteward/podsteward/lifecycle"
)

var hasResources = members.Options{HasResources: true}

func object(name, submission string) members.Object {
	return members.Object{Object: &metav1.ObjectMeta{Name: name}, Submission: submission}
}

func going(name string) members.Object {
	return members.Object{Object: &metav1.ObjectMeta{Name: name, DeletionTimestamp: ptr.To(stamp(0))}}
}

func objects(all ...members.Object) members.Notes {
	return members.Notes{List: members.List{Objects: all, ObjectsListed: true}}
}

var objectsUnlisted = members.Notes{List: members.List{ObjectsFailure: "403"}}

func TestOtherKinds(t *testing.T) {
	check(t, []row{
		{
			name:   "are listed for a teardown",
			status: aborting, options: hasResources,
			want: "list objects; list",
		},
		{
			name:   "are not shown gone by a list of pods alone, such as that of ReleaseOrphans",
			status: aborting, options: hasResources, listed: true,
			want: "list objects; list",
		},
		{
			name: "stay if Finalize finds no record, though Sync has listed them",
			call: members.Finalize, options: hasResources, listed: true, notes: objects(object("claim", "")),
			want: "finalized",
		},
		{
			name:   "are not listed for a decision",
			status: running, options: hasResources, pods: oneEvicted,
			want: "list",
		},
		{
			name:   "of the whole job outlast a restart",
			status: lifecycle.Status{State: lifecycle.Restarting}, options: hasResources, listed: true, notes: objects(object("claim", ""), object("service", "s1")),
			want: "delete object service",
		},
		{
			name:   "go with the outcome",
			status: lifecycle.Status{State: lifecycle.Succeeding}, options: hasResources, listed: true, notes: objects(object("claim", "")),
			want: "delete object claim",
		},
		{
			name:   "that are going do not hold a success back",
			status: lifecycle.Status{State: lifecycle.Succeeding}, options: hasResources, listed: true, notes: objects(going("claim")),
			want: "write State=Succeeded",
		},
		{
			name:   "that are going hold the next submission back",
			status: lifecycle.Status{State: lifecycle.Restarting}, options: hasResources, listed: true, notes: objects(going("claim")),
			want: `write Blocked="Waiting for 1 other resources to go, claim among them."`,
		},
		{
			name:   "that cannot be listed hold the outcome back",
			status: aborting, options: hasResources, listed: true, notes: objectsUnlisted,
			want: `write Blocked="403"`,
		},
	})
}

func TestAPodWaitsForItsPossibleOwners(t *testing.T) {
	check(t, []row{
		{
			name:   "not if the Steward created it",
			status: aborting, options: hasResources, pods: pods(pod(0), pod(7, named("executor"))), listed: true, notes: objectsUnlisted,
			want: "delete 0",
		},
		{
			name:   "while they cannot be listed",
			status: aborting, options: hasResources, pods: pods(pod(7, named("executor"))), listed: true, notes: objectsUnlisted,
			want: `write Blocked="403"`,
		},
		{
			name:   "while they cannot be deleted",
			status: aborting, options: hasResources, pods: pods(pod(7, named("executor"))), listed: true,
			notes: objects(object("owner", "s1")), step: members.Step{Stopped: members.DeletingObjects, Failure: "500"},
			want: `write Blocked="500"`,
		},
		{
			name:   "until they are going",
			status: aborting, options: hasResources, pods: pods(pod(7, named("executor"))), listed: true, notes: objects(going("owner")),
			want: "delete executor",
		},
	})
}
