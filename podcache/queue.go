package podcache

// expiryQueue orders the assumed entries by Expires. They share one TTL, so
// appending keeps the order. The links live in the entries, which spares a sweep
// the memory access per entry that container/list would add.
type expiryQueue struct{ front, back *entry }

func (q *expiryQueue) push(e *entry) {
	e.earlier, e.later = q.back, nil
	if q.back == nil {
		q.front = e
	} else {
		q.back.later = e
	}
	q.back = e
}

func (q *expiryQueue) remove(e *entry) {
	if e.earlier == nil {
		q.front = e.later
	} else {
		e.earlier.later = e.later
	}
	if e.later == nil {
		q.back = e.earlier
	} else {
		e.later.earlier = e.earlier
	}
	e.earlier, e.later = nil, nil
}
