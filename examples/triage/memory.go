package main

import (
	"fmt"
	"runtime/metrics"
)

// defaultMemoryLimit keeps the process under 1 GB.
const defaultMemoryLimit = 750 << 20

// memoryLimit is the runtime's soft limit, in bytes. Objects that are each
// within their own limits can add up to any size, and this one bounds the sum.
type memoryLimit int64

// check fails while the collector still has room to work in.
func (limit memoryLimit) check() error {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	if metrics.Read(live); live[0].Value.Uint64() > uint64(limit)/4*3 {
		return fmt.Errorf("the input does not fit in the memory limit of %d MiB; take one namespace at a time, or raise GOMEMLIMIT", limit>>20)
	}
	return nil
}
