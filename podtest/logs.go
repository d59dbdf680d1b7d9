package podtest

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	restfake "k8s.io/client-go/rest/fake"

	"github.com/podsteward/podsteward/internal/kube/podstate"
)

// GetLogs serves the Logs of the pod's script.
func (c podClient) GetLogs(name string, opts *corev1.PodLogOptions) *rest.Request {
	opts = cmp.Or(opts.DeepCopy(), &corev1.PodLogOptions{})
	serve := func(r *http.Request) (*http.Response, error) {
		logs, err := call(r.Context(), c.client, c.request("get", name, "log"), func() (string, error) {
			pod, err := c.table.get(c.namespace, name)
			if err != nil {
				return "", err
			}
			if ok, err := hasLogs(pod, opts); !ok {
				return "", err
			}
			return c.client.cluster.kubelet.tasks[pod.UID].script.Logs, nil
		})
		if err != nil {
			return nil, err
		}
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(clipLogs(logs, opts)))}, nil
	}
	client := &restfake.RESTClient{
		Client:               restfake.CreateHTTPClient(serve),
		NegotiatedSerializer: scheme.Codecs.WithoutConversion(),
		GroupVersion:         corev1.SchemeGroupVersion,
		VersionedAPIPath:     "/api/v1",
	}
	return client.Get().Namespace(c.namespace).Resource("pods").Name(name).SubResource("log")
}

// hasLogs makes the API server's checks and then the kubelet's. A pod without a
// node has no logs, and that is no error.
func hasLogs(pod *corev1.Pod, opts *corev1.PodLogOptions) (bool, error) {
	refuse := func(format, container string) (bool, error) {
		return false, apierrors.NewBadRequest(fmt.Sprintf(format, container, pod.Name))
	}
	name := cmp.Or(opts.Container, pod.Spec.Containers[0].Name)
	switch {
	case opts.Container == "" && len(pod.Spec.Containers) > 1:
		return false, apierrors.NewBadRequest("a container name must be specified for pod " + pod.Name)
	case podstate.Container(pod, name) == nil:
		return refuse("container %s is not valid for pod %s", name)
	case pod.Spec.NodeName == "":
		return false, nil
	}
	statuses := targets(pod, name)
	switch {
	case len(statuses) == 0:
		return refuse("container %q in pod %q is not available", name)
	case statuses[0].LastTerminationState.Terminated != nil:
	case opts.Previous:
		return refuse("previous terminated container %q in pod %q not found", name)
	case isWaiting(*statuses[0]):
		return refuse("container %q in pod %q is waiting to start", name)
	}
	return true, nil
}

func clipLogs(logs string, opts *corev1.PodLogOptions) string {
	if opts.TailLines != nil {
		var lines int64
		for range strings.Lines(logs) {
			lines++
		}
		for ; lines > max(*opts.TailLines, 0); lines-- {
			_, logs, _ = strings.Cut(logs, "\n")
		}
	}
	if opts.LimitBytes != nil {
		logs = logs[:min(int64(len(logs)), max(*opts.LimitBytes, 0))]
	}
	return logs
}
