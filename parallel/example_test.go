package parallel_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/podsteward/podsteward/parallel"
)

func Example() {
	numbers, err := parallel.Map(context.Background(), []string{"1", "two", "3"}, parallel.Options{Limit: 2},
		func(_ context.Context, s string) (int, error) { return strconv.Atoi(s) })
	fmt.Println(numbers)
	fmt.Println(err)
	// Output:
	// [1 0 3]
	// 1 of 3 items failed: item 1: strconv.Atoi: parsing "two": invalid syntax
}

// A slow start finds out with one call that all of them would be refused.
func ExampleItemError() {
	pods := []string{"worker-0", "worker-1", "worker-2"}
	create := func(context.Context, string) error { return errors.New("exceeded quota") }

	err := parallel.ForEach(context.Background(), pods, parallel.Options{SlowStart: true, StopOnError: true}, create)
	for i, pod := range pods {
		switch err := parallel.ItemError(err, i); {
		case err == nil:
			fmt.Println(pod, "created")
		case errors.Is(err, parallel.ErrNotAttempted):
			fmt.Println(pod, "not attempted")
		default:
			fmt.Println(pod, "failed:", err)
		}
	}
	// Output:
	// worker-0 failed: exceeded quota
	// worker-1 not attempted
	// worker-2 not attempted
}
