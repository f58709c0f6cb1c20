package outbound

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
)

// A reach says who may have a request sent to an address.
type reach int

const (
	public    reach = iota
	private         // only for an origin that a person named
	forbidden       // nobody
)

type addressRanges struct{ forbidden, private []netip.Prefix }

var ranges = sync.OnceValue(func() addressRanges {
	parse := func(texts ...string) (prefixes []netip.Prefix) {
		for _, text := range texts {
			prefixes = append(prefixes, netip.MustParsePrefix(text))
		}
		return prefixes
	}
	return addressRanges{
		// Cloud metadata services that sit outside the link-local ranges.
		forbidden: parse("100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32", "fd00:ec2::/32", "fd20:ce::254/128"),
		// What netip doesn't call private, though it isn't routed on the internet.
		private: parse("0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4",
			"64:ff9b:1::/48", "2001::/32", "fec0::/10"),
	}
})

func classify(addr netip.Addr) reach {
	addr = innerAddress(addr.WithZone(""))
	contains := func(p netip.Prefix) bool { return p.Contains(addr) }
	switch {
	case addr.IsLoopback(), addr.IsUnspecified():
		return private
	case !addr.IsGlobalUnicast(), slices.ContainsFunc(ranges().forbidden, contains):
		return forbidden
	case addr.IsPrivate(), slices.ContainsFunc(ranges().private, contains):
		return private
	}
	return public
}

// innerAddress returns the IPv4 address that an IPv6 one stands for, if any.
func innerAddress(addr netip.Addr) netip.Addr {
	if addr = addr.Unmap(); !addr.Is6() || addr.IsLoopback() || addr.IsUnspecified() {
		return addr
	}
	b := addr.As16()
	switch [12]byte(b[:12]) {
	case [12]byte{}, [12]byte{8: 0xff, 9: 0xff}, [12]byte{1: 0x64, 2: 0xff, 3: 0x9b}: // compatible, translated, NAT64
		return netip.AddrFrom4([4]byte(b[12:]))
	}
	if b[0] == 0x20 && b[1] == 0x02 { // 6to4
		return netip.AddrFrom4([4]byte(b[2:6]))
	}
	return addr
}

// endsInNumber spots hosts such as 0x7f.1 and 2130706433, which some resolvers
// and proxies read as addresses and others as names.
func endsInNumber(host string) bool {
	label := host[strings.LastIndexByte(host, '.')+1:]
	if hex, ok := strings.CutPrefix(label, "0x"); ok {
		return strings.Trim(hex, "0123456789abcdef") == ""
	}
	return label != "" && strings.Trim(label, "0123456789") == ""
}

// isMetadataName matters behind a proxy, which may resolve a name that we can't.
func isMetadataName(host string) bool {
	return slices.Contains([]string{"metadata", "metadata.google.internal", "metadata.goog", "instance-data", "instance-data.ec2.internal"}, host)
}
