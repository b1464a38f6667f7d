//! Addresses: as people type them, and what kind each is.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket},
    str::FromStr,
};

use libp2p::{Multiaddr, multiaddr::Protocol};
use parlor_api::{Result, fail};
use parlor_crypto::PublicKey;

use super::swarm::{peer_id, public_key};

/// From how far an address can be reached, at best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Machine,
    Private,
    /// Most laptops have one, behind a firewall.
    Ipv6,
    Public,
}

/// Takes a multiaddr, or `HOST:PORT` for QUIC and TCP there. With `own_port`, a host alone will do.
pub fn parse(text: &str, own_port: Option<u16>) -> Result<Vec<Multiaddr>> {
    let text = text.trim();
    let addresses = match text.parse::<Multiaddr>() {
        Ok(address) => Some(vec![direct(&address)]),
        Err(_) => host_and_port(text, own_port).map(|(host, port)| {
            [true, false]
                .map(|quic| socket(host.clone(), port, quic))
                .to_vec()
        }),
    };
    let dialable = |address: &Multiaddr| {
        parts(address).is_some_and(|(_, port, _)| port != 0)
            && !ip(address).is_some_and(|ip| ip.is_unspecified())
    };
    match addresses {
        Some(addresses) if addresses.iter().all(dialable) && !text.contains("p2p-circuit") => {
            Ok(addresses)
        }
        _ => fail!(
            Usage,
            "{text:?} is not an address. Write HOST:PORT, such as relay.example.org:4001 or \
             [2001:db8::1]:4001, or a multiaddr such as /ip4/203.0.113.7/tcp/4001."
        ),
    }
}

fn host_and_port(text: &str, own_port: Option<u16>) -> Option<(Protocol<'static>, u16)> {
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !host.contains(':') || host.ends_with(']') => {
            (host, port.parse().ok()?)
        }
        _ => (text, own_port?),
    };
    if let Ok(ip) = IpAddr::from_str(host.trim_start_matches('[').trim_end_matches(']')) {
        return Some((ip.into(), port));
    }
    let is_name = host.len() < 254
        && host.contains(|c: char| c.is_ascii_alphabetic())
        && host
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    is_name.then(|| (Protocol::Dns(host.to_owned().into()), port))
}

pub fn socket(host: Protocol, port: u16, quic: bool) -> Multiaddr {
    let host = Multiaddr::empty().with(host);
    if quic {
        host.with(Protocol::Udp(port)).with(Protocol::QuicV1)
    } else {
        host.with(Protocol::Tcp(port))
    }
}

/// The host, the port, and whether it is QUIC. `None` for any other kind of address.
pub fn parts(address: &Multiaddr) -> Option<(Protocol<'_>, u16, bool)> {
    use Protocol::{Dns, Dns4, Dns6, Ip4, Ip6, QuicV1, Tcp, Udp};
    let host = address
        .iter()
        .next()
        .filter(|host| matches!(host, Ip4(_) | Ip6(_) | Dns(_) | Dns4(_) | Dns6(_)))?;
    match address.iter().skip(1).collect::<Vec<_>>()[..] {
        [Tcp(port)] => Some((host, port, false)),
        [Udp(port), QuicV1] => Some((host, port, true)),
        _ => None,
    }
}

pub fn is_quic(address: &Multiaddr) -> bool {
    address.iter().any(|part| part == Protocol::QuicV1)
}

pub fn ip(address: &Multiaddr) -> Option<IpAddr> {
    match address.iter().next()? {
        Protocol::Ip4(ip) => Some(ip.into()),
        Protocol::Ip6(ip) => Some(ip.into()),
        _ => None,
    }
}

pub fn scope(address: &Multiaddr) -> Scope {
    // 100.64.0.0/10, which carriers and VPNs use.
    let shared = |ip: Ipv4Addr| ip.to_bits() >> 22 == Ipv4Addr::new(100, 64, 0, 0).to_bits() >> 22;
    match address.iter().next() {
        _ if ip(address).is_some_and(|ip| ip.is_loopback()) => Scope::Machine,
        Some(Protocol::Dns(name) | Protocol::Dns4(name) | Protocol::Dns6(name))
            if name == "localhost" =>
        {
            Scope::Machine
        }
        Some(Protocol::Ip4(ip)) if ip.is_private() || ip.is_link_local() || shared(ip) => {
            Scope::Private
        }
        Some(Protocol::Ip6(ip)) if ip.is_unique_local() || ip.is_unicast_link_local() => {
            Scope::Private
        }
        Some(Protocol::Ip6(_)) => Scope::Ipv6,
        _ => Scope::Public,
    }
}

pub fn is_loopback(address: &Multiaddr) -> bool {
    scope(address) == Scope::Machine
}

/// The part before any peer id: for a circuit, the relay's address.
pub fn direct(address: &Multiaddr) -> Multiaddr {
    address
        .iter()
        .take_while(|part| !matches!(part, Protocol::P2p(_) | Protocol::P2pCircuit))
        .collect()
}

/// The address of a circuit through `relay`, which is at `address`.
pub fn circuit(address: &Multiaddr, relay: PublicKey) -> Option<Multiaddr> {
    Some(
        direct(address)
            .with(Protocol::P2p(peer_id(relay)?))
            .with(Protocol::P2pCircuit),
    )
}

/// Who carries the circuit, if the address is of one.
pub fn relay(address: &Multiaddr) -> Option<PublicKey> {
    address
        .iter()
        .zip(address.iter().skip(1))
        .find_map(|pair| match pair {
            (Protocol::P2p(relay), Protocol::P2pCircuit) => public_key(relay),
            _ => None,
        })
}

/// Replaces a name by its addresses. The system's resolver is asked each time, since it knows of
/// `/etc/hosts`, of a VPN's names, and of the network that a laptop is on now.
pub async fn resolve(address: Multiaddr) -> Vec<Multiaddr> {
    let Some((Protocol::Dns(name) | Protocol::Dns4(name) | Protocol::Dns6(name), port, quic)) =
        parts(&address)
    else {
        return vec![address];
    };
    let found = tokio::net::lookup_host((&*name, port))
        .await
        .into_iter()
        .flatten();
    let wanted = found.filter(|found| match address.iter().next() {
        Some(Protocol::Dns4(_)) => found.is_ipv4(),
        Some(Protocol::Dns6(_)) => found.is_ipv6(),
        _ => true,
    });
    wanted
        .take(4)
        .map(|found| socket(found.ip().into(), port, quic))
        .collect()
}

/// The address from which this machine would now send to `remote`. Asking sends nothing.
pub fn source(remote: &Multiaddr) -> Option<IpAddr> {
    let remote = ip(remote)?;
    let any: IpAddr = if remote.is_ipv4() {
        Ipv4Addr::UNSPECIFIED.into()
    } else {
        Ipv6Addr::UNSPECIFIED.into()
    };
    let socket = UdpSocket::bind((any, 0)).ok()?;
    socket
        .connect((remote, 9))
        .and_then(|()| socket.local_addr())
        .ok()
        .map(|local| local.ip())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_addresses_become_what_is_dialled_or_are_refused() {
        let last = |text, port| {
            parse(text, port)
                .ok()
                .map(|found| found.last().unwrap().to_string())
        };
        for (text, address) in [
            ("203.0.113.7:4001", "/ip4/203.0.113.7/tcp/4001"),
            ("[2001:db8::1]:4001", "/ip6/2001:db8::1/tcp/4001"),
            ("2001:db8::1", "/ip6/2001:db8::1/tcp/7"),
            ("[2001:db8::1]", "/ip6/2001:db8::1/tcp/7"),
            ("relay.example.org", "/dns/relay.example.org/tcp/7"),
            (
                "/dns4/example.org/udp/1/quic-v1",
                "/dns4/example.org/udp/1/quic-v1",
            ),
        ] {
            assert_eq!(last(text, Some(7)).as_deref(), Some(address));
        }
        for text in [
            "",
            "host",
            "host:0",
            "host:70000",
            "0.0.0.0:1",
            "1.2.3:4",
            "a b:1",
            "/ip4/192.0.2.1",
            "http://a",
        ] {
            assert_eq!(last(text, None), None, "{text}");
        }
    }
}
