package trust

// Inert tells the user that a file is not in use for want of trust. Otherwise it is empty.
func (f File) Inert() string {
	if f.State == Absent || f.State == Trusted {
		return ""
	}
	return f.Name + " is " + f.State.String() + ", so it is not used; to use it, run /trust or nullray trust"
}
