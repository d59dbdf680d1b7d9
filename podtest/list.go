package podtest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// maxSnapshots bounds the unfinished paged lists of one resource. Past it, the
// oldest one's continue token expires.
const maxSnapshots = 128

// selector is the scope of a list or a watch.
type selector[T object[T]] struct {
	namespace string // empty for all
	name      string // set when the field selector pins it
	labels    labels.Selector
	fields    []func(T) bool
	terms     []term // every match has all of them
}

func (t *table[T]) parseSelector(namespace string, opts metav1.ListOptions) (*selector[T], error) {
	byLabel, err := labels.Parse(opts.LabelSelector)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	byField, err := fields.ParseSelector(opts.FieldSelector)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	sel := &selector[T]{namespace: namespace, labels: byLabel}
	requirements, _ := byLabel.Requirements()
	for _, r := range requirements {
		if value, ok := byLabel.RequiresExactMatch(r.Key()); ok {
			sel.terms = append(sel.terms, term{key: r.Key(), value: value})
		}
	}
	for _, r := range byField.Requirements() {
		equal := r.Operator != selection.NotEquals
		read := t.kind.fields[r.Field]
		switch {
		case r.Field == "metadata.name":
			read = T.GetName
			if equal {
				sel.name = r.Value
			}
		case r.Field == "metadata.namespace":
			read = T.GetNamespace
		case read == nil:
			return nil, apierrors.NewBadRequest("field label not supported: " + r.Field)
		case equal && slices.Contains(t.kind.indexed, r.Field):
			sel.terms = append(sel.terms, term{field: true, key: r.Field, value: r.Value})
		}
		sel.fields = append(sel.fields, func(obj T) bool { return (read(obj) == r.Value) == equal })
	}
	return sel, nil
}

func (s *selector[T]) matches(obj T) bool {
	if isNil(obj) || s.namespace != "" && s.namespace != obj.GetNamespace() {
		return false
	}
	for _, matches := range s.fields {
		if !matches(obj) {
			return false
		}
	}
	return s.labels.Matches(labels.Set(obj.GetLabels()))
}

// candidates visits the smallest indexed superset of the matches in one namespace.
func (s *selector[T]) candidates(in *space[T], visit func(T)) {
	switch {
	case in == nil:
	case s.name != "":
		visit(in.objects[s.name])
	case len(s.terms) > 0:
		rarest := slices.MinFunc(s.terms, func(a, b term) int { return len(in.index[a]) - len(in.index[b]) })
		for name := range in.index[rarest] {
			visit(in.objects[name])
		}
	default:
		for _, obj := range in.objects {
			visit(obj)
		}
	}
}

// find returns the matches, ordered by namespace and name.
func (t *table[T]) find(sel *selector[T]) []T {
	var found []T
	keep := func(obj T) {
		if sel.matches(obj) {
			found = append(found, obj)
		}
	}
	if sel.namespace != "" {
		sel.candidates(t.spaces[sel.namespace], keep)
	} else {
		for _, s := range t.spaces {
			sel.candidates(s, keep)
		}
	}
	slices.SortFunc(found, func(a, b T) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return found
}

// snapshot is the result of a paged list, kept so that all pages show one moment.
type snapshot[T any] struct {
	id, version uint64
	items       []T
}

// page is one answer to a list. Its items are the stored objects.
type page[T any] struct {
	metav1.ListMeta
	items []T
}

func (t *table[T]) list(namespace string, opts metav1.ListOptions) (page[T], error) {
	sel, err := t.parseSelector(namespace, opts)
	if err != nil {
		return page[T]{}, err
	}
	if opts.Continue != "" {
		return t.resume(opts)
	}
	now := t.cluster.version
	switch version, err := parseVersion(opts.ResourceVersion); {
	case err != nil:
		return page[T]{}, err
	case version > now:
		tooLarge := apierrors.NewTimeoutError(fmt.Sprintf("Too large resource version: %d, current: %d", version, now), 1)
		tooLarge.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: metav1.CauseTypeResourceVersionTooLarge, Message: "Too large resource version"}}
		return page[T]{}, tooLarge
	case version < now && opts.ResourceVersionMatch == metav1.ResourceVersionMatchExact:
		return page[T]{}, apierrors.NewResourceExpired("The resourceVersion for the provided list is too old.")
	}
	snap := snapshot[T]{version: now, items: t.find(sel)}
	// A server answers version "0" from its cache, which does not page.
	if opts.ResourceVersion == "0" || opts.Limit <= 0 || int64(len(snap.items)) <= opts.Limit {
		return snap.page(0, 0), nil
	}
	t.cluster.serial++
	snap.id = t.cluster.serial
	if len(t.snapshots) == maxSnapshots {
		shift(&t.snapshots)
	}
	t.snapshots = append(t.snapshots, snap)
	return snap.page(0, opts.Limit), nil
}

func (t *table[T]) resume(opts metav1.ListOptions) (page[T], error) {
	var id, offset uint64
	if _, err := fmt.Sscanf(opts.Continue, "%d/%d", &id, &offset); err != nil {
		return page[T]{}, apierrors.NewBadRequest("continue key is not valid: " + err.Error())
	}
	if opts.ResourceVersion != "" && opts.ResourceVersion != "0" {
		return page[T]{}, apierrors.NewBadRequest("specifying resource version is not allowed when using continue")
	}
	i := slices.IndexFunc(t.snapshots, func(s snapshot[T]) bool { return s.id == id && offset < uint64(len(s.items)) })
	if i < 0 {
		return page[T]{}, apierrors.NewResourceExpired("The provided continue parameter is too old to display a consistent list result.")
	}
	p := t.snapshots[i].page(int64(offset), opts.Limit)
	if p.Continue == "" {
		t.snapshots = slices.Delete(t.snapshots, i, i+1)
	}
	return p, nil
}

func (s snapshot[T]) page(offset, limit int64) page[T] {
	p := page[T]{metav1.ListMeta{ResourceVersion: formatVersion(s.version)}, s.items[offset:]}
	if limit > 0 && int64(len(p.items)) > limit {
		p.items = p.items[:limit]
		p.Continue = fmt.Sprintf("%d/%d", s.id, offset+limit)
	}
	return p
}

func parseVersion(text string) (uint64, error) {
	version, err := strconv.ParseUint(cmp.Or(text, "0"), 10, 64)
	if err != nil {
		return 0, apierrors.NewBadRequest(fmt.Sprintf("invalid resource version %q", text))
	}
	return version, nil
}

// values copies a page's objects for a typed list.
func values[V any, T interface {
	*V
	DeepCopyInto(*V)
}](items []T) []V {
	out := make([]V, len(items))
	for i, obj := range items {
		obj.DeepCopyInto(&out[i])
	}
	return out
}
