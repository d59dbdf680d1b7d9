package deletion

import (
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/podsteward/podsteward/internal/kube/teardown"
)

type eventKind int

const (
	changed  eventKind = iota
	deleted            // it left the watch's selector, and this was its last state there
	vanished           // it left while nobody was watching
	broken             // the watch has ended
)

// An event is news from a watch or an informer.
type event struct {
	kind eventKind
	pod  *corev1.Pod
	err  error // why it is broken
}

// provesGone reports whether the event can only be a true deletion. Removing a label sends the same
// kind of event, but not for a terminating pod with no grace period or finalizer left: any write
// to such a pod removes it.
func (e event) provesGone() bool {
	return e.kind == deleted && teardown.AwaitsRemoval(e.pod)
}

// An inbox queues events for one wait, so that their source is never held up.
type inbox struct {
	mu     sync.Mutex
	events []event
	ready  chan struct{}
}

func newInbox() *inbox {
	return &inbox{ready: make(chan struct{}, 1)}
}

func (in *inbox) put(e event) {
	in.mu.Lock()
	in.events = append(in.events, e)
	in.mu.Unlock()
	select {
	case in.ready <- struct{}{}:
	default:
	}
}

func (in *inbox) take() []event {
	in.mu.Lock()
	defer in.mu.Unlock()
	events := in.events
	in.events = nil
	return events
}

var errWatchClosed = errors.New("the connection was closed")

// watch sends what happens in scope after version to a new inbox, until stop is called.
func (d *Deleter) watch(ctx context.Context, scope scope, version string) (in *inbox, stop func()) {
	in = newInbox()
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		err := d.backoffs.try(ctx, scope.request("watch", 0), func() error { return d.stream(ctx, scope, version, in) })
		in.put(event{kind: broken, err: fmt.Errorf("watch pods in namespace %q: %w", scope.namespace, err)})
	})
	return in, func() {
		cancel()
		running.Wait()
	}
}

func (d *Deleter) stream(ctx context.Context, scope scope, version string, in *inbox) error {
	opts := scope.listOptions()
	opts.ResourceVersion = version
	watcher, err := d.client.Pods(scope.namespace).Watch(ctx, opts)
	if err != nil {
		return err
	}
	defer watcher.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case e, open := <-watcher.ResultChan():
			pod, isPod := e.Object.(*corev1.Pod)
			switch {
			case !open:
				return errWatchClosed
			case e.Type == watch.Error:
				return apierrors.FromObject(e.Object)
			case isPod && e.Type == watch.Deleted:
				in.put(event{kind: deleted, pod: pod})
			case isPod && e.Type != watch.Bookmark:
				in.put(event{kind: changed, pod: pod})
			}
		}
	}
}

// watchable reports whether pod comes from a server whose watches can be relied on. client-go's fake
// sets none of these fields; its watches miss deletes, and panic 100 events behind.
func watchable(pod *corev1.Pod) bool {
	return pod.UID != "" && pod.ResourceVersion != "" && !pod.CreationTimestamp.IsZero()
}

// stale reports whether pod is known to be no newer than version.
func stale(pod *corev1.Pod, version string) bool {
	order, err := resourceversion.CompareResourceVersion(pod.ResourceVersion, version)
	return err == nil && order <= 0
}
