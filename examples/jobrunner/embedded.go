package main

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/podsteward/podsteward/podtest"
)

const runTime = time.Second

// faults gives the script of the job's nth pod, for each value of -fault. The
// pods of later attempts succeed.
var faults = map[string]func(n int) podtest.Script{
	"preemption": func(n int) podtest.Script {
		if n == 0 {
			return podtest.Script{Fate: podtest.Preempted, After: runTime / 2, StopAfter: runTime, StopCode: 143}
		}
		return podtest.Script{After: runTime / 4, ExitCode: 1} // seen first, and yet not the cause
	},
	// The peers outlive it, so -replace can mend it.
	"lone-preemption": func(n int) podtest.Script {
		if n == 0 {
			return podtest.Script{Fate: podtest.Preempted, After: runTime / 2, StopCode: 143}
		}
		return podtest.Script{After: 2 * runTime}
	},
	"bad-image": func(int) podtest.Script {
		return podtest.Script{Fate: podtest.Waits, Reason: "InvalidImageName", Message: "the image name is not a valid reference"}
	},
	// The restart waits for this pod until -force-after ends the wait.
	"will-not-stop": func(n int) podtest.Script {
		if n == 0 {
			return podtest.Script{Fate: podtest.Preempted, After: runTime / 2, WillNotStop: true}
		}
		return podtest.Script{Fate: podtest.Runs}
	},
}

func faultNames() string {
	return strings.Join(slices.Sorted(maps.Keys(faults)), ", ")
}

// embeddedCluster runs an in-process cluster until ctx ends.
func embeddedCluster(ctx context.Context, opts options, fail context.CancelCauseFunc) (kubernetes.Interface, error) {
	created := 0
	cluster, err := podtest.New(podtest.Options{Kubelet: func(*corev1.Pod) podtest.Script {
		n := created
		created++
		if fault := faults[opts.fault]; fault != nil && n < opts.pods {
			return fault(n)
		}
		return podtest.Script{After: runTime}
	}})
	if err != nil {
		return nil, err
	}
	go func() { fail(cluster.Run(ctx)) }()
	return cluster, nil
}
