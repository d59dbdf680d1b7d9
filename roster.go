package podsteward

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/objectname"
)

// submissionAnnotation repeats a pod's submission ID. It tells a member's pod
// whose labels were removed from a stranger's pod that has taken its name.
const submissionAnnotation = "podsteward.dev/created-for"

// roster maps a submission's members to pod names and back.
type roster struct {
	submission grouping.Submission
	size       int
	prefix     string
}

func newRoster(submission grouping.Submission, size int) roster {
	return roster{submission, size, objectname.For(submission.Job, submission.ID) + "-"}
}

func (r roster) podName(member int) string {
	return r.prefix + strconv.Itoa(member)
}

// member returns the member whose pod this is, if it is one of the roster's.
func (r roster) member(scheme grouping.Scheme, pod *corev1.Pod) (int, bool) {
	digits, ok := strings.CutPrefix(pod.Name, r.prefix)
	if !ok || digits == "" || digits != "0" && (digits[0] < '1' || digits[0] > '9') {
		return 0, false
	}
	member, err := strconv.Atoi(digits)
	if err != nil || member >= r.size {
		return 0, false
	}
	if pod.Annotations[submissionAnnotation] == r.submission.ID {
		return member, true
	}
	submission, _ := scheme.Read(pod)
	return member, submission == r.submission
}
