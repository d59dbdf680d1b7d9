package operatortest

import (
	"context"
	"encoding/json"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"
)

// watch streams the events until the reader is closed, or ctx ends.
func (c call) watch(ctx context.Context) (io.ReadCloser, error) {
	opts := optionsOf[metav1.ListOptions](c)
	initial, err := c.initialEvents(ctx, &opts)
	if err != nil {
		return nil, err
	}
	watcher, err := c.client.Watch(ctx, opts)
	if err != nil {
		return nil, err
	}
	reader, writer := io.Pipe()
	end := func() { watcher.Stop(); _ = writer.Close() }
	stop := context.AfterFunc(ctx, end)
	go func() {
		defer stop()
		defer end()
		encoder := json.NewEncoder(writer)
		send := func(event watch.Event) bool {
			if status, failed := event.Object.(*metav1.Status); failed {
				status.APIVersion, status.Kind = "v1", "Status"
			}
			return encoder.Encode(metav1.WatchEvent{Type: string(event.Type), Object: runtime.RawExtension{Object: event.Object}}) == nil
		}
		for _, event := range initial {
			if !send(event) {
				return
			}
		}
		for event := range watcher.ResultChan() {
			if !send(event) {
				return
			}
		}
	}()
	return stream{reader, end}, nil
}

// initialEvents serves an informer that asks for its list as a stream, and leaves opts to follow that list.
func (c call) initialEvents(ctx context.Context, opts *metav1.ListOptions) (events []watch.Event, err error) {
	if !ptr.Deref(opts.SendInitialEvents, false) {
		return nil, nil
	}
	*opts = metav1.ListOptions{LabelSelector: opts.LabelSelector, FieldSelector: opts.FieldSelector}
	list, err := c.list(ctx, *opts)
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		events = append(events, watch.Event{Type: watch.Added, Object: &list.Items[i]})
	}
	opts.ResourceVersion = list.GetResourceVersion()
	last := &unstructured.Unstructured{}
	last.SetGroupVersionKind(c.kind)
	last.SetResourceVersion(opts.ResourceVersion)
	last.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
	return append(events, watch.Event{Type: watch.Bookmark, Object: last}), nil
}

type stream struct {
	io.Reader
	end func()
}

func (s stream) Close() error {
	s.end()
	return nil
}
