// Package replacements reads and writes Status.Replacements.
package replacements

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/podsteward/podsteward/internal/memberset"
)

// MaxKind is how much of a kind is kept.
const MaxKind = 32

// Room returns the most text that keeps a status under 64 KiB, or with groups under 256 KiB.
func Room(grouped bool) int {
	if grouped {
		return 150 << 10
	}
	return 12 << 10
}

// Entry is what is recorded of a replaced member. The zero value is a member on its first pod.
type Entry struct {
	Epoch int
	// User and Infrastructure count the retries that the member has spent.
	User, Infrastructure int32
	// NotBefore is the Unix time at which its backoff ends, or 0 once it has its pod.
	NotBefore int64
	// Kind is that of its last failure. Version 2 has none.
	Kind string
}

// Members holds the entries by member index.
type Members map[int]Entry

// Check reports whether text is well formed for a job of that size, without expanding it.
func Check(text string, size, room int) error {
	return scan(text, room, func(_ Entry, members string) error { return memberset.Check(members, size) })
}

// Parse reads the stored form.
func Parse(text string, size int) (Members, error) {
	parsed := Members{}
	return parsed, scan(text, Room(true), func(entry Entry, members string) error {
		set, err := memberset.Parse(members, size)
		for member := range set.All() {
			parsed[member] = entry
		}
		return err
	})
}

func scan(text string, room int, visit func(entry Entry, members string) error) error {
	if len(text) > room {
		return fmt.Errorf("the replacements take %d bytes, and may take %d", len(text), room)
	}
	if text == "" {
		return nil
	}
	for group := range strings.SplitSeq(text, ";") {
		head, members, _ := strings.Cut(group, "=")
		entry, ok := parseHead(head)
		if !ok || members == "" {
			return fmt.Errorf("%.40q is not a group of replaced members", group)
		}
		if err := visit(entry, members); err != nil {
			return err
		}
	}
	return nil
}

func parseHead(head string) (Entry, bool) {
	counts, notBefore, timed := strings.Cut(head, "@")
	fields := strings.Split(counts, "/")
	if !timed {
		notBefore = "0"
	}
	if len(fields) == 3 {
		fields = append(fields, "")
	}
	if len(fields) != 4 || len(fields[3]) > MaxKind {
		return Entry{}, false
	}
	epoch, errEpoch := strconv.ParseUint(fields[0], 10, 30)
	user, errUser := strconv.ParseUint(fields[1], 10, 30)
	infrastructure, errInfrastructure := strconv.ParseUint(fields[2], 10, 30)
	unix, errTime := strconv.ParseUint(notBefore, 10, 40)
	entry := Entry{int(epoch), int32(user), int32(infrastructure), int64(unix), fields[3]}
	return entry, epoch > 0 && cmp.Or(errEpoch, errUser, errInfrastructure, errTime) == nil
}

// String returns the stored form, in which members with equal entries share a group.
func (m Members) String() string {
	groups := map[Entry]memberset.Set{}
	var order []Entry
	for _, member := range slices.Sorted(maps.Keys(m)) {
		set, known := groups[m[member]]
		if !known {
			order = append(order, m[member])
		}
		set.Add(member)
		groups[m[member]] = set
	}
	parts := make([]string, len(order))
	for i, entry := range order {
		parts[i] = fmt.Sprintf("%d/%d/%d", entry.Epoch, entry.User, entry.Infrastructure)
		if entry.Kind != "" {
			parts[i] += "/" + entry.Kind
		}
		if entry.NotBefore > 0 {
			parts[i] += "@" + strconv.FormatInt(entry.NotBefore, 10)
		}
		parts[i] += "=" + groups[entry].String()
	}
	return strings.Join(parts, ";")
}
