// Package objectname derives the names of pods and ConfigMaps from a job.
// Running jobs are found by these names, so the derivation must never change.
package objectname

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/podsteward/podsteward/grouping"
)

// maxReadable leaves room in a 63-byte host name for the hash and a member number.
const maxReadable = 40

// HashLength is that of the hash in which a name ends.
const HashLength = 12

// For returns a DNS label that starts like the job's name and ends in a hash of
// its whole identity and the salt.
func For(job grouping.Job, salt string) string {
	readable := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(job.Name))
	readable = strings.Trim(readable[:min(len(readable), maxReadable)], "-")
	if readable == "" {
		readable = "job"
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%s\x00%s", job.Namespace, job.Project, job.Name, salt))
	return readable + "-" + hex.EncodeToString(sum[:HashLength/2])
}

// Record returns the name of the ConfigMap that holds the job's status.
func Record(job grouping.Job) string { return "podsteward-" + For(job, "") }

// Host returns JOB-GROUP-INDEX if that is a DNS label, and else one that ends in a hash and the index.
func Host(job grouping.Job, group string, index int) string {
	name := fmt.Sprintf("%s-%s-%d", job.Name, group, index)
	if len(validation.IsDNS1123Label(name)) == 0 {
		return name
	}
	job.Name += "-" + group
	return fmt.Sprintf("%s-%d", For(job, group), index)
}
