package e2e_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/podsteward/podsteward/lifecycle"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// A runner leaves its mark only through writes, so to kill it on both sides of
// each write is to kill it at every point that can be told apart.
func TestARunnerKilledAtAnyPointResumesWithoutADuplicatePod(t *testing.T) {
	t.Parallel()
	const pods = 3
	size := strconv.Itoa(pods)
	leaveRunning := func(s *site) {
		s.play(realcluster.Behavior{Exit: s.exitFromAttempt(2)})
		r := s.submit(size)
		s.waitUntilStarted(pods)
		r.Kill()
	}
	// Each flow reports whether its runner got as far as the fatal write.
	flows := map[string]func(*site, crashPoint) bool{
		"run": func(s *site, point crashPoint) bool {
			s.play(realcluster.Behavior{Exit: realcluster.Succeed})
			crashed := s.crash(point, "-f", s.template, "-pods", size)
			s.submit(size).exits(exitSucceeded)
			assert.Equal(s.t, pods, s.history.podsCreated())
			return crashed
		},
		"abort": func(s *site, point crashPoint) bool {
			leaveRunning(s)
			crashed := s.crash(point, "-abort")
			s.jobrunner(s.unlessRecorded("-abort")...).exits(exitAborted)
			assert.Equal(s.t, pods, s.history.podsCreated())
			return crashed
		},
		"resubmit": func(s *site, point crashPoint) bool {
			leaveRunning(s)
			crashed := s.crash(point, "-resubmit")
			s.jobrunner(s.unlessRecorded("-resubmit")...).exits(exitSucceeded)
			assert.Equal(s.t, 2*pods, s.history.podsCreated())
			return crashed
		},
	}
	for name, flow := range flows {
		for side, lands := range map[string]bool{"before": false, "after": true} {
			t.Run(name+" "+side, func(t *testing.T) {
				t.Parallel()
				write := 0
				for crashed := true; crashed && !t.Failed(); {
					write++
					crashed = false
					t.Run(fmt.Sprint("write ", write), func(t *testing.T) {
						s := newSite(t)
						crashed = flow(s, crashPoint{write, lands})
						assert.Zero(t, s.status().Retries, "a crash costs no retry")
					})
				}
				assert.Greater(t, write, pods+2, "each pod and each decision takes a write")
			})
		}
	}
}

// unlessRecorded returns flag if the job is still in its first attempt, as if
// the flag had never been given.
func (s *site) unlessRecorded(flag string) []string {
	if status := s.status(); status.State == lifecycle.Running && status.Attempt == 1 {
		return []string{flag}
	}
	return nil
}

// crashPoint names a runner's last write, counted from 1, and whether it reaches the server.
type crashPoint struct {
	write int
	lands bool
}

// crash runs jobrunner through a proxy and kills it at point, before it has an
// answer. It returns false if the runner finished with fewer writes.
func (s *site) crash(point crashPoint, args ...string) (crashed bool) {
	server, err := url.Parse(s.user.Config.Host)
	require.NoError(s.t, err)
	forward := httputil.NewSingleHostReverseProxy(server)
	forward.ErrorLog = log.New(io.Discard, "", 0)
	forward.Transport, err = rest.TransportFor(s.user.Config)
	require.NoError(s.t, err)

	var (
		mu     sync.Mutex // Writes pass one at a time, so none is in flight at the kill.
		writes int
		r      runner
	)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodGet {
			forward.ServeHTTP(w, request)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		switch writes++; {
		case writes < point.write:
			forward.ServeHTTP(w, request)
		case writes == point.write:
			if point.lands {
				forward.ServeHTTP(httptest.NewRecorder(), request)
			}
			r.Kill()
		}
	}))
	s.t.Cleanup(proxy.Close)

	kubeconfig := kubeconfigFor(s.t, proxy.URL)
	func() {
		mu.Lock()
		defer mu.Unlock()
		r = s.jobrunner(append(args, "-kubeconfig", kubeconfig)...)
	}()
	return r.Wait(s.t, patience) == -1
}

// kubeconfigFor writes a kubeconfig with no credentials.
func kubeconfigFor(t *testing.T, server string) string {
	return writeFile(t, fmt.Sprintf(`apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: %q}}]
contexts: [{name: test, context: {cluster: test}}]
current-context: test
`, server))
}
