//! Where a node listens. The choice is remembered, so that a daemon which a hook starts, with none of
//! the operator's environment, listens as the last one did.

use std::{
    fs, io,
    net::{IpAddr, TcpListener, UdpSocket},
};

use libp2p::{Multiaddr, multiaddr::Protocol};
use serde::{Deserialize, Serialize};

use crate::{Code, Explain, NodeDir, Result, fail, write_atomically};

const EVERYWHERE: &str = "/ip4/0.0.0.0/udp/0/quic-v1,/ip4/0.0.0.0/tcp/0,/ip6/::/udp/0/quic-v1,/ip6/::/tcp/0";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Remembered {
    listen: Option<String>,
    /// What port 0 stands for.
    port: u16,
}

pub struct Listening {
    pub addresses: Vec<Multiaddr>,
}

struct Socket {
    ip: IpAddr,
    port: u16,
    quic: bool,
}

impl Listening {
    pub fn choose(dir: &NodeDir) -> Result<Self> {
        let path = dir.file("listen.json");
        let before: Remembered =
            fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        let listen = std::env::var("PARLOR_LISTEN")
            .ok()
            .filter(|listen| !listen.trim().is_empty())
            .or(before.listen.clone());
        let texts =
            listen.as_deref().unwrap_or(EVERYWHERE).split(',').map(str::trim).filter(|text| !text.is_empty());
        let mut sockets = texts.map(Socket::parse).collect::<Result<Vec<_>>>()?;
        // By default a machine with no IPv6, or no IPv4, does without.
        sockets.retain(|socket| listen.is_some() || socket.try_bind(0).is_ok());
        for socket in &sockets {
            let doing = format_args!("cannot listen on {}; change PARLOR_LISTEN", socket.address(0));
            socket.try_bind(socket.port).explain(Code::Failed, doing)?;
        }
        let open = || sockets.iter().filter(|socket| socket.port == 0);
        let fresh = (0..64).filter_map(|_| open().next()?.try_bind(0).ok());
        let mut candidates = std::iter::once(before.port).filter(|port| *port != 0).chain(fresh);
        let port = candidates.find(|port| open().all(|socket| socket.try_bind(*port).is_ok())).unwrap_or(0);
        let now = Remembered { listen, port };
        if now != before {
            write_atomically(&path, &serde_json::to_vec(&now).explain(Code::Failed, path.display())?)?;
        }
        Ok(Self { addresses: sockets.iter().map(|socket| socket.address(port)).collect() })
    }

    /// Such a node keeps all its traffic on the machine.
    pub fn only_loopback(&self) -> bool {
        self.addresses.iter().all(is_loopback)
    }
}

impl Socket {
    fn parse(text: &str) -> Result<Self> {
        let address = text.parse::<Multiaddr>().unwrap_or(Multiaddr::empty());
        match (ip(&address), &address.iter().skip(1).collect::<Vec<_>>()[..]) {
            (Some(ip), [Protocol::Tcp(port)]) => Ok(Self { ip, port: *port, quic: false }),
            (Some(ip), [Protocol::Udp(port), Protocol::QuicV1]) => Ok(Self { ip, port: *port, quic: true }),
            _ => fail!(
                Usage,
                "PARLOR_LISTEN holds {text:?}. Write it as /ip4/0.0.0.0/tcp/0 or /ip4/0.0.0.0/udp/0/quic-v1."
            ),
        }
    }

    /// libp2p would share a TCP port with another node and say nothing, so ask the kernel first.
    fn try_bind(&self, port: u16) -> io::Result<u16> {
        let at = (self.ip, port);
        Ok(if self.quic { UdpSocket::bind(at)?.local_addr() } else { TcpListener::bind(at)?.local_addr() }?
            .port())
    }

    fn address(&self, chosen: u16) -> Multiaddr {
        let (address, port) = (Multiaddr::from(self.ip), if self.port == 0 { chosen } else { self.port });
        if self.quic {
            address.with(Protocol::Udp(port)).with(Protocol::QuicV1)
        } else {
            address.with(Protocol::Tcp(port))
        }
    }
}

pub fn ip(address: &Multiaddr) -> Option<IpAddr> {
    match address.iter().next()? {
        Protocol::Ip4(ip) => Some(ip.into()),
        Protocol::Ip6(ip) => Some(ip.into()),
        _ => None,
    }
}

pub fn is_loopback(address: &Multiaddr) -> bool {
    ip(address).is_some_and(|ip| ip.is_loopback())
}
