package sandbox

// Offer is a change to a file of git's that a command has made, and that leaves the jail only on the user's word.
type Offer struct {
	Path string
	// Text shows all of the change.
	Text string
}
