package main

// removal takes a safeguard out by replacing the one place in file that reads old.
type removal struct{ safeguard, file, old, new string }

var removals = []removal{
	{
		safeguard: "UID precondition", file: "deletion/request.go",
		old: "metav1.DeleteOptions{Preconditions: sameUID(pod)}",
		new: "metav1.DeleteOptions{}",
	},
	{
		safeguard: "wait before Aborted", file: "teardown.go",
		old: `case left != "":`,
		new: `case left != "" && state != lifecycle.Aborting:`,
	},
	{
		safeguard: "submission check", file: "lifecycle/transition.go",
		old: "case submission != s.Submission:",
		new: "case false:",
	},
	{
		// What was judged against the old record is written over the new one.
		safeguard: "judging again after a conflict", file: "lifecycle/guard.go",
		old: "record = current\n",
		new: "record.Token = current.Token\n",
	},
	{
		// A submission is opened in memory, and is stored with its first progress.
		safeguard: "record before create", file: "sync.go",
		old: "\tst.latest, err = st.guard.ApplyTo(",
		new: `if open, ok := events[0].(lifecycle.Open); ok && !open.Suspend {
			st.latest.Status, err = lifecycle.Transition(st.latest.Status, open, st.now(), st.opts.NewID())
			return err
		}
		st.latest, err = st.guard.ApplyTo(`,
	},
	{
		// The only read of the status is then the one that came before the list.
		safeguard: "list before status", file: "teardown.go",
		old: "st.fence(ctx)",
		new: "error(nil)",
	},
	{
		safeguard: "live read on expiry", file: "podcache/expire.go",
		old: "if e.intent.inFlight == 0 {",
		new: "if false {",
	},
	{
		safeguard: "confirmation by name", file: "teardown.go",
		old: "members := st.unconfirmed(listed)",
		new: "var members []int",
	},
}
