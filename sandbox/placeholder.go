package sandbox

// A placeholder is what commands get in place of a secret variable's value: the name between
// these two. It needs no quoting in a shell, a URL or a header.
const (
	PlaceholderStart = "nullray-hidden-"
	PlaceholderEnd   = "-value"
)

// Placeholder gives that of a variable.
func Placeholder(name string) string { return PlaceholderStart + name + PlaceholderEnd }
