package grouping

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podsteward/podsteward/internal/nilcheck"
)

// ErrInvalid is wrapped by every error about a bad name, value or layout.
var ErrInvalid = errors.New("invalid")

var errEmpty = errors.New("must not be empty")

// invalid quotes the value, which is a user's text, and cuts it short.
func invalid(what, value string, reason error) error {
	return fmt.Errorf("%w %s %.80q: %w", ErrInvalid, what, value, reason)
}

// A Layout says where objects keep their identity. Each list is an order of
// preference: the first source with a value wins. Only Job is required.
type Layout struct {
	Project    []Source
	Job        []Source
	Submission []Source

	// Role and Member name a pod's place in its submission. Role is for systems
	// that number each kind of pod separately, as in "worker/3".
	Role   []Source
	Member []Source

	// ProjectOptional admits objects that have no value for Project. Their
	// project is the empty one.
	ProjectOptional bool
}

func (l Layout) clone() Layout {
	for _, sources := range []*[]Source{&l.Project, &l.Job, &l.Submission, &l.Role, &l.Member} {
		*sources = slices.Clone(*sources)
	}
	return l
}

func (l *Layout) needsProject() bool { return len(l.Project) > 0 && !l.ProjectOptional }

// A Scheme reads, writes and selects identities by one [Layout]. The zero value
// is the default scheme. A Scheme is immutable and cheap to copy.
type Scheme struct {
	name   string
	custom *Layout // nil for the default scheme
}

var defaultLayout = Layout{
	Project:    []Source{Label("podsteward.dev/project")},
	Job:        []Source{Label("podsteward.dev/job")},
	Submission: []Source{Label("podsteward.dev/submission")},
	Member:     []Source{Label("podsteward.dev/member")},
}

// NewScheme returns the scheme for a layout. Every key must be one that the API
// server accepts, and no source may appear twice.
func NewScheme(layout Layout) (Scheme, error) {
	if len(layout.Job) == 0 {
		return Scheme{}, fmt.Errorf("%w layout: no label or annotation holds the job", ErrInvalid)
	}
	all := slices.Concat(layout.Project, layout.Job, layout.Submission, layout.Role, layout.Member)
	for i, s := range all {
		if err := s.checkKey(); err != nil {
			return Scheme{}, invalid("key", s.key, err)
		}
		if slices.Contains(all[:i], s) {
			return Scheme{}, fmt.Errorf("%w layout: %v is used twice", ErrInvalid, s)
		}
	}
	layout = layout.clone()
	return Scheme{name: "custom", custom: &layout}, nil
}

// Name returns the name of a preset, or "custom" for a scheme from [NewScheme].
func (s Scheme) Name() string {
	if s.custom == nil {
		return "default"
	}
	return s.name
}

// Layout returns a copy of the scheme's layout.
func (s Scheme) Layout() Layout { return s.layout().clone() }

func (s Scheme) layout() *Layout {
	if s.custom == nil {
		return &defaultLayout
	}
	return s.custom
}

// Read returns the submission that obj belongs to. The ID is empty if obj names
// none. Read reports false if obj names no job, or lacks a required project.
func (s Scheme) Read(obj metav1.Object) (Submission, bool) {
	if nilcheck.IsNil(obj) {
		return Submission{}, false
	}
	return s.read(obj.GetNamespace(), metadataOf(obj))
}

func (s Scheme) read(namespace string, m metadata) (Submission, bool) {
	l := s.layout()
	job := Job{Namespace: namespace, Project: m.first(l.Project), Name: m.first(l.Job)}
	if job.Name == "" || job.Project == "" && l.needsProject() {
		return Submission{}, false
	}
	return Submission{Job: job, ID: m.first(l.Submission)}, true
}

// Member returns obj's place in its submission, or "" if it names none. A role
// and a member are joined by a slash. Under some presets several pods share a
// place, such as the workers of a Ray group.
func (s Scheme) Member(obj metav1.Object) string {
	if nilcheck.IsNil(obj) {
		return ""
	}
	l, m := s.layout(), metadataOf(obj)
	role, member := m.first(l.Role), m.first(l.Member)
	if role != "" && member != "" {
		return role + "/" + member
	}
	return role + member
}

// Validate checks that objects can carry job's identity under this scheme. The
// error wraps [ErrInvalid] and names the field at fault.
func (s Scheme) Validate(job Job) error {
	if err := s.validateProject(job.project()); err != nil {
		return err
	}
	if job.Name == "" {
		return invalid("job name", "", errEmpty)
	}
	_, err := part{"job name", s.layout().Job, job.Name}.place()
	return err
}

func (s Scheme) validateProject(project Project) error {
	// To a client, the empty namespace means all of them.
	if project.Namespace == "" {
		return invalid("namespace", "", errEmpty)
	}
	if len(project.Namespace) > validation.DNS1123LabelMaxLength {
		return invalid("namespace", project.Namespace, errors.New(validation.MaxLenError(validation.DNS1123LabelMaxLength)))
	}
	if err := problems(validation.IsDNS1123Label(project.Namespace)); err != nil {
		return invalid("namespace", project.Namespace, err)
	}
	if project.Name == "" && s.layout().needsProject() {
		return invalid("project", "", errEmpty)
	}
	_, err := part{"project", s.layout().Project, project.Name}.place()
	return err
}

// Stamp labels obj as a member of sub, so that [Scheme.Read] and [Scheme.Member]
// return exactly what was given. An empty ID or member is left out, which suits
// an object that serves the whole job.
//
// Stamp sets obj's namespace if it has none, and refuses any other than the
// job's. It gives obj new label and annotation maps, so a template that shares
// the old ones is safe. After an error obj is unchanged.
func (s Scheme) Stamp(obj metav1.Object, sub Submission, member string) error {
	if nilcheck.IsNil(obj) {
		return fmt.Errorf("%w object: nil", ErrInvalid)
	}
	if err := s.Validate(sub.Job); err != nil {
		return err
	}
	if ns := obj.GetNamespace(); ns != "" && ns != sub.Job.Namespace {
		return invalid("object namespace", ns, fmt.Errorf("the job is in %q", sub.Job.Namespace))
	}
	l := s.layout()
	role, member, err := l.splitMember(member)
	if err != nil {
		return err
	}

	m := metadata{labels: map[string]string{}, annotations: map[string]string{}}
	maps.Copy(m.labels, obj.GetLabels())
	maps.Copy(m.annotations, obj.GetAnnotations())
	for _, p := range []part{
		{"project", l.Project, sub.Job.Project},
		{"job name", l.Job, sub.Job.Name},
		{"submission ID", l.Submission, sub.ID},
		{"role", l.Role, role},
		{"member", l.Member, member},
	} {
		if err := p.write(m); err != nil {
			return err
		}
	}
	obj.SetNamespace(sub.Job.Namespace)
	obj.SetLabels(nilIfEmpty(m.labels))
	obj.SetAnnotations(nilIfEmpty(m.annotations))
	return nil
}

// splitMember undoes the join in [Scheme.Member].
func (l *Layout) splitMember(joined string) (role, member string, err error) {
	if len(l.Role) == 0 {
		return "", joined, nil
	}
	role, member, found := strings.Cut(joined, "/")
	if found && (role == "" || member == "") {
		return "", "", invalid("member", joined, errors.New(`must be "role" or "role/member"`))
	}
	return role, member, nil
}

func nilIfEmpty(m map[string]string) map[string]string {
	if len(m) == 0 {
		return nil
	}
	return m
}
