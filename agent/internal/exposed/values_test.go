package exposed

import (
	"strings"
	"testing"
)

func TestWhatIsMasked(t *testing.T) {
	const random = "Zx81Kq0pLm4Nv7Bc2Rt9"
	for file, c := range map[string]struct{ text, want string }{
		".env": {
			"PORT=3000\nNODE_ENV=development\nPASSWORD=postgres\nDB_PASS='hunter2 x'\nID=" + random + "\nURL=postgres://me:s3cr3t-pw@db.example/app\n" +
				"HOST=db-0123456789.eu-west-1.example\nKEY_FILE=./certs/a.pem\nHOOK=https://a.example/hooks/" + random + "x\n",
			"DB_PASS=hunter2 x ID=" + random + " URL=s3cr3t-pw HOOK=" + random + "x secret=hunter2",
		},
		".env.words": {
			"# the key rotates monthly\n#OLD_KEY=plmoknij\nDB_PASSWORD=qzwxecrvtb\nPIN_KEY=83920174\nAUTH_PROVIDER=keycloak\nTOKEN_TTL=86400000\nA=db://me:zqxjkvbwpf@db/x\n",
			"DB_PASSWORD=qzwxecrvtb PIN_KEY=83920174 A=zqxjkvbwpf OLD_KEY=plmoknij",
		},
		"secrets.json":     {`{"auth": {"username": "me", "password": "qzwxecrvtb"}}`, "password=qzwxecrvtb"},
		".pgpass":          {"db.example:5432:app:me:qzwxecrvtb\n", ".pgpass=qzwxecrvtb"},
		".env.names":       {"#AWS_S3_SECRET_ACCESS_KEY=\naws_s3_secret_access_key=''\nAWS_S3_BUCKET_OF_THE_APP = a\n", ""},
		".env.latin":       {"# cl\xe9\nSMTP_PWD=hunter2\n", "SMTP_PWD=hunter2"},
		".env.old":         {"#API_KEY=hunter2\nPEM=-----BEGIN KEY-----\n" + random + "\n-----END KEY-----\n", "API_KEY=hunter2 .env.old=" + random},
		".env.urls":        {"A=db://me:hun#ter2@db.example\nB=db://me:hun%2fter!@db.example\n", "A=hun#ter2 B=hun%2fter! B=hun/ter!"},
		"credentials.json": {`{"type": "service_account", "client_secret":"abc-def-1", "private_key": "-----BEGIN KEY-----\n` + random + `==\n-----END KEY-----\n"}`, "client_secret=abc-def-1 credentials.json=" + random + "=="},
		"credentials":      {"[staging]\nregion = eu-west-1\naws_secret_access_key = ab/cd+ef\n", "aws_secret_access_key=ab/cd+ef"},
		"secrets.yml":      {"db:\n  user: application\n  password: hunter2\n", "password=hunter2"},
		".npmrc":           {"registry=https://a.example/\n//a.example/:_authToken=npm_1abc\n", "_authToken=npm_1abc"},
		".netrc":           {"machine a.example login me password hunter2\nmachine b.example password qzwxecrvtb\n", "password=hunter2 password=qzwxecrvtb"},
	} {
		var got []string
		for _, v := range valuesIn(file, []byte(c.text)) {
			got = append(got, v.Name+"="+v.Text)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s gives %q", file, got)
		}
	}
}

// A mask goes into JSON as it is, and must be known again in a call.
func FuzzValues(f *testing.F) {
	f.Add("a\"b token=hunter2\nx://a:b1234567@c/")
	f.Fuzz(func(t *testing.T, text string) {
		for _, file := range []string{".env", "secrets.yml"} {
			for _, v := range valuesIn(file, []byte(text)) {
				if len(v.Text) < 7 && !v.OnlyInURL || !new(Secrets).HoldsMask([]byte(maskStart+v.Name+"-value")) {
					t.Fatalf("%q gives %+v", text, v)
				}
			}
		}
	})
}
