package grouping

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

// maxAnnotationValue leaves room for any object name, and for a path of them.
const maxAnnotationValue = 1024

// A Source is a label, an annotation or the UID: what holds part of an object's identity.
type Source struct {
	key             string
	annotation, uid bool
}

// Label returns the Source for the label with that key.
func Label(key string) Source { return Source{key: key} }

// Annotation returns the Source for the annotation with that key. It holds any
// UTF-8 text of up to 1,024 bytes, but cannot go into a selector.
func Annotation(key string) Source { return Source{key: key, annotation: true} }

// UID returns the Source for an object's own UID. As a Layout's Job, it makes each
// pod a job of its own, as a scheduler sees them. It can neither be stamped nor go
// into a selector, so give the layout a Project label that keeps lists short.
func UID() Source { return Source{uid: true} }

// String returns the kind and the key, such as `label "job-name"`.
func (s Source) String() string {
	switch {
	case s.uid:
		return "the UID"
	case s.annotation:
		return fmt.Sprintf("annotation %q", s.key)
	}
	return fmt.Sprintf("label %q", s.key)
}

func (s Source) isLabel() bool { return !s.annotation && !s.uid }

func (s Source) checkKey() error {
	switch {
	case s.uid:
		return nil
	case s.annotation:
		// The API server ignores case when it checks an annotation's key.
		return problems(validation.IsQualifiedName(strings.ToLower(s.key)))
	}
	return problems(validation.IsQualifiedName(s.key))
}

func (s Source) checkValue(value string) error {
	limit := validation.LabelValueMaxLength
	if !s.isLabel() {
		limit = maxAnnotationValue
	}
	switch {
	case len(value) > limit:
		return errors.New(validation.MaxLenError(limit))
	case s.isLabel():
		return problems(validation.IsValidLabelValue(value))
	case !utf8.ValidString(value):
		return errors.New("must be valid UTF-8")
	}
	return nil
}

// problems turns the findings of an apimachinery validator into an error.
func problems(found []string) error {
	if len(found) == 0 {
		return nil
	}
	return errors.New(strings.Join(found, "; "))
}

// metadata is what sources read of an object, fetched once because an
// unstructured object copies them on every call.
type metadata struct {
	labels, annotations map[string]string
	uid                 types.UID
}

func metadataOf(obj metav1.Object) metadata {
	return metadata{labels: obj.GetLabels(), annotations: obj.GetAnnotations(), uid: obj.GetUID()}
}

func (m metadata) holding(s Source) map[string]string {
	if s.annotation {
		return m.annotations
	}
	return m.labels
}

// first returns the first value among sources that is not empty.
func (m metadata) first(sources []Source) string {
	for _, s := range sources {
		value := string(m.uid)
		if !s.uid {
			value = m.holding(s)[s.key]
		}
		if value != "" {
			return value
		}
	}
	return ""
}

// A part is one value of an identity, with the sources that may hold it.
type part struct {
	name    string
	sources []Source
	value   string
}

// place returns the index of the first source that can hold the value. An empty
// value is held by none, so its place is past the last.
func (p part) place() (int, error) {
	if p.value == "" {
		return len(p.sources), nil
	}
	reason := errors.New("the scheme has no label or annotation for it")
	for i, s := range p.sources {
		err := s.checkValue(p.value)
		if err == nil {
			return i, nil
		}
		reason = fmt.Errorf("%v: %w", s, err)
	}
	return 0, invalid(p.name, p.value, reason)
}

// write stores the value in m, and clears the sources that would be read first.
func (p part) write(m metadata) error {
	at, err := p.place()
	if err != nil {
		return err
	}
	if i := slices.Index(p.sources, UID()); i >= 0 && i <= at {
		return invalid(p.name, p.value, errors.New("it would be read from the UID, which cannot be set"))
	}
	for _, s := range p.sources[:at] {
		delete(m.holding(s), s.key)
	}
	if p.value != "" {
		m.holding(p.sources[at])[p.sources[at].key] = p.value
	}
	return nil
}
