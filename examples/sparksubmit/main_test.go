package main

import (
	"bytes"
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/podsteward/podsteward"
	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podtest"
)

const namespace = "spark"

var pi = grouping.Job{Namespace: namespace, Name: "pi"}

// fixture is a cluster with pi.yaml in it, whose pods run until they are given another script.
type fixture struct {
	t       *testing.T
	cluster *podtest.Cluster
	apps    dynamic.ResourceInterface
	log     *bytes.Buffer

	mu        sync.Mutex
	submitted []string
	// failures is how many submits fail.
	failures int
}

func captureLog(t *testing.T) *bytes.Buffer {
	var output bytes.Buffer
	log.SetOutput(&output)
	t.Cleanup(func() { log.SetOutput(os.Stderr) })
	return &output
}

func inBubble(t *testing.T, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		cluster, err := podtest.New(podtest.Options{Kubelet: func(*corev1.Pod) podtest.Script { return podtest.Script{Fate: podtest.Runs} }})
		require.NoError(t, err)
		go func() { _ = cluster.Run(t.Context()) }()
		f := &fixture{t: t, cluster: cluster, apps: cluster.Dynamic().Resource(applications).Namespace(namespace), log: captureLog(t)}
		f.create(pi.Name)
		test(t, f)
	})
}

func (f *fixture) create(name string) {
	text, err := os.ReadFile("pi.yaml")
	require.NoError(f.t, err)
	app := &unstructured.Unstructured{}
	require.NoError(f.t, yaml.Unmarshal(text, app))
	app.SetName(name)
	_, err = f.apps.Create(f.t.Context(), app, metav1.CreateOptions{})
	require.NoError(f.t, err)
}

// serve runs a controller for a while. Each call is a restart.
func (f *fixture) serve(d time.Duration) {
	ctx, cancel := context.WithTimeout(f.t.Context(), d)
	defer cancel()
	err := run(ctx, f.cluster, f.cluster.Dynamic(), namespace, func(_ context.Context, _ *application, s grouping.Submission) error {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.submitted = append(f.submitted, s.ID); len(f.submitted) <= f.failures {
			return errors.New("no route to the server")
		}
		return f.startPods(s.ID)
	})
	require.NoError(f.t, err)
}

// startPods plays spark-submit and the driver.
func (f *fixture) startPods(id string) (err error) {
	for name, member := range map[string]string{"pi-driver": "driver", "pi-exec-1": "executor/1", "pi-exec-2": "executor/2"} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}}
		pod.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "spark-kubernetes-driver", Image: "spark"}}}
		stampErr := scheme.Stamp(pod, grouping.Submission{Job: pi, ID: id}, member)
		_, createErr := f.cluster.CoreV1().Pods(namespace).Create(f.t.Context(), pod, metav1.CreateOptions{})
		err = errors.Join(err, stampErr, createErr)
	}
	return err
}

func (f *fixture) play(pod string, script podtest.Script) {
	require.NoError(f.t, f.cluster.Play(namespace, pod, script))
}

func (f *fixture) patch(patch string, subresource ...string) {
	_, err := f.apps.Patch(f.t.Context(), pi.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	require.NoError(f.t, err)
}

// status returns the field at a dotted path below the application's status.
func (f *fixture) status(path string) any {
	app, err := f.apps.Get(f.t.Context(), pi.Name, metav1.GetOptions{})
	require.NoError(f.t, err)
	value, _, err := unstructured.NestedFieldNoCopy(app.Object, strings.Split("status."+path, ".")...)
	require.NoError(f.t, err)
	return value
}

func (f *fixture) state() any { return f.status("applicationState.state") }

func (f *fixture) pods() []corev1.Pod {
	list, err := f.cluster.CoreV1().Pods(namespace).List(f.t.Context(), metav1.ListOptions{})
	require.NoError(f.t, err)
	return list.Items
}

func TestTheDefaultRunCompletes(t *testing.T) {
	output := captureLog(t)
	synctest.Test(t, func(t *testing.T) { require.NoError(t, demo(t.Context(), namespace)) })
	assert.Regexp(t, "(?s)pi SUBMITTED.*pi RUNNING.*pi COMPLETED attempt 1", output.String())
}

func TestOnlyTheDriverDecidesAndExecutorsAreShown(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		f.serve(time.Minute)
		time.AfterFunc(time.Second, func() { f.play("pi-exec-1", podtest.Script{ExitCode: 137, Reason: "OOMKilled"}) })
		f.serve(time.Hour)
		assert.Equal(t, "RUNNING", f.state())
		assert.Equal(t, map[string]any{"pi-exec-1": "FAILED", "pi-exec-2": "RUNNING"}, f.status("executorState"))
		assert.Equal(t, "pi-driver", f.status("driverInfo.podName"))
		assert.Nil(t, f.status("terminationTime"))

		f.play("pi-driver", podtest.Script{})
		f.serve(48 * time.Hour)
		assert.Equal(t, "COMPLETED", f.state())
		assert.NotNil(t, f.status("terminationTime"))
		assert.Nil(t, f.status("conditions"))
		assert.Equal(t, []string{f.status("submissionID").(string)}, f.submitted)
		assert.Equal(t, corev1.PodSucceeded, f.pods()[0].Status.Phase, "the driver stays for its logs")
	})
}

func TestFailedSubmitsAreRetriedAsThePolicySays(t *testing.T) {
	for _, test := range []struct {
		policy            string
		failures, submits int
		state             string
	}{{"OnFailure", 3, 4, "RUNNING"}, {"OnFailure", 9, 4, "FAILED"}, {"Never", 9, 1, "FAILED"}, {"Always", 9, 10, "RUNNING"}} {
		inBubble(t, func(t *testing.T, f *fixture) {
			f.failures = test.failures
			f.patch(`{"spec":{"restartPolicy":{"type":"` + test.policy + `"}}}`)
			f.serve(time.Hour)
			assert.Equal(t, test.state, f.state(), test)
			assert.Len(t, f.submitted, test.submits, test)
			assert.EqualValues(t, test.submits, f.status("submissionAttempts"), test)
			assert.Contains(t, f.log.String(), "no route to the server")
		})
	}
}

func TestFailedRunsHaveABudgetOfTheirOwnWhichAnAdoptionCarriesOver(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		require.NoError(t, f.startPods("theirs"))
		f.patch(`{"spec":{"restartPolicy":{"onFailureRetries":2,"onFailureRetryInterval":100}}}`)
		f.patch(`{"status":{"submissionID":"theirs","applicationState":{"state":"RUNNING"},"submissionAttempts":2,"executionAttempts":2}}`, "status")
		f.failures = 1
		f.serve(time.Minute)
		f.play("pi-driver", podtest.Script{ExitCode: 1})
		f.serve(190 * time.Second)
		assert.Empty(t, f.submitted, "the second retry waits for two intervals")
		f.serve(time.Minute)
		assert.Equal(t, "RUNNING", f.state())
		assert.EqualValues(t, 3, f.status("executionAttempts"))
		assert.EqualValues(t, 4, f.status("submissionAttempts"))

		f.play("pi-driver", podtest.Script{Fate: podtest.Preempted})
		f.serve(time.Hour)
		assert.Equal(t, "FAILED", f.state())
		assert.Len(t, f.submitted, 2)
	})
}

func TestAlwaysRunsAnApplicationAgainAfterItsSuccess(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		f.patch(`{"spec":{"restartPolicy":{"type":"Always"}}}`)
		f.serve(time.Minute)
		f.play("pi-driver", podtest.Script{})
		f.serve(time.Hour)
		assert.Equal(t, "RUNNING", f.state())
		assert.Len(t, f.submitted, 2)
	})
}

func TestSuspensionIsAdoptedAndFollowedAndAnEditOfTheTTLRunsNothingAgain(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		f.patch(`{"status":{"submissionID":"theirs","applicationState":{"state":"SUSPENDED"},"submissionAttempts":3,"executionAttempts":3}}`, "status")
		for _, step := range []struct {
			edit, state   string
			submits, pods int
		}{{`"suspend":true`, "SUSPENDED", 0, 0}, {`"suspend":false`, "RUNNING", 1, 3}, {`"timeToLiveSeconds":5`, "RUNNING", 1, 3}, {`"suspend":true`, "SUSPENDED", 1, 0}} {
			f.patch(`{"spec":{` + step.edit + `}}`)
			f.serve(time.Hour)
			assert.Equal(t, step.state, f.state(), step)
			assert.Len(t, f.submitted, step.submits, step)
			assert.Len(t, f.pods(), step.pods, step)
			assert.EqualValues(t, 3, f.status("executionAttempts"), step)
		}
	})
}

func TestAnApplicationThatDoesNotDecodeSaysSoAndStartsOnceItIsMended(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		f.patch(`{"spec":{"arguments":7}}`)
		f.serve(time.Minute)
		assert.Contains(t, f.status("applicationState.errorMessage"), "Arguments")
		f.patch(`{"spec":{"arguments":["7"]}}`)
		f.serve(time.Minute)
		assert.Equal(t, "RUNNING", f.state())
	})
}

func TestARerunWaitsForTheOldRun(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		f.serve(time.Minute)
		f.play("pi-exec-2", podtest.Script{Fate: podtest.Runs, StopAfter: 25 * time.Second})
		f.patch(`{"spec":{"arguments":["200"]}}`)

		f.serve(20 * time.Second)
		assert.Equal(t, "PENDING_RERUN", f.state())
		assert.Len(t, f.submitted, 1)

		f.serve(time.Minute)
		assert.Equal(t, "RUNNING", f.state())
		assert.Len(t, f.submitted, 2)
	})
}

func TestARunningApplicationIsAdopted(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		require.NoError(t, f.startPods("theirs"))
		f.patch(`{"status":{"submissionID":"theirs","applicationState":{"state":"RUNNING"},"sparkApplicationId":"spark-1",
			"driverInfo":{"podName":"pi-driver","webUIPort":4040}}}`, "status")
		time.Sleep(time.Hour)
		before := f.pods()

		f.serve(time.Hour)
		assert.Equal(t, before, f.pods())
		assert.Equal(t, "Adopted", f.status("lifecycle.podOrigin"))
		assert.Equal(t, "spark-1", f.status("sparkApplicationId"))
		assert.EqualValues(t, 4040, f.status("driverInfo.webUIPort"))

		f.play("pi-driver", podtest.Script{ExitCode: 1})
		f.serve(time.Hour)
		assert.Equal(t, "FAILED", f.state())
		assert.Empty(t, f.submitted)
	})
}

func TestAnApplicationThatHasEndedOrLostItsPodsIsNotRunAgain(t *testing.T) {
	for state, id := range map[string]string{"COMPLETED": "theirs", "FAILED": "", "RUNNING": "theirs"} {
		inBubble(t, func(t *testing.T, f *fixture) {
			const ended = "1999-12-31T00:00:00Z"
			f.patch(`{"status":{"submissionID":"`+id+`","applicationState":{"state":"`+state+`"},"terminationTime":"`+ended+`"}}`, "status")
			f.serve(time.Hour)
			assert.Equal(t, strings.Replace(state, "RUNNING", "FAILED", 1), f.state())
			assert.Equal(t, ended, f.status("terminationTime"))
			assert.Empty(t, f.submitted)
		})
	}
}

func TestAnApplicationThatAwaitsARerunIsSubmittedOnceItsOldPodsAreGone(t *testing.T) {
	for state, submits := range map[string]int{"PENDING_RERUN": 1, "INVALIDATING": 1, "SUBMISSION_FAILED": 1, "": 0} {
		inBubble(t, func(t *testing.T, f *fixture) {
			require.NoError(t, f.startPods("theirs"))
			f.patch(`{"status":{"submissionID":"theirs","applicationState":{"state":"`+state+`"}}}`, "status")
			f.serve(time.Hour)
			assert.Len(t, f.submitted, submits, state)
			require.NotEmpty(t, f.pods())
			for _, pod := range f.pods() {
				assert.Equal(t, submits == 0, pod.Labels["sparkoperator.k8s.io/submission-id"] == "theirs", state)
			}
		})
	}
}

func TestADeletedApplicationTakesItsPodsAndFreesItsName(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		time.AfterFunc(time.Minute, func() { assert.NoError(t, f.apps.Delete(t.Context(), pi.Name, metav1.DeleteOptions{})) })
		time.AfterFunc(2*time.Minute, func() {
			_, err := f.apps.Get(t.Context(), pi.Name, metav1.GetOptions{})
			assert.True(t, apierrors.IsNotFound(err), err)
			assert.Empty(t, f.pods())
			f.create(pi.Name)
		})
		f.serve(time.Hour)
		assert.Equal(t, "RUNNING", f.state())
		assert.Len(t, f.submitted, 2)
	})
}

func TestANameThatIsNoLabelValueGetsNoFinalizer(t *testing.T) {
	inBubble(t, func(t *testing.T, f *fixture) {
		name := strings.Repeat("x", 64)
		f.create(name)
		f.serve(time.Minute)
		app, err := f.apps.Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(t, err)
		assert.Empty(t, app.GetFinalizers())
		assert.Equal(t, "RUNNING", f.state(), "the others go on")
	})
}

func TestUsersTextStaysTextInTheSubmitCommand(t *testing.T) {
	program := filepath.Join(t.TempDir(), "submit")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\nprintf '<%s>' \"$KUBECONFIG\" \"$@\"; exit 1"), 0o700))
	app := &application{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pi.Name}}
	app.Spec.MainApplicationFile, app.Spec.Arguments = "local:///a b.jar", []string{"$(id); --master", ""}
	app.Spec.SparkConf = map[string]string{"spark.kubernetes.namespace": "other"}
	submit := func() error {
		return sparkSubmit(program, "config", "https://server")(t.Context(), app, grouping.Submission{Job: pi, ID: "s"})
	}

	err := submit()
	require.ErrorContains(t, err, "exit status 1: <config><--master><k8s://https://server>")
	require.ErrorContains(t, err, "<local:///a b.jar><$(id); --master><>")
	assert.Regexp(t, "namespace=other>.*namespace=spark>", err.Error())

	assert.NotContains(t, err.Error(), "--class", "a Python application has none")
	app.Spec.Deps.PyFiles = []string{"a.py", "b.zip"}
	require.ErrorContains(t, submit(), "<--py-files><a.py,b.zip>")

	app.Spec.MainApplicationFile = "--kill"
	assert.ErrorIs(t, submit(), podsteward.ErrInvalid)
}
