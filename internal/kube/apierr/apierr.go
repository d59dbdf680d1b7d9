// Package apierr says what an error from the API server means. A status code alone
// does not: a proxy answers 404, a webhook picks any code, and etcd's size limit is a 500.
package apierr

import (
	"errors"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Kind is the meaning of an error.
type Kind int

// The kinds. None of them proves that nothing changed: a gateway may send a request
// twice, and pass on the refusal of the second. Only a later read does.
const (
	None         Kind = iota
	Absent            // the API server has no object of that name
	Invalid           // the request is wrong, and will stay so
	Denied            // quota or admission turned it down, and may relent
	NoPermission      // the controller may not make it
	Transient         // it was turned away, and may not be next time
	Unanswered        // it may have been carried out, or may still be
)

// Of returns the meaning of err.
func Of(err error) Kind {
	if err == nil {
		return None
	}
	code := Code(err)
	switch {
	case code == 0 && wasNotSent(err), code != 0 && says(err, "failed calling webhook"):
		return Transient
	case code == 0:
		return Unanswered
	//safeguard:never a webhook's denial is tried again
	case says(err, "denied the request", "' denied request"): // a webhook; a ValidatingAdmissionPolicy
		return Denied
	case code == http.StatusRequestEntityTooLarge, says(err, "etcdserver: request is too large", "trying to send message larger than max"):
		return Invalid
	case code >= http.StatusInternalServerError, code == http.StatusRequestTimeout:
		return Unanswered
	case code == http.StatusUnauthorized, code == http.StatusForbidden && namesAPermission(err):
		return NoPermission
	case code == http.StatusForbidden:
		return Denied
	//safeguard:never a proxy's 404 is not absence
	case code >= http.StatusBadRequest && apierrors.IsUnexpectedServerError(err):
		return Transient // not the server's word, but a proxy's: one with no route to it, say
	case code == http.StatusNotFound:
		return Absent
	case code == http.StatusConflict, code == http.StatusGone, code == http.StatusTooManyRequests:
		return Transient
	case code >= http.StatusBadRequest:
		return Invalid
	}
	return Unanswered
}

// IsTransient reports whether the same request may well succeed if it is sent again soon.
func (k Kind) IsTransient() bool { return k == Transient || k == Unanswered }

// Code returns the HTTP status of an API error, or 0 if the server gave none.
func Code(err error) int {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		return int(status.Status().Code)
	}
	return 0
}

// IsAbsent reports whether err is the API server's word that nothing has that name.
func IsAbsent(err error) bool { return Of(err) == Absent }

// IsConflict reports whether a write lost to another writer.
func IsConflict(err error) bool { return apierrors.IsConflict(err) && Of(err) != Denied }

// IsGone reports whether a request that named a UID failed because that object no
// longer exists. A delete gets 409 for another UID, and a patch 422.
func IsGone(err error) bool {
	switch Of(err) {
	case Absent:
		return true
	case Transient:
		return apierrors.IsConflict(err) && says(err, "UID")
	case Invalid:
		return says(err, "metadata.uid")
	default:
		return false
	}
}

// IsQuota reports whether a create was turned down because a ResourceQuota is used up.
func IsQuota(err error) bool { return apierrors.IsForbidden(err) && says(err, "exceeded quota") }

// IsHopeless reports whether a create was turned down for a reason that no other pod's end can lift.
func IsHopeless(err error) bool {
	switch {
	case IsQuota(err):
		return asksForMoreThanTheQuota(err.Error())
	case IsNamespaceClosed(err), says(err, "insufficient quota to", "conflict with its"): // admission gives some of these as a 500
		return true
	case Of(err) != Denied, Code(err) == http.StatusTooManyRequests, Code(err) >= http.StatusInternalServerError, says(err, "not yet ready to handle"):
		return false
	}
	// A webhook may keep a quota of its own. The built-in quota's other refusals are about the pod alone.
	return says(err, "must specify") || !mayRelent.MatchString(err.Error())
}

var (
	mayRelent = regexp.MustCompile(`(?i)quota|capacity|concurren|too many|try again|retry|later|not ready|unavailable`)
	quotaText = regexp.MustCompile(`requested: (\S+), used: \S+, limited: (\S+)`)
)

func asksForMoreThanTheQuota(message string) bool {
	lists := quotaText.FindStringSubmatch(message)
	if lists == nil {
		return false
	}
	limits := quantities(lists[2])
	for name, requested := range quantities(lists[1]) {
		if limit, ok := limits[name]; ok && requested.Cmp(limit) > 0 {
			return true
		}
	}
	return false
}

func quantities(list string) map[string]resource.Quantity {
	parsed := map[string]resource.Quantity{}
	for pair := range strings.SplitSeq(list, ",") {
		name, text, _ := strings.Cut(pair, "=")
		if quantity, err := resource.ParseQuantity(text); err == nil {
			parsed[name] = quantity
		}
	}
	return parsed
}

// IsNamespaceClosed reports whether a create failed because its namespace is being
// deleted or has gone.
func IsNamespaceClosed(err error) bool {
	var status apierrors.APIStatus
	if apierrors.IsNotFound(err) && errors.As(err, &status) {
		details := status.Status().Details
		return details != nil && details.Kind == "namespaces"
	}
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// wasNotSent recognizes client-go's rate limiter, which has no error type, and a failed dial.
func wasNotSent(err error) bool {
	var op *net.OpError
	return errors.As(err, &op) && op.Op == "dial" || says(err, "client rate limiter Wait returned an error", "would exceed context deadline")
}

// namesAPermission tells the authorizer's 403, and that of the admission plugin for owner
// references, from those of quota and other admission.
func namesAPermission(err error) bool {
	return missingRight.MatchString(err.Error())
}

var missingRight = regexp.MustCompile(`cannot (\w+ resource|set blockOwnerDeletion|set an ownerRef)`)

func says(err error, phrases ...string) bool {
	text := err.Error()
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
