package realcluster

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, users: ["system:apiserver"]}
- {level: Metadata}
`

// Request is one request for a resource, as the API server recorded it.
type Request struct {
	Username, UserAgent string
	// Verb is the verb that RBAC uses: get, list, watch, create, update, patch, delete.
	Verb string
	// Resource includes the subresource, as in "pods" and "pods/status".
	Resource        string
	Namespace, Name string
	// Code is the response's HTTP status.
	Code int
}

// auditEvent is the part of an audit.k8s.io/v1 Event that a Request is made from.
type auditEvent struct {
	Stage, Verb, UserAgent string
	User                   struct{ Username string }
	ObjectRef              *struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus         struct{ Code int }
}

func (c *Cluster) auditLog() string { return filepath.Join(c.dir, "audit.log") }

func (c *Cluster) auditFlags() ([]string, error) {
	policy := filepath.Join(c.dir, "audit-policy.yaml")
	flags := []string{"--audit-policy-file=" + policy, "--audit-log-path=" + c.auditLog(), "--audit-log-maxsize=100000"}
	return flags, os.WriteFile(policy, []byte(auditPolicy), 0o600)
}

// Requests returns the requests that equal filter in each of its non-zero
// fields, oldest first. It needs [Options.Audit]. The server records a watch
// when it opens and any other request as it ends, which can be a moment after
// the client has its answer.
func (c *Cluster) Requests(filter Request) ([]Request, error) {
	log, err := os.ReadFile(c.auditLog())
	if err != nil {
		return nil, fmt.Errorf("read the audit log, which needs Options.Audit: %w", err)
	}
	var requests []Request
	complete := log[:bytes.LastIndexByte(log, '\n')+1]
	for line := range bytes.Lines(complete) {
		if !bytes.Contains(line, []byte(filter.Namespace)) {
			continue // Spares decoding the requests of other tests.
		}
		var event auditEvent
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("read the audit log: %w", err)
		}
		if event.ObjectRef == nil || (event.Verb == "watch") != (event.Stage == "ResponseStarted") {
			continue
		}
		request := Request{
			Username: event.User.Username, UserAgent: event.UserAgent, Verb: event.Verb,
			Resource:  path.Join(event.ObjectRef.Resource, event.ObjectRef.Subresource),
			Namespace: event.ObjectRef.Namespace, Name: event.ObjectRef.Name, Code: event.ResponseStatus.Code,
		}
		if request.matches(filter) {
			requests = append(requests, request)
		}
	}
	return requests, nil
}

func (r Request) matches(f Request) bool {
	return r == Request{
		Username: cmp.Or(f.Username, r.Username), UserAgent: cmp.Or(f.UserAgent, r.UserAgent),
		Verb: cmp.Or(f.Verb, r.Verb), Resource: cmp.Or(f.Resource, r.Resource),
		Namespace: cmp.Or(f.Namespace, r.Namespace), Name: cmp.Or(f.Name, r.Name), Code: cmp.Or(f.Code, r.Code),
	}
}
