package recorded

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/podsteward/podsteward/internal/kube/podstate"
)

// Extension ends the name of a history's file. The file has one JSON value a
// line: the History, then each step.
const Extension = ".jsonl"

//go:embed testdata/*.jsonl
var files embed.FS

// line is a stored step.
type line struct {
	At time.Time `json:"at"`
	// Patch is a JSON merge patch on the last state of the pod with this UID.
	UID       types.UID       `json:"uid,omitempty"`
	Gone      bool            `json:"gone,omitempty"`
	BySteward bool            `json:"bySteward,omitempty"`
	Patch     json.RawMessage `json:"patch,omitempty"`
	Event     *corev1.Event   `json:"event,omitempty"`
	Abort     bool            `json:"abort,omitempty"`
}

// All returns every history, in order of name.
func All() ([]History, error) {
	paths, err := fs.Glob(files, "testdata/*"+Extension)
	if err != nil {
		return nil, err
	}
	histories := make([]History, len(paths))
	for i, file := range paths {
		if histories[i], err = Load(strings.TrimSuffix(path.Base(file), Extension)); err != nil {
			return nil, err
		}
	}
	return histories, nil
}

// Load returns the history of that name, such as "success". The caller owns it.
func Load(name string) (History, error) {
	data, err := files.ReadFile("testdata/" + name + Extension)
	if err != nil {
		return History{}, err
	}
	history, err := decode(data)
	if err != nil {
		return History{}, fmt.Errorf("history %s: %w", name, err)
	}
	history.Name = name
	return history, nil
}

func decode(data []byte) (History, error) {
	var history History
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&history); err != nil {
		return history, err
	}
	last := lastStates{}
	for decoder.More() {
		var l line
		if err := decoder.Decode(&l); err != nil {
			return history, err
		}
		step := Step{At: l.At, Gone: l.Gone, BySteward: l.BySteward, Event: l.Event, Abort: l.Abort}
		if l.Patch != nil {
			state, err := jsonpatch.MergePatch(last.of(l.UID), l.Patch)
			if err != nil {
				return history, err
			}
			if err := json.Unmarshal(state, &step.Pod); err != nil {
				return history, err
			}
			last[l.UID] = state
		}
		history.Steps = append(history.Steps, step)
	}
	return history, nil
}

// Encode returns the content of the history's file. It leaves out managed fields,
// addresses, mounts and the runtime's IDs.
func (h History) Encode() ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(h); err != nil {
		return nil, err
	}
	last := lastStates{}
	for _, step := range h.Steps {
		l := line{At: step.At.UTC().Truncate(time.Millisecond), Gone: step.Gone, BySteward: step.BySteward, Abort: step.Abort}
		if step.Event != nil {
			l.Event = trimEvent(*step.Event)
		}
		if step.Pod != nil {
			state, err := json.Marshal(trimPod(step.Pod))
			if err != nil {
				return nil, err
			}
			l.UID = step.Pod.UID
			if l.Patch, err = jsonpatch.CreateMergePatch(last.of(l.UID), state); err != nil {
				return nil, err
			}
			last[l.UID] = state
		}
		if err := encoder.Encode(l); err != nil {
			return nil, err
		}
	}
	return data.Bytes(), nil
}

// lastStates holds each pod as JSON.
type lastStates map[types.UID][]byte

func (l lastStates) of(uid types.UID) []byte {
	if state, ok := l[uid]; ok {
		return state
	}
	return []byte("{}")
}

func trimPod(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	pod.ManagedFields, pod.Status.HostIPs, pod.Status.PodIPs = nil, nil, nil
	pod.Status.HostIP, pod.Status.PodIP = "", ""
	for s := range podstate.Statuses(pod) {
		s.ContainerID, s.ImageID, s.VolumeMounts, s.Resources, s.AllocatedResources, s.User = "", "", nil, nil, nil, nil
		for _, exit := range []*corev1.ContainerStateTerminated{s.State.Terminated, s.LastTerminationState.Terminated} {
			if exit != nil {
				exit.ContainerID = ""
			}
		}
	}
	return pod
}

func trimEvent(event corev1.Event) *corev1.Event {
	event.ObjectMeta = metav1.ObjectMeta{Name: event.Name, Namespace: event.Namespace}
	event.InvolvedObject.APIVersion, event.InvolvedObject.ResourceVersion, event.ReportingInstance = "", "", ""
	return &event
}
