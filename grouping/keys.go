package grouping

// A Project is the tenant or queue that jobs belong to. Name is empty for the
// jobs of a namespace that have no project.
type Project struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// String returns "namespace/name".
func (p Project) String() string { return p.Namespace + "/" + p.Name }

// A Job is what a user asked to run. All three fields identify it together.
// The default scheme needs all three; others may admit an empty Project.
type Job struct {
	Namespace string `json:"namespace"`
	Project   string `json:"project"`
	Name      string `json:"name"`
}

// String returns "namespace/project/name". With no project that is "namespace//name".
func (j Job) String() string { return j.Namespace + "/" + j.Project + "/" + j.Name }

func (j Job) project() Project { return Project{Namespace: j.Namespace, Name: j.Project} }

// A Submission is one attempt at a job. IDs have no order. ID is empty for
// objects that belong to the job as a whole.
type Submission struct {
	Job Job    `json:"job"`
	ID  string `json:"id"`
}

// String returns "namespace/project/name/id".
func (s Submission) String() string { return s.Job.String() + "/" + s.ID }
