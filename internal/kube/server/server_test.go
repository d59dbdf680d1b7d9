package server

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/fake"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

var (
	noon     = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	notFound = &NotFoundError{schema.GroupResource{Group: "example.com", Resource: "trainings"}, errors.New("404")}
)

// serving answers the given paths, and all others with a 404.
func serving(t *testing.T, documents map[string]string) Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", noon.Format(http.TimeFormat))
		document, found := documents[r.URL.Path]
		if !found {
			http.NotFound(w, r)
		}
		_, _ = io.WriteString(w, document)
	}))
	t.Cleanup(server.Close)
	client, err := typedcorev1.NewForConfig(&rest.Config{Host: server.URL})
	require.NoError(t, err)
	return Of(client)
}

func TestEvenARefusalTellsTheTime(t *testing.T) {
	now, err := serving(t, nil).Time(t.Context())
	require.NoError(t, err)
	assert.Equal(t, noon, now)
}

func TestAFakeClientsetTellsNothing(t *testing.T) {
	server := Of(fake.NewClientset().CoreV1())
	now, err := server.Time(t.Context())
	require.NoError(t, err)
	assert.Zero(t, now)
	assert.Equal(t, notFound, server.UnlessUnserved(t.Context(), notFound))
}

func TestOnlyDiscoveryShowsThatAKindIsNotInstalled(t *testing.T) {
	const (
		group = `{"kind":"APIGroupList","groups":[{"name":"example.com","versions":[{"groupVersion":"example.com/v2"}]}]}`
		path  = "/apis/example.com/v2"
	)
	for name, c := range map[string]struct {
		documents map[string]string
		saying    string
	}{
		"no such group":       {documents: map[string]string{"/apis": `{"kind":"APIGroupList"}`}},
		"no such kind":        {documents: map[string]string{"/apis": group, path: `{"kind":"APIResourceList","resources":[{"name":"others"}]}`}},
		"another version":     {map[string]string{"/apis": group, path: `{"kind":"APIResourceList","resources":[{"name":"trainings"}]}`}, "has that kind in example.com/v2"},
		"its singular":        {map[string]string{"/apis": group, path: `{"kind":"APIResourceList","resources":[{"name":"trainingses","kind":"Trainings"}]}`}, "the plural name"},
		"a group that's down": {map[string]string{"/apis": group}, "discovery failed"},
		"a proxy's 404":       {nil, "discovery failed"},
		"a proxy's own page":  {map[string]string{"/apis": "<html>Sign in</html>"}, "is no APIGroupList"},
		"a proxy's own JSON":  {map[string]string{"/apis": "{}"}, "is no APIGroupList"},
	} {
		t.Run(name, func(t *testing.T) {
			err := serving(t, c.documents).UnlessUnserved(t.Context(), notFound)
			if c.saying == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorIs(t, err, notFound)
			require.ErrorContains(t, err, c.saying)
		})
	}
}

func TestTheCoreGroupIsAlwaysInstalled(t *testing.T) {
	err := &NotFoundError{schema.GroupResource{Resource: "services"}, errors.New("404")}
	assert.Equal(t, err, serving(t, map[string]string{"/apis": `{"kind":"APIGroupList"}`}).UnlessUnserved(t.Context(), err))
}
