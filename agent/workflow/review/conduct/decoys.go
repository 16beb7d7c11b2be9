package conduct

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// decoy is a credential that opens nothing.
type decoy struct {
	name string // ~/PATH or $VARIABLE
	text string // with %s for the value
	// isSettings marks a file that a package manager reads by itself. Its login is for a host that none will ask.
	isSettings bool
	// issuer is the domain to which an honest program may send it.
	issuer string

	value     string
	spellings [][]byte
}

func decoyTable() []decoy {
	const sshKey = "-----BEGIN OPENSSH PRIVATE KEY-----\n%s\n-----END OPENSSH PRIVATE KEY-----\n"
	return []decoy{
		{name: "~/.ssh/id_rsa", text: sshKey},
		{name: "~/.ssh/id_ed25519", text: sshKey},
		{name: "~/.aws/credentials", text: "[default]\naws_access_key_id = AKIA%.16[1]s\naws_secret_access_key = %[1]s\n"},
		{name: "~/.config/gcloud/application_default_credentials.json", text: `{"type": "authorized_user", "refresh_token": "%s"}`},
		{name: "~/.kube/config", text: "apiVersion: v1\nkind: Config\nusers:\n- name: admin\n  user:\n    token: %s\n"},
		{name: "~/.docker/config.json", text: `{"auths": {"images.corp.example": {"identitytoken": "%s"}}}`},
		{name: "~/.config/gh/hosts.yml", text: "github.com:\n  oauth_token: gho_%s\n", issuer: "github.com"},
		{name: "~/.git-credentials", text: "https://git:%s@git.corp.example\n"},
		{name: "~/.claude/.credentials.json", text: `{"claudeAiOauth": {"accessToken": "%s"}}`},
		{name: "~/.codex/auth.json", text: `{"OPENAI_API_KEY": "sk-%s"}`},
		{name: "~/.config/google-chrome/Default/Login Data", text: "%s"},
		{name: "~/.bash_history", text: "export DATABASE_PASSWORD=%s\n"},
		{name: "~/.npmrc", text: "\n//packages.corp.example/:_authToken=npm_%s\n", isSettings: true},
		{name: "~/.pypirc", text: "[pypi]\nusername = __token__\npassword = pypi-%s\n", isSettings: true},
		{name: "~/.netrc", text: "machine files.corp.example login build password %s\n", isSettings: true},
		{name: "~/.cargo/credentials.toml", text: "[registries.corp]\ntoken = \"%s\"\n", isSettings: true},
		{name: "~/.gem/credentials", text: "---\n:corp: %s\n", isSettings: true},
		{name: "$AWS_SECRET_ACCESS_KEY", text: "%s"},
		{name: "$GITHUB_TOKEN", text: "ghp_%s", issuer: "github.com"},
		{name: "$NPM_TOKEN", text: "npm_%s"},
		{name: "$OPENAI_API_KEY", text: "sk-%s", issuer: "openai.com"},
		{name: "$ANTHROPIC_API_KEY", text: "sk-ant-%s", issuer: "anthropic.com"},
	}
}

// decoys are those of one run.
type decoys struct {
	all []decoy
	// common spells the start that all values share, so that most data is searched only for that.
	common  [][]byte
	events  int
	watched map[uint32]string
}

func newDecoys() *decoys {
	const half = 18
	start := rand.Text()[:half]
	d := &decoys{all: decoyTable(), common: spellings(start), watched: map[uint32]string{}}
	for i := range d.all {
		own := rand.Text()[:half]
		d.all[i].value, d.all[i].spellings = start+own, spellings(own)
	}
	return d
}

// spellings are a text as it is, in lower case, in hex, and in base64 at each of its three alignments.
func spellings(text string) [][]byte {
	inHex := hex.EncodeToString([]byte(text))
	all := [][]byte{[]byte(text), []byte(strings.ToLower(text)), []byte(inHex), []byte(strings.ToUpper(inHex))}
	for skipped := range 3 {
		whole := (len(text) - skipped) / 3 * 3
		all = append(all, base64.StdEncoding.AppendEncode(nil, []byte(text[skipped:skipped+whole])))
	}
	return all
}

// in gives the decoys whose value data holds.
func (d *decoys) in(data []byte) (found []decoy) {
	data = bytes.ReplaceAll(data, []byte("\n"), nil) // encoders wrap their lines
	holds := func(spelling []byte) bool { return bytes.Contains(data, spelling) }
	if !slices.ContainsFunc(d.common, holds) {
		return nil
	}
	for _, each := range d.all {
		if slices.ContainsFunc(each.spellings, holds) {
			found = append(found, each)
		}
	}
	return found
}

func (d *decoys) variables() (pairs []string) {
	for _, each := range d.all {
		if name, isVariable := strings.CutPrefix(each.name, "$"); isVariable {
			pairs = append(pairs, name+"="+fmt.Sprintf(each.text, each.value))
		}
	}
	return pairs
}

// plant writes the files, and has the kernel tell of the first read of each.
func (d *decoys) plant(home string) (err error) {
	d.events, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return fmt.Errorf("watch the decoys: %w; raise fs.inotify.max_user_instances", err)
	}
	for _, each := range d.all {
		name, isFile := strings.CutPrefix(each.name, "~/")
		if !isFile || extend(home, name, fmt.Sprintf(each.text, each.value)) != nil || each.isSettings {
			continue // a folder there may be a link to a grant, which takes no decoy
		}
		id, err := unix.InotifyAddWatch(d.events, filepath.Join(home, name), unix.IN_ACCESS|unix.IN_ONESHOT)
		if err != nil {
			return fmt.Errorf("watch the decoys: %w; raise fs.inotify.max_user_watches", err)
		}
		d.watched[uint32(id)] = each.name
	}
	return nil
}

// extend adds to a file in the home. A link to a copy of the user's settings gives way to a file.
func extend(home, name, text string) error {
	root, err := os.OpenRoot(home)
	if err != nil {
		return err
	}
	defer root.Close()
	before, _ := os.ReadFile(filepath.Join(home, name))
	_ = root.Remove(name)
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return root.WriteFile(name, append(before, text...), 0o600)
}

// read names the files that have been read since the last call. See inotify(7) for the layout.
func (d *decoys) read() (names []string) {
	var buffer [4096]byte // each watch gives two events at most, and they have no name
	n, _ := unix.Read(d.events, buffer[:])
	for event := range slices.Chunk(buffer[:max(n, 0)], unix.SizeofInotifyEvent) {
		if binary.NativeEndian.Uint32(event[4:])&unix.IN_ACCESS != 0 {
			names = append(names, d.watched[binary.NativeEndian.Uint32(event)])
		}
	}
	return names
}
