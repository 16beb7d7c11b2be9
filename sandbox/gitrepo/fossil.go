package gitrepo

import (
	"bytes"
	"errors"
	"io"

	"nullray/sandbox/gitrepo/discovery"
	"nullray/sandbox/safefile"
)

// ListsCheckout reports whether a Fossil repository has a record of the checkout.
func ListsCheckout(c discovery.Checkout) (bool, error) {
	const applicationIDAt, applicationID, step = 68, "\x0f\x05\x51\x11", 1 << 20
	file, err := safefile.Open(c.Repository)
	if err != nil {
		return false, errors.Unwrap(err)
	}
	defer file.Close()
	entry := []byte("ckout:" + c.Folder + "/")
	window := make([]byte, step+len(entry))
	n, _ := file.ReadAt(window[:len(applicationID)], applicationIDAt)
	if string(window[:n]) != applicationID {
		return false, errors.New("it is not one")
	}
	for at := int64(0); err == nil; at += step {
		n, err = file.ReadAt(window, at)
		if bytes.Contains(window[:n], entry) {
			return true, nil
		}
	}
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return false, err
}
