package members

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/internal/kube/objectname"
	"github.com/podsteward/podsteward/internal/origin"
	"github.com/podsteward/podsteward/lifecycle"
)

// CreatedForAnnotation repeats a pod's submission ID. Like the pod's generateName, it
// tells a member's pod whose labels were removed from a stranger that has taken its name.
const CreatedForAnnotation = "podsteward.dev/created-for"

// AttemptAnnotation is on the pods of a submission whose ID was chosen, and so may have been used before.
// It tells them from earlier pods of their names, which an informer may still show.
const AttemptAnnotation = "podsteward.dev/attempt"

// GroupLabel names a pod's group.
const GroupLabel = "podsteward.dev/group"

// AttemptOf returns the value of AttemptAnnotation.
func AttemptOf(status *lifecycle.Status) string {
	return fmt.Sprint(status.Incarnation, "/", status.Attempt)
}

// Names is the prefix of the names of the pods that the Steward creates for a submission.
type Names string

// NamesOf returns the submission's Names.
func NamesOf(submission grouping.Submission) Names {
	return Names(objectname.For(submission.Job, submission.ID) + "-")
}

// Pod returns the name of a member's pod. An "r" marks the epoch after a group, whose name may end in a number.
func (n Names) Pod(group string, index, epoch int) string {
	name, separator := string(n)+strconv.Itoa(index), "-"
	if group != "" {
		name, separator = string(n)+group+"-"+strconv.Itoa(index), "-r"
	}
	if epoch == 0 {
		return name
	}
	return name + separator + strconv.Itoa(epoch)
}

// slotName is what a pod's name says after its prefix.
type slotName struct {
	group        string
	index, epoch int
}

// parseSlot is the reverse of Pod, for what follows the prefix.
func parseSlot(text string, grouped bool) (slot slotName, ok bool) {
	separator := "-"
	if grouped {
		separator = "-r"
	}
	if at := strings.LastIndex(text, separator); at >= 0 {
		if epoch, ok := number(text[at+len(separator):]); ok && epoch > 0 {
			slot.epoch, text = epoch, text[:at]
		}
	}
	if at := strings.LastIndexByte(text, '-'); grouped && at > 0 {
		slot.group, text = text[:at], text[at+1:]
	}
	slot.index, ok = number(text)
	return slot, ok && grouped == (slot.group != "")
}

// has reports whether name is one that Pod returns.
func (n Names) has(name string) bool {
	text, ok := strings.CutPrefix(name, string(n))
	if !ok {
		return false
	}
	if _, flat := parseSlot(text, false); flat {
		return true
	}
	_, grouped := parseSlot(text, true)
	return grouped
}

// locate returns the group and the member that a pod of that name is for, if the submission has them.
// With groups, that may be the pod of an earlier submission, whose result a suspension has kept.
func (t *Table) locate(name string) (g *Group, member *Row) {
	prefix, grouped := string(t.names), t.status.Groups != ""
	if grouped {
		prefix = prefix[:len(prefix)-objectname.HashLength-1]
	}
	if t.status.PodOrigin != origin.Created || len(name) <= len(t.names) || !strings.HasPrefix(name, prefix) {
		return nil, nil
	}
	slot, ok := parseSlot(name[len(t.names):], grouped)
	i, known := t.layout.Named(slot.group)
	if !ok || !known {
		return nil, nil
	}
	if g = t.groups[i]; slot.index < g.Len() {
		member = t.rows[g.First+slot.index]
	}
	return g, member
}

// GroupOf returns the group that a pod of that name is or was in, or nil.
func (t *Table) GroupOf(name string) *Group {
	g, _ := t.locate(name)
	return g
}

func (t *Table) podName(r *Row, epoch int) string {
	return t.names.Pod(r.Group.Name, r.Member-r.Group.First, epoch)
}

// number reads a number as strconv.Itoa writes it.
func number(digits string) (int, bool) {
	n, err := strconv.Atoi(digits)
	return n, err == nil && n >= 0 && strconv.Itoa(n) == digits
}
