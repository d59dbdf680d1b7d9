// Package consumer_test depends on the library and its operator module from outside the
// checkout, in the two ways that work while their paths are unpublished. It tests the
// last commit, not the working tree. It also follows the tutorial.
//
// The consumers share the user's module cache, since any other would mean
// compiling client-go again. Their versions name the commit, so a stale copy
// cannot stand in for it, and they remove what they added.
package consumer_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/podsteward/podsteward/test/internal/process"
)

const (
	library   = "github.com/podsteward/podsteward"
	jobrunner = library + "/examples/jobrunner"
	operator  = library + "/operator"
)

func TestBothModulesRunAJobFromALocalGitURL(t *testing.T) {
	c := newConsumer(t)
	c.env = append(c.env,
		"GOPRIVATE="+library,
		"GOPROXY="+c.dependencies(),
		"GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+process.Checkout()+".insteadOf",
		"GIT_CONFIG_VALUE_0=https://"+library,
	)
	c.runJobrunner(c.commit)
	c.runOperator(c.commit)
}

func TestBothModulesRunAJobFromModuleZips(t *testing.T) {
	c := newConsumer(t)
	version := "v0.0.0-zip.g" + c.commit

	proxy := t.TempDir()
	for _, subdir := range []string{"", "operator"} {
		var archive bytes.Buffer
		name := path.Join(library, subdir)
		require.NoError(t, zip.CreateFromVCS(&archive, module.Version{Path: name, Version: version}, process.Checkout(), c.commit, subdir))
		folder := filepath.Join(proxy, name, "@v")
		require.NoError(t, os.MkdirAll(folder, 0o750))
		for file, content := range map[string]string{
			"list":            version,
			version + ".info": fmt.Sprintf(`{"Version":%q}`, version),
			version + ".mod":  c.run(process.Checkout(), "git", "show", c.commit+":"+path.Join(subdir, "go.mod")) + "\n",
			version + ".zip":  archive.String(),
		} {
			require.NoError(t, os.WriteFile(filepath.Join(folder, file), []byte(content), 0o600))
		}
	}

	c.env = append(c.env, "GONOPROXY=none", "GOPROXY=file://"+proxy+","+c.dependencies())
	c.runJobrunner(version)
	c.runOperator(version)
}

// consumer is a module in a temporary folder.
type consumer struct {
	t                     *testing.T
	env                   []string
	dir, modCache, commit string
}

func newConsumer(t *testing.T) *consumer {
	c := &consumer{t: t, dir: t.TempDir(), env: append(os.Environ(), "GOWORK=off")}
	c.commit = c.run(process.Checkout(), "git", "rev-parse", "HEAD")
	c.modCache = c.run(c.dir, "go", "env", "GOMODCACHE")
	c.run(process.Checkout(), "go", "mod", "download")
	c.run(filepath.Join(process.Checkout(), "operator"), "go", "mod", "download")
	c.run(c.dir, "go", "mod", "init", "example.com/consumer")
	// The dependencies were verified as they entered the cache; the library is in no checksum database.
	c.env = append(c.env, "GOSUMDB=off")
	return c
}

// dependencies is a proxy for what the library requires, which keeps the consumer off the network.
func (c *consumer) dependencies() string {
	return "file://" + filepath.Join(c.modCache, "cache", "download")
}

func (c *consumer) run(dir, name string, args ...string) string {
	c.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(c.t.Context(), name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, c.env, &stderr
	out, err := cmd.Output()
	require.NoError(c.t, err, "%s\n%s", cmd, &stderr)
	return strings.TrimSpace(string(out))
}

func (c *consumer) runJobrunner(query string) {
	t := c.t
	c.removeAfterwards(library, query)
	c.run(c.dir, "go", "get", jobrunner+"@"+query)
	source := c.run(c.dir, "go", "list", "-m", "-f", "{{.Dir}}", library)
	require.True(t, strings.HasPrefix(source, c.modCache), "the library came from %s", source)
	assert.NotContains(t, c.run(c.dir, "go", "list", "-deps", jobrunner), "controller-runtime")

	c.run(c.dir, "go", "build", jobrunner)
	runner := process.Run(t, filepath.Join(c.dir, "jobrunner"), "-json")
	require.Zero(t, runner.Wait(t, time.Minute))
	assert.Contains(t, runner.Stdout(), `"state":"Succeeded"`)
}

// runOperator runs the installed module's own test of a job on a manager.
func (c *consumer) runOperator(query string) {
	c.removeAfterwards(operator, query)
	c.run(c.dir, "go", "get", "-t", library+"@"+query, operator+"@"+query)
	source := c.run(c.dir, "go", "list", "-m", "-f", "{{.Dir}}", operator)
	require.True(c.t, strings.HasPrefix(source, c.modCache), "the module came from %s", source)
	assert.Contains(c.t, c.run(c.dir, "go", "test", "-v", "-run", "^TestASweepSucceeds$", operator), "--- PASS: TestASweepSucceeds")
}

// removeAfterwards takes the version that query resolves to, and Go's clone of
// the repository, out of the module cache when the test ends.
func (c *consumer) removeAfterwards(name, query string) {
	t := c.t
	t.Cleanup(func() {
		notes, err := filepath.Glob(filepath.Join(c.modCache, "cache", "vcs", "*.info"))
		require.NoError(t, err)
		for _, note := range notes {
			if remote, err := os.ReadFile(note); err == nil && bytes.HasSuffix(remote, []byte(library)) {
				removeAll(t, strings.TrimSuffix(note, ".info")+"*")
			}
		}
	})
	version := c.run(c.dir, "go", "list", "-m", "-f", "{{.Version}}", name+"@"+query)
	t.Cleanup(func() {
		downloads := filepath.Join(c.modCache, "cache", "download", name, "@v")
		removeAll(t, filepath.Join(c.modCache, name+"@"+version))
		removeAll(t, filepath.Join(downloads, version+".*"))
		removeAll(t, filepath.Join(downloads, "list")) // Go derives it from the files beside it.
	})
}

// removeAll removes what matches pattern. Go makes the cache's folders read-only.
func removeAll(t *testing.T, pattern string) {
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	for _, root := range paths {
		require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return err
			}
			return os.Chmod(path, 0o700)
		}))
		require.NoError(t, os.RemoveAll(root))
	}
}
