package issues

import "time"

// blockSize is how many rows share a leaf of a Tally's tree, which keeps the
// tree smaller than the rows.
const blockSize = 16

// Tally is [Classifier.Judge] for a large submission: it keeps each member's
// finding, so a change costs O(log n). It keeps no pod and no event, and is not
// safe for concurrent use.
type Tally struct {
	classifier *Classifier
	rows       []row
	// tree[1] sums up all rows, and tree[i] its children 2i and 2i+1. The second
	// half holds the leaves, one for each block of rows.
	tree []summary
	// parts, unless nil, are the members that verdicts are about.
	parts [][2]int
}

// NewTally returns a Tally of deciding members whose pods have not been seen yet.
func (c *Classifier) NewTally(members int) *Tally {
	members = max(members, 0)
	blocks := (members + blockSize - 1) / blockSize
	return &Tally{classifier: c, rows: make([]row, members), tree: make([]summary, 2*blocks)}
}

// Part returns a view in which Verdict and Issue see only some members, as if they were the whole
// submission. Each range is a first index and one past its last, and no two may overlap. The view
// shares the members, with their indexes, so a Set on either shows in both.
func (t *Tally) Part(ranges ...[2]int) *Tally {
	part := *t
	part.parts = append([][2]int{}, ranges...)
	return &part
}

// Set judges one member as of now. Call it again when the member's pod or events
// change, and at own.Deadline. A member has finished if it succeeded, if it is a
// follower that exited by itself, or if m.Finished is set.
//
// An index that the Tally does not have is judged but not counted.
func (t *Tally) Set(index int, m Member, now time.Time) (own Issue, finished bool) {
	r := t.classifier.orDefaults().judgeMember(index, m, now, new(memberFinding))
	if index >= 0 && index < len(t.rows) {
		t.rows[index] = r
		t.sumUp(index / blockSize)
	}
	return r.issue().labelled(), r.finished
}

// sumUp recomputes a block's leaf and the nodes above it.
func (t *Tally) sumUp(block int) {
	node := len(t.tree)/2 + block
	t.tree[node] = summary{}
	for i := block * blockSize; i < min((block+1)*blockSize, len(t.rows)); i++ {
		t.tree[node].addRow(i, &t.rows[i])
	}
	for node /= 2; node > 0; node /= 2 {
		t.tree[node] = t.tree[2*node]
		t.tree[node].add(&t.tree[2*node+1])
	}
}

// Verdict returns what Judge would, without Issues and Finished. The Deadline of
// its Issue covers the root cause and the waits between members, such as
// [Grace].Settle; each other member's is the one that Set returned.
func (t *Tally) Verdict(now time.Time) Verdict {
	v := t.conclude(now).verdict
	v.Issue = v.Issue.labelled()
	return v
}

// Issue returns the member's issue in the light of its peers, as in Judge's
// Issues. An index that the Tally does not have has no issue.
func (t *Tally) Issue(index int, now time.Time) Issue {
	if index < 0 || index >= len(t.rows) {
		return healthy.Issue
	}
	c := t.conclude(now)
	r := &t.rows[index]
	return c.amongPeers(index, r.issue(), r.found != nil && r.found.independent).labelled()
}

func (t *Tally) conclude(now time.Time) conclusion {
	var all summary
	members := 0
	if t.parts == nil && len(t.tree) > 0 {
		all, members = t.tree[1], len(t.rows)
	}
	for _, part := range t.parts {
		if first, end := max(part[0], 0), min(part[1], len(t.rows)); first < end {
			t.addRange(&all, first, end)
			members += end - first
		}
	}
	return all.conclude(members, t.classifier.orDefaults().grace, now)
}

// addRange adds the rows at the ends one by one, and the whole blocks between them from the tree.
func (t *Tally) addRange(sum *summary, first, end int) {
	for ; first < end && first%blockSize != 0; first++ {
		sum.addRow(first, &t.rows[first])
	}
	for ; first < end && end%blockSize != 0; end-- {
		sum.addRow(end-1, &t.rows[end-1])
	}
	leaves := len(t.tree) / 2
	for low, high := leaves+first/blockSize, leaves+end/blockSize; low < high; low, high = (low+1)/2, high/2 {
		if low%2 == 1 {
			sum.add(&t.tree[low])
		}
		if high%2 == 1 {
			sum.add(&t.tree[high-1])
		}
	}
}
