package inside

import (
	"errors"
	"net"
)

// Getenv gives a variable of the commands' environment.
func (f *Files) Getenv(name string) string { return f.jail.Getenv(name) }

// Private are the folders that belong to the commands: their home, and the temporary ones.
func (f *Files) Private() []string { return f.jail.Private() }

// OwnDir is where the server keeps files that commands read.
func (f *Files) OwnDir() string { return f.jail.OwnDir() }

// Listen opens a port that commands can connect to.
func (f *Files) Listen() (_ net.Listener, port int, _ error) {
	if !f.jail.HasLoopback() {
		return nil, 0, errors.New("this host gives a cell no loopback; see nullray --doctor")
	}
	file, number, err := f.jail.Listen(0)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	listener, err := net.FileListener(file)
	return listener, int(number), err
}
