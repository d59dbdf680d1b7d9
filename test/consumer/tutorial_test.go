package consumer_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/podsteward/podsteward/test/internal/process"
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
