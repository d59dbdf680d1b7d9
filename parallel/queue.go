package parallel

import "sync/atomic"

const (
	blockSize = 1024
	cacheLine = 64
)

// A queue hands out each index below its length once.
//
// One counter would do, but workers on different cores would fight over it for
// every cheap item. So there is a counter for each block of indexes, and a
// worker takes a block of its own while there are any. It only ever claims one
// index at a time, which lets the others join it when the items turn out slow.
type queue struct {
	blocks []block
	opened atomic.Int64 // blocks that have been given to a worker
}

type block struct {
	next atomic.Int64
	end  int64
	_    [cacheLine - 16]byte
}

func newQueue(length int) *queue {
	q := &queue{blocks: make([]block, (length+blockSize-1)/blockSize)}
	for i := range q.blocks {
		q.blocks[i].next.Store(int64(i * blockSize))
		q.blocks[i].end = int64(min((i+1)*blockSize, length))
	}
	return q
}

// block returns an unopened block, or else one with indexes left, or else nil.
func (q *queue) block() *block {
	if n := q.opened.Add(1); n <= int64(len(q.blocks)) {
		return &q.blocks[n-1]
	}
	for i := range q.blocks {
		if b := &q.blocks[i]; b.next.Load() < b.end {
			return b
		}
	}
	return nil
}

// claim takes the block's next index, if it has one.
func (b *block) claim() (int, bool) {
	i := b.next.Add(1) - 1
	return int(i), i < b.end
}

// unclaimed yields the indexes that no worker has taken.
func (q *queue) unclaimed(yield func(int) bool) {
	for n := range q.blocks {
		for i := q.blocks[n].next.Load(); i < q.blocks[n].end; i++ {
			if !yield(int(i)) {
				return
			}
		}
	}
}
