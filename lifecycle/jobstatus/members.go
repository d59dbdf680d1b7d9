package jobstatus

import "github.com/podsteward/podsteward/internal/memberset"

// MemberSet is a set of member numbers in its stored form: ranges such as
// "0-63,70", or a bitmap where those would be long.
type MemberSet string

// Len returns the number of members in the set.
func (m MemberSet) Len() int { return m.decode().Len() }

// Has reports whether member is in the set. It decodes the whole set each time.
func (m MemberSet) Has(member int) bool { return m.decode().Has(member) }

func (m MemberSet) decode() memberset.Set {
	// Damage is reported where the Status is validated; here it reads as empty.
	set, _ := memberset.Parse(string(m), MaxMembers)
	return set
}
