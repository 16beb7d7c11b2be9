package capture

// Buffer keeps the first Limit bytes of a command's output, which may never end.
type Buffer struct {
	Limit int
	Kept  []byte
	Cut   bool // there was more
}

func (b *Buffer) Write(chunk []byte) (int, error) {
	fits := min(len(chunk), b.Limit-len(b.Kept))
	b.Kept, b.Cut = append(b.Kept, chunk[:fits]...), b.Cut || fits < len(chunk)
	return len(chunk), nil
}
