package podsteward_test

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// filesEndingIn returns the repository's files with that suffix, by path.
func filesEndingIn(t *testing.T, suffix string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, suffix) {
			var text []byte
			text, err = os.ReadFile(path)
			files[path] = string(text)
		}
		return err
	}))
	return files
}

func anchorsOf(page string) (anchors []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*?)\r?$`).FindAllStringSubmatch(page, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestTheManualQuotesOnlyCodeTestsAndFilesThatExist(t *testing.T) {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	var all strings.Builder
	for _, text := range filesEndingIn(t, ".go") {
		all.WriteString(squeeze(text))
	}
	source, pages := all.String(), filesEndingIn(t, ".md")
	snippets := regexp.MustCompile("(?s)```go\r?\n(.*?)```")
	tests, links := regexp.MustCompile("`(Test[A-Z]\\w+)`"), regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	require.Regexp(t, snippets, pages["README.md"])

	for path, page := range pages {
		for _, match := range snippets.FindAllStringSubmatch(page, -1) {
			// test/consumer compiles and runs each whole program from its page.
			if !strings.HasPrefix(match[1], "package main") && !strings.Contains(source, squeeze(match[1])) {
				t.Errorf("%s has code that no compiled file has:\n%s", path, match[1])
			}
		}
		for _, match := range tests.FindAllStringSubmatch(page, -1) {
			if !strings.Contains(source, "func "+match[1]+"(") {
				t.Errorf("%s names %s, which does not exist", path, match[1])
			}
		}
		for _, match := range links.FindAllStringSubmatch(snippets.ReplaceAllString(page, ""), -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(match[1], filepath.Base(path)))
			_, err := os.Stat(target)
			require.NoError(t, err, "a link in %s", path)
			if match[2] != "" {
				assert.Contains(t, anchorsOf(pages[target]), match[2], "a link in %s to %s", path, target)
			}
		}
	}
}
