package process

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Checkout returns the root folder of the repository.
func Checkout() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Build compiles the command in a folder of the repository, such as
// "examples/jobrunner", into outDir and returns its path. The command is built
// in its own module, with the dependency versions that its users get.
func Build(folder, outDir string) (string, error) {
	binary := filepath.Join(outDir, filepath.Base(folder))
	// Stamping the version fails in a checkout that another user owns.
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", binary, ".")
	cmd.Dir = filepath.Join(Checkout(), folder)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", folder, err, out)
	}
	return binary, nil
}
