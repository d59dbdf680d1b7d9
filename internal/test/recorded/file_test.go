package recorded

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachFileIsWhatItsHistoryEncodesTo(t *testing.T) {
	histories, err := All()
	require.NoError(t, err)
	require.NotEmpty(t, histories)
	for _, history := range histories {
		stored, err := files.ReadFile("testdata/" + history.Name + Extension)
		require.NoError(t, err)
		encoded, err := history.Encode()
		require.NoError(t, err)
		assert.Equal(t, string(stored), string(encoded), history.Name)
	}
}

func TestPodsAreToldApartByAttemptAndMember(t *testing.T) {
	history, err := Load("deletion")
	require.NoError(t, err)
	pods := history.Pods()
	require.Len(t, pods, 2)
	for i, pod := range pods {
		assert.Equal(t, i+1, pod.Attempt)
		assert.Equal(t, "0", pod.Member)
		assert.Equal(t, i == 0, pod.States[len(pod.States)-1].Gone)
		assert.Empty(t, pod.EventsAt(pod.Events[0].At.Add(-1)))
		assert.Equal(t, "Scheduled", pod.EventsAt(pod.Events[0].At)[0].Reason)
	}
}
