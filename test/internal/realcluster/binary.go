package realcluster

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// cacheFolder is where hack/install-kubernetes.sh installs, below the user's cache.
const cacheFolder = "podsteward/kubernetes-1.34.3/bin"

// Binary returns the path of a Kubernetes program, such as "kubectl".
func Binary(name string) (string, error) {
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	folder := cmp.Or(os.Getenv("KUBEBUILDER_ASSETS"), filepath.Join(cache, cacheFolder))
	path, err := filepath.Abs(filepath.Join(folder, name))
	if err == nil {
		_, err = exec.LookPath(path)
	}
	if err != nil {
		return "", fmt.Errorf("%s is needed: run hack/install-kubernetes.sh, or set KUBEBUILDER_ASSETS to a folder that holds it: %w", name, err)
	}
	return path, nil
}
