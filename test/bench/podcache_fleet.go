package main

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/yaml"

	"github.com/podsteward/podsteward/grouping"
	"github.com/podsteward/podsteward/podcache"
)

const (
	fleetSize    = 150_000
	fleetJobSize = 8
	// Each run of sweepSize pods shares a project and a value of sweepLabel.
	sweepSize  = 10_000
	sweepLabel = "example.com/sweep"

	projectLabel    = "podsteward.dev/project"
	jobLabel        = "podsteward.dev/job"
	submissionLabel = "podsteward.dev/submission"
)

//go:embed podcache_pod.yaml
var fleetTemplate []byte

// fleetJob returns the job of the fleet's pod i.
func fleetJob(i int) grouping.Job {
	return grouping.Job{
		Namespace: fmt.Sprint("tenant-", i/sweepSize%5),
		Project:   fmt.Sprint("project-", i/sweepSize),
		Name:      fmt.Sprintf("train-%06d", i/fleetJobSize),
	}
}

// decodeFleet returns the fleet's pods with the given numbers. Each is decoded
// from protobuf, as in a client, so that none shares memory with another.
func decodeFleet(numbers []int, phase corev1.PodPhase) ([]*corev1.Pod, error) {
	var template corev1.Pod
	if err := yaml.UnmarshalStrict(fleetTemplate, &template); err != nil {
		return nil, err
	}
	template.Status.Phase = phase
	pods := make([]*corev1.Pod, len(numbers))
	var wire []byte
	for at, i := range numbers {
		job, member := fleetJob(i), strconv.Itoa(i%fleetJobSize)
		template.Namespace, template.Name = job.Namespace, job.Name+"-"+member
		template.UID = types.UID(fmt.Sprintf("7c9e6679-7425-40de-944b-%012x", i))
		template.Labels[projectLabel] = job.Project
		template.Labels[jobLabel] = job.Name
		template.Labels[submissionLabel] = fmt.Sprintf("%012x", i/fleetJobSize)
		template.Labels["podsteward.dev/member"] = member
		template.Labels[sweepLabel] = fmt.Sprintf("sweep-%06d", i/sweepSize)

		wire = append(wire[:0], make([]byte, template.Size())...)
		if _, err := template.MarshalToSizedBuffer(wire); err != nil {
			return nil, err
		}
		pods[at] = &corev1.Pod{}
		if err := pods[at].Unmarshal(wire); err != nil {
			return nil, err
		}
	}
	return pods, nil
}

func wholeFleet() ([]*corev1.Pod, error) {
	numbers := make([]int, fleetSize)
	for i := range numbers {
		numbers[i] = i
	}
	return decodeFleet(numbers, corev1.PodRunning)
}

// shuffled returns the numbers below n in a fixed random order, since neither
// events nor reconciles come in the order of memory.
func shuffled(n int) []int { return rand.New(rand.NewPCG(1, 1)).Perm(n) }

// shuffledJobs returns each of the fleet's jobs once.
func shuffledJobs() []grouping.Job {
	var jobs []grouping.Job
	for _, n := range shuffled(fleetSize / fleetJobSize) {
		jobs = append(jobs, fleetJob(n*fleetJobSize))
	}
	return jobs
}

// fedCache is a pod cache and its informer.
type fedCache struct {
	*podcache.Cache
	handFed
}

// handFed is an informer whose events come straight from the benchmark.
type handFed struct{ events cache.ResourceEventHandler }

func (f *handFed) AddEventHandler(h cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	f.events = h
	return alreadySynced{}, nil
}

type alreadySynced struct {
	cache.ResourceEventHandlerRegistration
}

func (alreadySynced) HasSynced() bool { return true }

// newFedCache returns a cache with one subscriber, as in a controller.
func newFedCache(client typedcorev1.PodsGetter, opts podcache.Options) (*fedCache, error) {
	c, err := podcache.New(client, opts)
	if err != nil {
		return nil, err
	}
	c.Subscribe(func(grouping.Job) {})
	fed := &fedCache{Cache: c}
	return fed, c.Attach(fed)
}

func observedCache(pods []*corev1.Pod) (*fedCache, error) {
	c, err := newFedCache(fake.NewClientset().CoreV1(), podcache.Options{})
	if err != nil {
		return nil, err
	}
	for _, pod := range pods {
		c.events.OnAdd(pod, true)
	}
	return c, nil
}

// peerIndexer has the one index that finding a job's pods needs.
func peerIndexer(pods []*corev1.Pod) (cache.Indexer, error) {
	indexer := cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{"job": func(obj any) ([]string, error) {
		pod := obj.(*corev1.Pod)
		return []string{jobIndexKey(grouping.Job{Namespace: pod.Namespace, Project: pod.Labels[projectLabel], Name: pod.Labels[jobLabel]})}, nil
	}})
	for _, pod := range pods {
		if err := indexer.Add(pod); err != nil {
			return nil, err
		}
	}
	return indexer, nil
}

func jobIndexKey(job grouping.Job) string { return job.Namespace + "/" + job.Project + "/" + job.Name }

// contenders holds the whole fleet in a pod cache and in its peer.
type contenders struct {
	pods []*corev1.Pod
	ours *fedCache
	peer cache.Indexer
}

func newContenders() (c contenders, err error) {
	if c.pods, err = wholeFleet(); err != nil {
		return c, err
	}
	if c.ours, err = observedCache(c.pods); err != nil {
		return c, err
	}
	c.peer, err = peerIndexer(c.pods)
	runtime.GC() // or the set-up's garbage is collected in a contender's time
	return c, err
}
