// Package egress is a cell's only way out: an HTTP and CONNECT proxy, run by the
// supervisor, that reaches the hosts the user granted and no others.
package egress
