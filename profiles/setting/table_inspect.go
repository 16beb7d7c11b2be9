package setting

// Inspect is "nullray inspect": the start of a hunt, and no more. To ask for it is to allow its commands.
var Inspect = Switch(Entry{Flag: "inspect", Group: GroupReview,
	Sets: []Assignment{{Hunt.Entry, string(HuntAuto)}, {Perms.Entry, string(PermsAllow)}},
	Help: "list what the repository runs unasked, watch its build among decoys, and exit; the same as nullray inspect"})
