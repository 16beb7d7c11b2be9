package app

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// Overwrite fills and closes one of Host.Files. Until now it has kept its old content.
func Overwrite(file *os.File, content io.Reader) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Nlink == 0 {
			return errors.New("the file was removed during the run; name one outside the workspace")
		}
		if err := file.Truncate(0); err != nil {
			return err
		}
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
