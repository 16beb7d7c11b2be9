package inspector

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"nullray/profiles/setting"
	"nullray/profiles/userfile"
	"nullray/profiles/userfile/strictjson"
)

const (
	serverKeys  = "id name type disabled enabled command args env cwd sandbox url headers oauth required readOnlyTools"
	sandboxKeys = "ro rw hosts"
	oauthKeys   = "clientId clientSecret callbackPort scopes"
	// idleKeys are other programs' labels, time limits and approvals. A server is no less safe without them.
	idleKeys = "$comment _comment comment description title note notes tags icon version source transport transportType timeout autoApprove alwaysAllow trust gallery dev"
)

func isKeyOf(list, key string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(known string) bool { return strings.EqualFold(known, key) })
}

// checkServerKeys refuses a key that is misspelt or misplaced, and gives a note for each
// other one that is not used: the same file often serves other programs too.
func checkServerKeys(name, text, server string, entry hujson.Value) (unused []string, err error) {
	fault := func(member hujson.ObjectMember, cause string) error {
		return fmt.Errorf("%s: line %d: server %q: %q %s", name, userfile.LineAt(text, member.Name.StartOffset), server, strictjson.KeyOf(member), cause)
	}
	for _, member := range strictjson.Members(memberOf(entry, "sandbox")) {
		if key := strictjson.KeyOf(member); !isKeyOf(sandboxKeys, key) {
			hint := cmp.Or(setting.DidYouMean(key, strings.Fields(sandboxKeys)), "; use ro, rw or hosts")
			return nil, fault(member, `is no key of "sandbox"`+hint)
		}
	}
	for _, member := range strictjson.Members(memberOf(entry, "oauth")) {
		if key := strictjson.KeyOf(member); !isKeyOf(oauthKeys, key) && len(unused) < maxUnused {
			unused = append(unused, fault(member, "is not used"+setting.DidYouMean(key, strings.Fields(oauthKeys))).Error())
		}
	}
	for _, member := range strictjson.Members(entry) {
		key := strictjson.KeyOf(member)
		hint := setting.DidYouMean(key, strings.Fields(serverKeys))
		switch {
		case isKeyOf(serverKeys, key), isKeyOf(idleKeys, key):
		case isKeyOf(sandboxKeys, key):
			return nil, fault(member, `belongs under "sandbox"`)
		case hint != "" && len(key) > 2 && key != "auth": // which is other programs' own
			return nil, fault(member, "is no key of a server"+hint)
		case len(unused) < maxUnused:
			unused = append(unused, fault(member, "is not used").Error())
		}
	}
	return unused, nil
}

const maxUnused = 5

// memberOf goes by the last key of that name in any case, as encoding/json does.
func memberOf(value hujson.Value, key string) (found hujson.Value) {
	for _, member := range strictjson.Members(value) {
		if strings.EqualFold(strictjson.KeyOf(member), key) {
			found = member.Value
		}
	}
	return found
}

// elementsOf gives n values, whatever the array holds.
func elementsOf(value hujson.Value, n int) []hujson.Value {
	elements := make([]hujson.Value, n)
	if array, ok := value.Value.(*hujson.Array); ok {
		copy(elements, array.Elements)
	}
	return elements
}
