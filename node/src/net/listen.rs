//! Where a node listens, and where it says that it can be reached. The choice is remembered, so that a
//! daemon which a hook starts, with none of the operator's environment, listens as the last one did.

use std::{
    fs, io,
    net::{IpAddr, TcpListener, UdpSocket},
    path::{Path, PathBuf},
};

use libp2p::Multiaddr;
use parlor_api::{
    Code, Explain, NodeDir, Result, fail,
    nodes::{Configure, Network},
    write_atomically,
};
use serde::{Deserialize, Serialize};

use super::address;

const EVERYWHERE: &str =
    "/ip4/0.0.0.0/udp/0/quic-v1,/ip4/0.0.0.0/tcp/0,/ip6/::/udp/0/quic-v1,/ip6/::/tcp/0";
const MAX_ANNOUNCED: usize = 4;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Remembered {
    listen: Option<String>,
    /// What port 0 stands for.
    port: u16,
    /// The port that the operator asked for, which is used whenever it is free.
    fixed_port: Option<u16>,
    /// As they were typed.
    announce: Vec<String>,
}

#[derive(Clone)]
pub struct Listening {
    path: PathBuf,
    sockets: Vec<Socket>,
    settings: Remembered,
}

#[derive(Clone)]
struct Socket {
    ip: IpAddr,
    port: u16,
    quic: bool,
}

impl Remembered {
    /// A file that cannot be read is an error, since the default would be to listen everywhere.
    fn load(path: &Path) -> Result<Self> {
        let unusable = format!(
            "cannot tell where to listen. Mend {}, or remove it to listen as PARLOR_LISTEN says or else \
             everywhere",
            path.display()
        );
        match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            read => {
                let json = read.explain(Code::Storage, &unusable)?;
                serde_json::from_slice(&json).explain(Code::Storage, &unusable)
            }
        }
    }
}

impl Listening {
    pub fn choose(dir: &NodeDir, listen: Option<String>) -> Result<Self> {
        let path = dir.file("listen.json");
        let before = Remembered::load(&path)?;
        let listen = listen
            .filter(|listen| !listen.trim().is_empty())
            .or(before.listen.clone());
        let texts = listen
            .as_deref()
            .unwrap_or(EVERYWHERE)
            .split(',')
            .map(str::trim)
            .filter(|text| !text.is_empty());
        let mut sockets = texts.map(Socket::parse).collect::<Result<Vec<_>>>()?;
        // By default a machine with no IPv6, or no IPv4, does without.
        sockets.retain(|socket| listen.is_some() || socket.try_bind(0).is_ok());
        for socket in &sockets {
            let doing = format_args!(
                "cannot listen on {}; change PARLOR_LISTEN",
                socket.address(0)
            );
            socket.try_bind(socket.port).explain(Code::Failed, doing)?;
        }
        let mut chosen = Self {
            path,
            sockets,
            settings: Remembered {
                listen,
                ..before.clone()
            },
        };
        let fresh = (0..64).filter_map(|_| chosen.open().next()?.try_bind(0).ok());
        let earlier = before
            .fixed_port
            .into_iter()
            .chain([before.port])
            .filter(|port| *port != 0);
        chosen.settings.port = earlier
            .chain(fresh)
            .find(|port| chosen.try_port(*port).is_ok())
            .unwrap_or(0);
        if chosen.settings != before {
            chosen.save()?;
        }
        Ok(chosen)
    }

    /// Checks and saves new settings. On an error nothing has changed.
    pub fn change(&mut self, Configure { port, announce }: Configure) -> Result<()> {
        let mut next = self.clone();
        match port {
            None => {}
            Some(0) => next.settings.fixed_port = None,
            Some(_) if self.open().next().is_none() => {
                fail!(
                    Usage,
                    "PARLOR_LISTEN names this node's ports. Change them there, or make them 0."
                )
            }
            Some(port) => {
                if port != self.settings.port {
                    self.try_port(port).explain(
                        Code::Failed,
                        format_args!("choose a port other than {port}"),
                    )?;
                }
                (next.settings.port, next.settings.fixed_port) = (port, Some(port));
            }
        }
        if let Some(announce) = announce {
            if announce.len() > MAX_ANNOUNCED {
                fail!(
                    TooLarge,
                    "a node announces at most {MAX_ANNOUNCED} addresses. Give fewer."
                );
            }
            announce
                .iter()
                .try_for_each(|text| address::parse(text, Some(next.port())).map(drop))?;
            next.settings.announce = announce;
        }
        if next.settings != self.settings {
            next.save()?;
        }
        *self = next;
        Ok(())
    }

    pub fn network(&self) -> Network {
        let Remembered {
            fixed_port,
            announce,
            ..
        } = self.settings.clone();
        Network {
            port: self.port(),
            fixed_port,
            announce,
        }
    }

    pub fn addresses(&self) -> Vec<Multiaddr> {
        self.sockets
            .iter()
            .map(|socket| socket.address(self.settings.port))
            .collect()
    }

    pub fn announced(&self) -> Vec<Multiaddr> {
        let parse = |text: &String| address::parse(text, Some(self.port())).unwrap_or_default();
        self.settings.announce.iter().flat_map(parse).collect()
    }

    /// Such a node keeps all its traffic on the machine.
    pub fn only_loopback(&self) -> bool {
        self.sockets.iter().all(|socket| socket.ip.is_loopback())
    }

    fn port(&self) -> u16 {
        self.sockets
            .first()
            .map(|socket| socket.port)
            .filter(|port| *port != 0)
            .unwrap_or(self.settings.port)
    }

    /// The sockets whose port is the node's to choose.
    fn open(&self) -> impl Iterator<Item = &Socket> {
        self.sockets.iter().filter(|socket| socket.port == 0)
    }

    fn try_port(&self, port: u16) -> io::Result<()> {
        self.open()
            .try_for_each(|socket| socket.try_bind(port).map(drop))
    }

    fn save(&self) -> Result<()> {
        let json = serde_json::to_vec(&self.settings).explain(Code::Failed, self.path.display())?;
        write_atomically(&self.path, &json)
    }
}

impl Socket {
    fn parse(text: &str) -> Result<Self> {
        let parsed = text.parse::<Multiaddr>().unwrap_or(Multiaddr::empty());
        let Some((ip, (_, port, quic))) = address::ip(&parsed).zip(address::parts(&parsed)) else {
            fail!(
                Usage,
                "PARLOR_LISTEN holds {text:?}. Write it as /ip4/0.0.0.0/tcp/0 or /ip4/0.0.0.0/udp/0/quic-v1."
            )
        };
        Ok(Self { ip, port, quic })
    }

    /// libp2p would share a TCP port with another node and say nothing, so ask the kernel first.
    fn try_bind(&self, port: u16) -> io::Result<u16> {
        let at = (self.ip, port);
        Ok(if self.quic {
            UdpSocket::bind(at)?.local_addr()
        } else {
            TcpListener::bind(at)?.local_addr()
        }?
        .port())
    }

    fn address(&self, chosen: u16) -> Multiaddr {
        address::socket(
            self.ip.into(),
            if self.port == 0 { chosen } else { self.port },
            self.quic,
        )
    }
}
