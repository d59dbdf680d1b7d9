// Package spark tests examples/sparksubmit on a real API server. "make e2e" runs it
// with a stand-in for spark-submit. "make spark" adds the build tag realspark, and
// runs it with the real one. No driver runs, so the test plays the executors.
package spark
