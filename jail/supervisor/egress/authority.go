package egress

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net"
	"net/netip"
	"strings"
	"time"

	"nullray/jail/protocol"
	"nullray/profiles/setting"
)

// Authority signs the certificates under which one cell's proxy opens TLS. Only that cell
// trusts it, and its key is nowhere but in this process.
type Authority struct {
	Certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// NewAuthority is good for these hosts alone. With none it is good for any, for a cell in
// which the user can still name more: a running command cannot come to trust another.
func NewAuthority(hosts []setting.Host) (*Authority, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "nullray, for one cell"}, KeyUsage: x509.KeyUsageCertSign,
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true,
	}
	if len(hosts) > 0 {
		// A kind of name with no entry would be unlimited, so each gets one that leads nowhere.
		hosts = append([]setting.Host{{Name: "invalid"}, {Name: "0.0.0.0"}}, hosts...)
		template.PermittedDNSDomainsCritical = true
	}
	for _, host := range hosts {
		names, ranges := namesOf(host)
		template.PermittedDNSDomains = append(template.PermittedDNSDomains, names...)
		template.PermittedIPRanges = append(template.PermittedIPRanges, ranges...)
	}
	der, key, err := new(Authority).sign(template)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return &Authority{certificate, key}, err
}

// namesOf gives a host as certificates name it.
func namesOf(host setting.Host) (names []string, ranges []*net.IPNet) {
	if _, network, err := net.ParseCIDR(host.Name); err == nil {
		return nil, []*net.IPNet{network}
	}
	var addresses []netip.Addr
	if address, err := netip.ParseAddr(host.Name); err == nil {
		addresses = []netip.Addr{address}
	} else {
		names = []string{strings.TrimPrefix(host.Name, "*.")}
	}
	if host.Name == setting.Localhost {
		addresses = loopback()
	}
	for _, address := range addresses {
		ranges = append(ranges, &net.IPNet{IP: address.AsSlice(), Mask: net.CIDRMask(address.BitLen(), address.BitLen())})
	}
	return names, ranges
}

func (a *Authority) certify(host setting.Host) (protocol.Certificate, error) {
	if a == nil {
		return protocol.Certificate{}, errors.New("this cell began without a rule or a secret for " + host.Name)
	}
	names, ranges := namesOf(host)
	template := &x509.Certificate{
		Subject: pkix.Name{Organization: []string{"nullray"}}, DNSNames: names, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, network := range ranges {
		template.IPAddresses = append(template.IPAddresses, network.IP)
	}
	der, key, err := a.sign(template)
	if err != nil {
		return protocol.Certificate{}, err
	}
	private, err := x509.MarshalECPrivateKey(key)
	return protocol.Certificate{DER: der, Key: private}, err
}

// sign makes a key and its certificate. The zero Authority has the key sign for itself.
func (a *Authority) sign(template *x509.Certificate) ([]byte, *ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 3, 0)
	parent, signer := a.Certificate, a.key
	if parent == nil {
		parent, signer = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, &key.PublicKey, signer)
	return der, key, err
}
