package setting

import (
	"errors"
	"strings"
)

// NetMode is how much of the network commands may reach beyond the granted hosts.
type NetMode string

// The values of NULLRAY_SANDBOX_NET.
const (
	NetAsk   NetMode = "ask"
	NetOff   NetMode = "off"
	NetLocal NetMode = "local"
	NetFull  NetMode = "full"
)

// The settings that open the jail.
var (
	Net = Choice(Entry{
		Name: "NULLRAY_SANDBOX_NET", Arg: "MODE", Default: string(NetAsk), Group: GroupSandbox,
		Help: "commands' network: ask per host (denied headless), off (no search, HTTP MCP server or push either), local (also the host's loopback) or full",
	}, Named(NetAsk), Named(NetOff, "none", "0"), Named(NetLocal), Named(NetFull))
	Hosts = List(Entry{
		Name: "NULLRAY_SANDBOX_HOSTS", Arg: "HOSTS", Group: GroupSandbox,
		Help: "hosts that commands may reach: host, host:port, *.domain, localhost:5432; or only some requests: GET host, POST host/path",
	}, ParseRule)
	SecretsUse = List(Entry{
		Name: "NULLRAY_SECRETS_USE", Arg: "NAME@HOST", Group: GroupSandbox,
		Help: "secrets that commands may send to one host over https, and never see",
	}, ParseBinding)
	SecretsPlain = List(Entry{
		Name: "NULLRAY_SECRETS_PLAIN", Arg: "NAMES", Group: GroupSandbox,
		Help: "variables of hidden .env files whose values commands may see; NAME_* takes a prefix",
	}, ParseVariable)
	Ops = List(Entry{
		Name: "NULLRAY_OPS", Arg: "PROFILES", Group: GroupSandbox,
		Help: "profiles that open more: desktop, docker, kube, full, or your own in profiles/NAME.toml",
	}, profileName)
)

// CheckOnline fails while the network is off. Every way out but the model's asks it.
func CheckOnline(s *Settings) error {
	if Net.In(s) == NetOff {
		return errors.New("the network is off (" + Net.Name + "=off)")
	}
	return nil
}

func profileName(text string) (string, error) {
	if text[0] == '.' || strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
		return "", errors.New("use desktop, docker, kube, full or the names of your own profiles, with commas between them")
	}
	return text, nil
}

// ElevateMode says who may approve a command outside the jail.
type ElevateMode string

// The values of NULLRAY_ELEVATE.
const (
	ElevateAsk    ElevateMode = "ask"
	ElevateDeny   ElevateMode = "deny"
	ElevateTicket ElevateMode = "ticket"
)

// The settings of elevation.
var (
	Elevate = Choice(Entry{
		Name: "NULLRAY_ELEVATE", Arg: "MODE", Default: string(ElevateAsk), Group: GroupSandbox,
		Help: "commands run as root: ask each time, deny, or run only what a ticket names",
	}, Named(ElevateAsk), Named(ElevateDeny), Named(ElevateTicket))
	NoElevate = Switch(Entry{
		Flag: "no-elevate", Group: GroupSandbox, Sets: []Assignment{{Elevate.Entry, string(ElevateDeny)}},
		Help: "never run a command as root, ticket or not",
	})
	Askpass = Text(Entry{
		Name: "NULLRAY_ASKPASS", Arg: "PATH", Group: GroupSandbox,
		Help: "program that prints your password for sudo or doas (default: $SUDO_ASKPASS, else a prompt)",
	})
)
