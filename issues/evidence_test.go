package issues_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/podsteward/podsteward/issues"
)

func encode(t testing.TB, evidence issues.Evidence) string {
	t.Helper()
	data, err := json.Marshal(evidence)
	require.NoError(t, err)
	return string(data)
}

func TestEvidenceHoldsStatusAndEventsButNoEnvironment(t *testing.T) {
	pod := waiting("InvalidImageName", "bad\x1b name", func(p *corev1.Pod) {
		p.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: "hunter2"}
		p.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "PASSWORD", Value: "hunter2"}}
		p.Spec.Containers[0].Args = []string{"hunter2"}
	})
	original := pod.DeepCopy()
	foreign := event("Other", "", 0)
	foreign.InvolvedObject.UID = "other"
	list := events(event("Second", "b", sec), foreign, event("First", "a", 0))

	evidence := issues.NewEvidence(pod, list, issues.Classify(pod, list, t0), t0)
	assert.Equal(t, original, pod)
	assert.JSONEq(t, `{
		"uid": "uid", "namespace": "ns", "name": "p", "node": "n1", "time": "2026-03-01T12:00:00Z",
		"issue": {"kind": "BadImage", "action": "fail", "blame": "user", "container": "main",
			"message": "pod p cannot start container main: InvalidImageName: bad name"},
		"status": {"phase": "Pending",
			"conditions": [{"type": "PodScheduled", "status": "True", "lastProbeTime": null, "lastTransitionTime": "2026-03-01T12:00:00Z"}],
			"containerStatuses": [{"name": "main", "image": "", "imageID": "", "ready": false, "restartCount": 0, "lastState": {},
				"state": {"waiting": {"reason": "InvalidImageName", "message": "bad name"}}}]},
		"events": [
			{"reason": "First", "message": "a", "count": 1, "lastSeen": "2026-03-01T12:00:00Z"},
			{"reason": "Second", "message": "b", "count": 1, "lastSeen": "2026-03-01T12:00:01Z"}]
	}`, encode(t, evidence))
}

func TestEvidenceOfAHugePodIsBoundedAndKeepsWhatMatters(t *testing.T) {
	huge := strings.Repeat("<", 5000) // six bytes each in JSON
	pod := running()
	var list []corev1.Event
	for i := range 100 {
		all(container(fmt.Sprint("c", i), wait(huge, huge)), initContainer(huge, exit(0, huge, huge, 0)), cond("C", "True", huge, huge, 0))(pod)
		list = append(list, event(huge, huge, time.Duration(i)*sec))
	}
	evidence := issues.NewEvidence(pod, list, issues.Issue{Message: huge, Container: "c99"}, t0)
	assert.LessOrEqual(t, len(encode(t, evidence)), 32<<10)
	assert.Equal(t, "c99", evidence.Status.ContainerStatuses[0].Name)
	assert.Equal(t, t0.Add(99*sec), evidence.Events[len(evidence.Events)-1].LastSeen)
	status := evidence.Status
	assert.Equal(t, 402, evidence.Omitted+len(evidence.Events)+len(status.Conditions)+len(status.ContainerStatuses)+len(status.InitContainerStatuses))
}

func TestEvidenceKeepsBothEndsOfALongMessage(t *testing.T) {
	pod := exited(1, 0, container("main", exit(1, "Error", "Traceback\n"+strings.Repeat("é", 1000)+"\nKeyError: 'x'", 0)))
	message := issues.NewEvidence(pod, nil, issues.Issue{}, t0).Status.ContainerStatuses[0].State.Terminated.Message
	assert.Regexp(t, "^Traceback é+…é+ KeyError: 'x'$", message)
	assert.LessOrEqual(t, len(message), 1024)
}

func TestEvidenceOfAPodNeverSeenHoldsTheIssue(t *testing.T) {
	issue := judge(0, member{Name: "m", Gone: true}).Issue
	assert.Equal(t, issues.Evidence{Time: t0, Issue: issue}, issues.NewEvidence(nil, nil, issue, t0))
}

func TestLogTails(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/api/v1/namespaces/ns/pods/p/log", r.URL.Path)
		assert.Equal(t, "50", r.FormValue("tailLines"))
		var log string
		switch r.FormValue("container") {
		case "main":
			log = "previous=" + r.FormValue("previous") + "\r\n\x1b[31mboom\n"
		case "chatty":
			log = strings.Repeat(strings.Repeat("<", 900)+"\n", 200) + "last words"
		case "private":
			w.WriteHeader(http.StatusForbidden)
		default:
			t.Errorf("asked for the log of %s, which never ran", r.FormValue("container"))
		}
		_, err := w.Write([]byte(log))
		assert.NoError(t, err)
	}))
	defer server.Close()
	client, err := typedcorev1.NewForConfig(&rest.Config{Host: server.URL})
	require.NoError(t, err)

	pod := waiting("CrashLoopBackOff", "", restarted(5, exit(1, "", "", 0)),
		container("private", run(0)), container("chatty", run(0)), container("unborn", wait("ContainerCreating", "")))
	evidence := issues.NewEvidence(pod, nil, issues.Classify(pod, nil, t0), t0)
	withoutLogs := len(encode(t, evidence))
	require.ErrorContains(t, evidence.AddLogs(t.Context(), client), "container private of pod ns/p")

	require.Len(t, evidence.Logs, 2)
	assert.Equal(t, issues.LogTail{Container: "main", Previous: true, Lines: []string{"previous=true", "boom"}}, evidence.Logs[0])
	assert.Contains(t, evidence.Logs[1].Lines, "last words")
	assert.Less(t, len(encode(t, evidence))-withoutLogs, 8<<10)
	assert.ErrorContains(t, evidence.AddLogs(t.Context(), nil), "client is nil")
}
