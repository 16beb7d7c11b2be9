package supervisor

import (
	"errors"
	"os"
	"syscall"

	"nullray/jail/protocol"
	"nullray/jail/wire"
)

func (j *jails) startProxy(requests wire.Mux) (*wire.Conn, error) {
	return j.startNetworkRole(protocol.ProxyRole, requests)
}

// startNetworkRole starts a proxy or a sign-in, which locks itself down before it reads its socket. It is killed when
// its connection ends, which any call that is not in requests brings about.
func (j *jails) startNetworkRole(role string, requests wire.Mux) (*wire.Conn, error) {
	env := []string{"SSL_CERT_FILE=" + os.Getenv("SSL_CERT_FILE"), "SSL_CERT_DIR=" + os.Getenv("SSL_CERT_DIR")}
	// The lock is held across the start, so that the proxy is never taken for an orphan.
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return nil, errors.New("nullray is ending")
	}
	// It gets no terminal, not even under --debug, and none of the terminal's signals.
	started, err := startRole(role, env, [3]*os.File{j.null, j.null, j.null}, &syscall.SysProcAttr{Setsid: true})
	if err != nil {
		return nil, err
	}
	conn, err := wire.Open(started.socket, requests)
	if err != nil {
		_ = started.Kill()
		_, _ = started.Wait()
		return nil, err
	}
	j.proxies[started.Pid] = conn
	j.running.Go(func() {
		<-conn.Done()
		_ = started.Kill()
		state, _ := started.Wait()
		j.trace("a proxy ended: %v", state)
		j.mu.Lock()
		defer j.mu.Unlock()
		delete(j.proxies, started.Pid)
	})
	return conn, nil
}
