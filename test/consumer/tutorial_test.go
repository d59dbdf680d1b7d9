package consumer_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/podsteward/podsteward/test/internal/process"
	"github.com/podsteward/podsteward/test/internal/realcluster"
)

// The tutorial's commands and files are played in order, in one shell.
func TestTheTutorialWorksAsItIsWritten(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(process.Checkout(), "docs", "tutorial.md"))
	require.NoError(t, err)
	var script strings.Builder
	files := 0
	for _, block := range regexp.MustCompile("(?s)(?:`(\\w+\\.go)`:\n\n)?```(go|sh)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		if file, language, text := block[1], block[2], block[3]; language == "go" {
			require.NotEmpty(t, file, "code that names no file:\n%s", text)
			script.WriteString("cat > " + file + " <<'END'\n" + text + "END\n")
			files++
		} else {
			script.WriteString(strings.ReplaceAll(text, "/path/to/podsteward", `"$CHECKOUT"`))
		}
	}
	require.Equal(t, 3, files)

	c := &consumer{t: t, env: append(os.Environ(), "GOWORK=off", "CHECKOUT="+process.Checkout())}
	assert.Regexp(t, `^ok\s+example.com/batch`, c.run(t.TempDir(), "sh", "-ec", script.String()))
}

func TestTheReadmesControllerIsShortAndRunsAJob(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join(process.Checkout(), "README.md"))
	require.NoError(t, err)
	program := regexp.MustCompile("(?s)```go\n(package main.*?)```").FindSubmatch(readme)[1]
	assert.LessOrEqual(t, bytes.Count(program, []byte("\n")), 25)
	c := &consumer{t: t, dir: t.TempDir(), env: append(os.Environ(), "GOWORK=off")}
	require.NoError(t, os.WriteFile(filepath.Join(c.dir, "main.go"), program, 0o600))
	c.run(process.Checkout(), "go", "build", "-o", filepath.Join(c.dir, "sweeper"), filepath.Join(c.dir, "main.go"))

	cluster, ctx := realcluster.Own(t, realcluster.Options{}), t.Context()
	core := cluster.Client.CoreV1()
	_, err = core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "sweeps"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = core.PodTemplates("sweeps").Create(ctx, &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{Name: "sweep"}, Template: corev1.PodTemplateSpec{
		Spec: corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: "image"}}},
	}}, metav1.CreateOptions{})
	require.NoError(t, err)
	awaitPods := func(n int) {
		realcluster.Poll{Interval: 100 * time.Millisecond, Timeout: 2 * time.Minute}.Until(t, fmt.Sprint(n, " pods exist"), func() bool {
			pods, err := core.Pods("sweeps").List(ctx, metav1.ListOptions{})
			require.NoError(t, err)
			return len(pods.Items) == n
		})
	}
	t.Setenv("KUBECONFIG", cluster.Kubeconfig)
	sweeper := exec.CommandContext(ctx, filepath.Join(c.dir, "sweeper"))
	require.NoError(t, sweeper.Start())
	t.Cleanup(func() { _ = sweeper.Wait() }) // it is killed as the test ends
	awaitPods(10)
	require.NoError(t, core.PodTemplates("sweeps").Delete(ctx, "sweep", metav1.DeleteOptions{}))
	awaitPods(0)
}
