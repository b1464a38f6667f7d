//! Where a node listens, and where it says that it can be reached. The choice is remembered, so
//! that a daemon which a hook starts, with none of the operator's environment, listens as the last
//! one did.

use std::{
    fmt::Display,
    fs, io,
    net::{IpAddr, TcpListener, UdpSocket},
    path::{Path, PathBuf},
};

use libp2p::Multiaddr;
use parlor_api::{
    Code, Error, Explain, NodeDir, Result, fail,
    nodes::{Configure, Network},
    reasons::NodeReason,
    write_atomically,
};
use serde::{Deserialize, Serialize};

use super::address;

const EVERYWHERE: &str =
    "/ip4/0.0.0.0/udp/0/quic-v1,/ip4/0.0.0.0/tcp/0,/ip6/::/udp/0/quic-v1,/ip6/::/tcp/0";
/// How many ports are asked of the kernel, to find one that is free on every socket.
const PORT_TRIES: usize = 64;
const MAX_ANNOUNCED: usize = 4;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct SavedSettings {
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
    settings: SavedSettings,
}

#[derive(Clone)]
struct Socket {
    ip: IpAddr,
    port: u16,
    quic: bool,
}

impl SavedSettings {
    /// A file that cannot be read is an error, since the default would be to listen everywhere.
    fn load(path: &Path) -> Result<Self> {
        let unusable = |cause: &dyn Display| {
            let reason = NodeReason::ListenSettingsUnusable {
                file: path.display().to_string(),
                cause: cause.to_string(),
            };
            Error::from(reason).unless_out_of_descriptors(&cause)
        };
        match fs::read(path) {
            Ok(json) => serde_json::from_slice(&json).map_err(|cause| unusable(&cause)),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(cause) => Err(unusable(&cause)),
        }
    }
}

/// The sockets that `listen` names, each of which can be opened now.
fn usable_sockets(listen: Option<&str>) -> Result<Vec<Socket>> {
    let texts = listen.unwrap_or(EVERYWHERE).split(',').map(str::trim);
    let mut sockets = Vec::new();
    for text in texts.filter(|text| !text.is_empty()) {
        let socket = Socket::parse(text)?;
        match socket.try_bind(socket.port) {
            Ok(_) => sockets.push(socket),
            // By default a machine with no IPv6, or no IPv4, does without.
            Err(_) if listen.is_none() => {}
            Err(cause) => {
                let reason = NodeReason::CannotListen {
                    address: socket.address(0).to_string(),
                    cause: cause.to_string(),
                };
                return Err(Error::from(reason).unless_out_of_descriptors(&cause));
            }
        }
    }
    Ok(sockets)
}

impl Listening {
    pub fn choose(dir: &NodeDir, listen: Option<String>) -> Result<Self> {
        let path = dir.file("listen.json");
        let before = SavedSettings::load(&path)?;
        let listen = listen
            .filter(|listen| !listen.trim().is_empty())
            .or(before.listen.clone());
        let mut chosen = Self {
            path,
            sockets: usable_sockets(listen.as_deref())?,
            settings: SavedSettings {
                listen,
                ..before.clone()
            },
        };
        chosen.settings.port = chosen.free_port();
        if chosen.settings != before {
            chosen.save()?;
        }
        Ok(chosen)
    }

    /// The fixed port, or else the last one, or else any. 0 if none is free.
    fn free_port(&self) -> u16 {
        let earlier = [self.settings.fixed_port.unwrap_or(0), self.settings.port];
        let earlier = earlier.into_iter().filter(|port| *port != 0);
        let fresh = (0..PORT_TRIES).filter_map(|_| self.without_port().next()?.try_bind(0).ok());
        earlier
            .chain(fresh)
            .find(|port| self.try_port(*port).is_ok())
            .unwrap_or(0)
    }

    /// Checks and saves new settings. On an error nothing has changed.
    pub fn change(&mut self, Configure { port, announce }: Configure) -> Result<()> {
        let mut next = self.clone();
        if let Some(port) = port {
            next.fix_port(port)?;
        }
        if let Some(announce) = announce {
            next.announce(announce)?;
        }
        if next.settings != self.settings {
            next.save()?;
        }
        *self = next;
        Ok(())
    }

    /// With 0 the node chooses again.
    fn fix_port(&mut self, port: u16) -> Result<()> {
        if port == 0 {
            self.settings.fixed_port = None;
            return Ok(());
        }
        if self.without_port().next().is_none() {
            fail!(
                Usage,
                "PARLOR_LISTEN names this node's ports. Change them there, or make them 0."
            );
        }
        if port != self.settings.port {
            let free = self.try_port(port);
            free.explain(
                Code::Failed,
                format_args!("choose a port other than {port}"),
            )?;
        }
        self.settings.port = port;
        self.settings.fixed_port = Some(port);
        Ok(())
    }

    fn announce(&mut self, addresses: Vec<String>) -> Result<()> {
        if addresses.len() > MAX_ANNOUNCED {
            fail!(
                TooLarge,
                "a node announces at most {MAX_ANNOUNCED} addresses. Give fewer."
            );
        }
        for text in &addresses {
            address::parse(text, Some(self.port()))?;
        }
        self.settings.announce = addresses;
        Ok(())
    }

    pub fn network(&self) -> Network {
        let SavedSettings {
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
    fn without_port(&self) -> impl Iterator<Item = &Socket> {
        self.sockets.iter().filter(|socket| socket.port == 0)
    }

    fn try_port(&self, port: u16) -> io::Result<()> {
        self.without_port()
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
