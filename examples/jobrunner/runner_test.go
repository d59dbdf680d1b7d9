package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/podtest"
)

// fixture is an in-process cluster that outlives the controllers of one job. Its pods run for a minute.
type fixture struct {
	t       *testing.T
	cluster *podtest.Cluster
	opts    options
	stderr  bytes.Buffer
}

func inBubble(t *testing.T, test func(*testing.T, *fixture), args ...string) {
	opts, err := parseFlags(append([]string{"-pods", "2", "-evidence", t.TempDir()}, args...), io.Discard)
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		cluster, err := podtest.New(podtest.Options{Controllers: true, Kubelet: func(*corev1.Pod) podtest.Script {
			return podtest.Script{After: time.Minute}
		}})
		require.NoError(t, err)
		go func() { _ = cluster.Run(t.Context()) }()
		test(t, &fixture{t: t, cluster: cluster, opts: opts})
	})
}

func (f *fixture) printer() *printer { return &printer{stdout: io.Discard, stderr: &f.stderr} }

// follow runs a controller, which gets SIGTERM after limit.
func (f *fixture) follow(client *podtest.Client, limit time.Duration) (lifecycle.State, error) {
	ctx, cancel := context.WithTimeout(f.t.Context(), limit)
	defer cancel()
	return followOn(ctx, client, f.opts, nil, f.printer())
}

// launch is follow with a function in place of the file of -launch.
func (f *fixture) launch(limit time.Duration, launch func(context.Context, grouping.Submission) error) (lifecycle.Status, error) {
	ctx, cancel := context.WithTimeout(f.t.Context(), limit)
	defer cancel()
	f.opts.launch = "/bin/sh"
	c, err := newRunner(ctx, f.cluster, f.opts, f.printer())
	if err != nil {
		return lifecycle.Status{}, err
	}
	c.spec.Launch = launch
	_, runErr := c.run(ctx, nil)
	status, err := c.controller.Steward.Status(f.t.Context(), f.opts.job)
	require.NoError(f.t, err)
	return status, runErr
}

func (f *fixture) createMembers(ctx context.Context, submission grouping.Submission) error {
	for i := range f.opts.pods {
		pod := f.opts.template.DeepCopy()
		pod.GenerateName = "launched-"
		if err := (grouping.Scheme{}).Stamp(pod, submission, strconv.Itoa(i)); err != nil {
			return err
		}
		if _, err := f.cluster.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

func (f *fixture) pods() []corev1.Pod {
	list, err := f.cluster.CoreV1().Pods("").List(f.t.Context(), metav1.ListOptions{})
	require.NoError(f.t, err)
	return list.Items
}

func (f *fixture) records() []corev1.ConfigMap {
	list, err := f.cluster.CoreV1().ConfigMaps("").List(f.t.Context(), metav1.ListOptions{})
	require.NoError(f.t, err)
	return list.Items
}

func TestADenialEndsTheRunOnlyIfItLasts(t *testing.T) {
	for _, call := range []struct{ verb, resource string }{
		{"get", "configmaps"}, {"patch", "configmaps"}, {"list", "pods"}, {"watch", "pods"}, {"watch", "configmaps"},
		{"create", "pods"}, {"patch", "pods"}, {"", ""},
	} {
		for _, lasts := range []time.Duration{999 * time.Millisecond, time.Hour} {
			inBubble(t, func(t *testing.T, f *fixture) {
				client := f.cluster.NewClient("jobrunner")
				denial := apierrors.NewForbidden(corev1.Resource(call.resource), "", fmt.Errorf("User %q cannot %s resource %q", "u", call.verb, call.resource))
				defer time.AfterFunc(lasts, client.Intercept(podtest.Fail(call.verb, call.resource, -1, denial))).Stop()

				state, err := f.follow(client, 2*time.Minute)

				if lasts < time.Second {
					require.NoError(t, err, call)
					assert.Equal(t, lifecycle.Succeeded, state, call)
				} else {
					assert.ErrorIs(t, err, denial, call)
				}
			}, "-gate")
		}
	}
}

func TestAMissingRightToWatchEndsEvenAShortJobBeforeItStarts(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		client := f.cluster.NewClient("jobrunner")
		client.Intercept(podtest.Fail("watch", "configmaps", -1, apierrors.NewUnauthorized("no")))
		_, err := f.follow(client, time.Hour)
		assert.True(t, denied(err), err)
		assert.Empty(t, f.pods())
	})
}

func TestAServerThatRestartsTwiceDoesNotEndTheRun(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		client := f.cluster.NewClient("jobrunner")
		for _, at := range []time.Duration{10 * time.Second, 20 * time.Second} {
			time.AfterFunc(at, func() {
				time.AfterFunc(900*time.Millisecond, client.Intercept(podtest.Fail("", "", -1, apierrors.NewUnauthorized("starting"))))
				client.DropWatches(podtest.Closed)
			})
		}
		state, err := f.follow(client, time.Hour)
		require.NoError(t, err)
		assert.Equal(t, lifecycle.Succeeded, state)
	})
}

func TestDeletingTheConfigMapFreesTrackedPods(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		time.AfterFunc(10*time.Second, func() {
			assert.NotEmpty(t, f.pods()[0].Finalizers)
			assert.NoError(t, f.cluster.CoreV1().ConfigMaps("default").Delete(t.Context(), f.records()[0].Name, metav1.DeleteOptions{}))
		})
		_, err := f.follow(f.cluster.Client, time.Hour)
		assert.True(t, apierrors.IsNotFound(err), err)
		time.Sleep(10 * time.Second)
		assert.Empty(t, f.pods())
	}, "-track")
}

func TestSIGTERMLetsALaunchReturnAndRecordsIt(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		launches := 0
		slow := func(ctx context.Context, submission grouping.Submission) error {
			launches++
			time.Sleep(20 * time.Second)
			return f.createMembers(ctx, submission)
		}
		status, err := f.launch(10*time.Second, slow)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.True(t, status.LaunchDone)

		status, err = f.launch(time.Hour, slow)
		require.NoError(t, err)
		assert.Equal(t, lifecycle.Succeeded, status.State)
		assert.Equal(t, 1, launches)
	})
}

func TestAdoptionTakesOverOnlyPodsThatExist(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		require.NoError(t, f.createMembers(t.Context(), grouping.Submission{Job: f.opts.job, ID: "theirs"}))
		never := func(context.Context, grouping.Submission) error { t.Error("launched"); return nil }

		f.opts.adopt = "mistyped"
		_, err := f.launch(time.Hour, never)
		require.ErrorContains(t, err, "nothing to adopt")
		f.opts.adopt, f.opts.pods = "theirs", 3
		_, err = f.launch(time.Hour, never)
		require.ErrorContains(t, err, "no pod for member 2")
		assert.Empty(t, f.records())

		f.opts.pods = 2
		status, err := f.launch(time.Hour, never)
		require.NoError(t, err)
		assert.Equal(t, lifecycle.Succeeded, status.State)
		assert.Equal(t, "theirs", status.Submission)
		assert.Len(t, f.pods(), 2)
	})
}

func TestPodsThatHaveTheJobsLabelsStayUntilTheUserAborts(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		require.NoError(t, f.createMembers(t.Context(), grouping.Submission{Job: f.opts.job, ID: "theirs"}))
		_, err := f.follow(f.cluster.Client, time.Hour)
		require.ErrorContains(t, err, "-abort deletes them")
		assert.Len(t, f.pods(), 2)

		f.opts.abort = true
		state, err := f.follow(f.cluster.Client, time.Hour)
		require.NoError(t, err)
		assert.Equal(t, lifecycle.Aborted, state)
		assert.Empty(t, f.pods())
	})
}

func TestOnlyABudgetThatWasGivenIsSet(t *testing.T) {
	for args, want := range map[string]*lifecycle.Retries{"-json": nil, "-retries=3": {Infrastructure: 3}, "-retries=0": {}} {
		inBubble(t, func(t *testing.T, f *fixture) {
			_, err := f.follow(f.cluster.Client, time.Hour)
			require.NoError(t, err)
			record := &f.records()[0]
			stored, err := readDefinition(record)
			require.NoError(t, err)
			assert.Equal(t, want, stored.spec(podsteward.Spec{}, record).MaxRetries)
		}, args)
	}
}

func TestAJobDoesNotChangeTheSourceOfItsPodsByAccident(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		_, err := f.launch(10*time.Second, f.createMembers)
		require.ErrorIs(t, err, context.DeadlineExceeded)

		f.opts.launch = ""
		_, err = f.follow(f.cluster.Client, time.Hour)
		require.ErrorContains(t, err, "was started with -launch")
		f.opts.resubmit = true
		_, err = f.follow(f.cluster.Client, time.Hour)
		require.ErrorContains(t, err, "was started with -launch")

		f.opts.resubmit, f.opts.abort = false, true
		state, err := f.follow(f.cluster.Client, time.Hour)
		require.NoError(t, err)
		assert.Equal(t, lifecycle.Aborted, state)
		assert.Empty(t, f.pods())
	})
	inBubble(t, func(t *testing.T, f *fixture) {
		_, err := f.follow(f.cluster.Client, 10*time.Second)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		_, err = f.launch(time.Hour, f.createMembers)
		require.ErrorContains(t, err, "was started without -launch")

		f.opts.resubmit = true
		status, err := f.launch(time.Hour, f.createMembers)
		require.NoError(t, err)
		assert.Equal(t, lifecycle.Succeeded, status.State)
		assert.Equal(t, "Launched", status.PodOrigin)
	})
}
