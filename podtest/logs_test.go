package podtest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/podsteward/podsteward/podtest"
)

func TestLogsComeFromTheScript(t *testing.T) {
	f := newFixture(t, podtest.Options{})
	f.create(newPod("p"))
	require.NoError(t, f.Play(namespace, "p", podtest.Script{Logs: "one\ntwo\nthree\n"}))
	for want, opts := range map[string]*corev1.PodLogOptions{
		"one\ntwo\nthree\n": nil,
		"two\nthree\n":      {TailLines: ptr.To[int64](2)},
		"thr":               {TailLines: ptr.To[int64](1), LimitBytes: ptr.To[int64](3)},
	} {
		logs, err := f.pods.GetLogs("p", opts).DoRaw(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, string(logs))
	}
	_, err := f.pods.GetLogs("missing", nil).Stream(t.Context())
	assert.True(t, apierrors.IsNotFound(err), err)
}

func TestLogsNeedAContainerThatHasRun(t *testing.T) {
	type options = corev1.PodLogOptions
	for name, tc := range map[string]struct {
		fate          podtest.Fate
		spec          func(*corev1.PodSpec)
		opts          options
		logs, refusal string
	}{
		"one of two":       {fate: podtest.Runs, spec: withProxy, opts: options{Container: "proxy"}, logs: "hello"},
		"beside an init":   {fate: podtest.Runs, spec: withInit, logs: "hello"},
		"the init":         {fate: podtest.Runs, spec: withInit, opts: options{Container: "init"}, logs: "hello"},
		"between crashes":  {fate: podtest.CrashLoops, logs: "hello"},
		"the last crash":   {fate: podtest.CrashLoops, opts: options{Previous: true}, logs: "hello"},
		"no node":          {fate: podtest.Unschedulable},
		"two, none named":  {fate: podtest.Runs, spec: withProxy, refusal: "a container name must be specified"},
		"unknown name":     {fate: podtest.Runs, opts: options{Container: "typo"}, refusal: "typo is not valid"},
		"no status":        {fate: podtest.Rejected, refusal: "is not available"},
		"no image":         {fate: podtest.Waits, refusal: "is waiting to start"},
		"no earlier crash": {fate: podtest.Runs, opts: options{Previous: true}, refusal: "previous terminated container"},
	} {
		t.Run(name, func(t *testing.T) {
			f, pod := newFixture(t, podtest.Options{}), newPod("p")
			if tc.spec != nil {
				tc.spec(&pod.Spec)
			}
			f.create(pod)
			require.NoError(t, f.Play(namespace, "p", podtest.Script{Fate: tc.fate, Logs: "hello"}))
			logs, err := f.pods.GetLogs("p", &tc.opts).DoRaw(t.Context())
			assert.Equal(t, tc.logs, string(logs))
			if tc.refusal == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, tc.refusal)
			assert.True(t, apierrors.IsBadRequest(err), err)
		})
	}
}
