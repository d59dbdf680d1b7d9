// Package stories tests the Steward through its exported API: each test tells one story of a
// job on podtest, in virtual time. It has no code of its own.
package stories
