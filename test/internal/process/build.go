package process

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Checkout returns the root folder of the repository.
func Checkout() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Build compiles the command in a folder of the repository, with these flags of
// go build, and returns its path. The command is built in its own module, with the
// dependency versions that its users get. It is kept in test/bin, so that an
// unchanged command is not linked again.
func Build(folder string, flags ...string) (string, error) {
	// A folder for each caller, so that test packages can run side by side.
	binary := filepath.Join(Checkout(), "test", "bin", filepath.Base(os.Args[0]), filepath.Base(folder))
	// Stamping the version fails in a checkout that another user owns.
	cmd := exec.Command("go", append([]string{"build", "-buildvcs=false", "-o", binary}, flags...)...)
	cmd.Dir = filepath.Join(Checkout(), folder)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", folder, err, out)
	}
	return binary, nil
}

// Example builds one of the examples, for a test package's variable. It ends the
// test binary if that fails.
func Example(name string) string {
	binary, err := Build(filepath.Join("examples", name))
	if err != nil {
		log.Fatal(err)
	}
	return binary
}
