// Package objectname derives the names of pods and ConfigMaps from a job.
// Running jobs are found by these names, so the derivation must never change.
package objectname

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/podsteward/podsteward/grouping"
)

// maxReadable leaves room in a 63-byte host name for the hash and a member number.
const maxReadable = 40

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
	return readable + "-" + hex.EncodeToString(sum[:6])
}

// Record returns the name of the ConfigMap that holds the job's status.
func Record(job grouping.Job) string { return "podsteward-" + For(job, "") }
