package jobstatus_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACRDsAPIPackageNeedsNeitherClientGoNorTheAPITypes(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(out), "k8s.io/apimachinery/")
	assert.NotContains(t, string(out), "k8s.io/client-go")
	assert.NotContains(t, string(out), "k8s.io/api/")
}
