//! Test networks, made of namespaces that have no link to this machine's own. It takes root, iproute2
//! and nftables, and for delay vde-switch and vde-wirefilter.
//!
//! A namespace has no name and is held by a process that ends with the test, so none is left behind.

#![allow(
    dead_code,
    reason = "each program that includes this file uses a part of it"
)]

mod rooms;

use std::{
    fs::File,
    io::Read,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

pub use rooms::*;

use crate::support::{Home, Node, Outcome, Running, until};

const TOOLS: &str = "/usr/sbin:/usr/bin:/sbin:/bin";

/// A network namespace.
pub struct Host {
    holder: Child,
    helpers: Mutex<Vec<(Running, Arc<Home>)>>,
}

/// A bridge that hosts are plugged into.
pub struct Switch(Host);

/// A host with one node, which has Parlor's default settings.
pub struct Machine {
    pub node: Node,
    pub host: Host,
}

/// A router, and the private network 192.168.1.0/24 behind it.
pub struct Site {
    pub lan: Switch,
    pub router: Host,
}

#[derive(Clone, Copy)]
pub enum Nat {
    PreservesPorts,
    RandomPorts,
}

/// Whether this process may make namespaces.
pub fn is_available() -> bool {
    Command::new("unshare")
        .args(["--net", "true"])
        .output()
        .is_ok_and(|output| output.status.success())
}

#[cfg(target_os = "linux")]
fn join_namespace(namespace: File) {
    use std::os::fd::AsFd;

    use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

    move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
}

#[cfg(not(target_os = "linux"))]
fn join_namespace(_: File) {
    panic!("only Linux has network namespaces");
}

impl Host {
    pub fn new() -> Self {
        let mut holder = Command::new("unshare");
        holder
            .args(["--net", "sh", "-c", "echo; exec cat"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut holder = holder.spawn().unwrap();
        holder
            .stdout
            .take()
            .unwrap()
            .read_exact(&mut [0])
            .expect("these tests need root: run .ci/network");
        let host = Self {
            holder,
            helpers: Mutex::default(),
        };
        host.sh("ip link set lo up; echo 0 > /proc/sys/net/ipv6/conf/default/accept_dad");
        host
    }

    fn namespace(&self) -> PathBuf {
        format!("/proc/{}/ns/net", self.holder.id()).into()
    }

    pub fn home(&self) -> Arc<Home> {
        Home::on_network(Some(self.namespace()))
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let mut command = Command::new("nsenter");
        command
            .env_clear()
            .env("PATH", TOOLS)
            .arg(format!("--net={}", self.namespace().display()));
        let outcome = Outcome::of(command.args(["sh", "-ec", script]));
        assert_eq!(outcome.code, Some(0), "{script}: {}", outcome.stderr);
        outcome.stdout
    }

    /// Runs `work` on a thread whose sockets are this host's.
    pub fn inside<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let enter = || {
            let namespace = File::open(self.namespace()).unwrap();
            join_namespace(namespace);
            work()
        };
        thread::scope(|scope| scope.spawn(enter).join().unwrap())
    }

    /// Silently drops what matches an nftables expression, as it arrives.
    pub fn drop_incoming(&self, matching: &str) {
        self.filter("faults", "input", matching);
    }

    /// The same for what leaves. The sender gets no error, as it would from a rule for output.
    pub fn drop_outgoing(&self) {
        self.sh("tc qdisc replace dev eth0 root pfifo limit 0");
    }

    /// Ends every drop, and any limit on the rate.
    pub fn heal(&self) {
        self.sh(
            "nft add table inet faults; nft delete table inet faults; tc qdisc del dev eth0 root || true",
        );
    }

    fn filter(&self, table: &str, hook: &str, matching: &str) {
        self.sh(&format!(
            "nft 'add table inet {table}; add chain inet {table} {hook} {{ type filter hook {hook} priority 0; }}; \
             add rule inet {table} {hook} {matching} drop'"
        ));
    }

    /// Gives the host this address in place of those that it had.
    pub fn readdress(&self, address: &str) {
        self.sh(&format!(
            "ip addr flush dev eth0 scope global; ip addr add {address} dev eth0"
        ));
    }

    /// Limits what the host sends, with a queue of about `queue`.
    pub fn limit_rate(&self, megabits: u32, queue: Duration) {
        let queue = queue.as_millis();
        self.sh(&format!(
            "tc qdisc replace dev eth0 root tbf rate {megabits}mbit burst 128kb latency {queue}ms"
        ));
    }

    /// How many bytes the host has sent and received.
    pub fn traffic(&self) -> u64 {
        let table = std::fs::read_to_string(format!("/proc/{}/net/dev", self.holder.id())).unwrap();
        let counters = table
            .lines()
            .find_map(|line| line.trim().strip_prefix("eth0:"))
            .unwrap();
        counters
            .split_whitespace()
            .step_by(8)
            .map(|bytes| bytes.parse::<u64>().unwrap())
            .sum()
    }

    fn keep_running(&self, home: &Arc<Home>, words: &[&str]) {
        let running = Running::start(home.program(words[0]).args(&words[1..]));
        self.helpers.lock().unwrap().push((running, home.clone()));
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        _ = self.holder.kill();
        _ = self.holder.wait();
    }
}

impl Switch {
    pub fn new() -> Self {
        let host = Host::new();
        host.sh("ip link add switch type bridge mcast_snooping 0; ip link set switch up");
        Self(host)
    }

    /// Gives `host` an interface on this switch, in place of any that it had of that name.
    pub fn plug(&self, host: &Host, interface: &str, address: &str) {
        let pid = host.holder.id();
        host.sh(&format!("ip link del {interface} || true"));
        self.0.sh(&format!(
            "ip link add p{pid} type veth peer name {interface} netns {pid}; ip link set p{pid} master switch up"
        ));
        host.sh(&format!(
            "ip addr add {address} dev {interface}; ip link set {interface} up"
        ));
        until("the link is up", || {
            self.0
                .sh(&format!("bridge link show dev p{pid}"))
                .contains("forwarding")
        });
    }

    /// `address` has a prefix length, as in `10.0.0.1/24`.
    pub fn host(&self, address: &str) -> Host {
        let host = Host::new();
        self.plug(&host, "eth0", address);
        host
    }

    pub fn machine(&self, name: &str, address: &str) -> Machine {
        Machine::on(self.host(address), name)
    }

    /// Takes this switch for the internet, which carries no mDNS, and adds a machine at 198.51.100.`number`.
    pub fn public(&self, name: &str, number: u8) -> Machine {
        let machine = self.machine(name, &format!("198.51.100.{number}/24"));
        machine.host.filter("firewall", "input", "udp dport 5353");
        machine
    }

    /// Adds a router at 198.51.100.`number` that lets in only replies, like one at home.
    pub fn site(&self, number: u8, nat: Nat) -> Site {
        let lan = Switch::new();
        let router = self.host(&format!("198.51.100.{number}/24"));
        lan.plug(&router, "lan", "192.168.1.1/24");
        let ports = if matches!(nat, Nat::RandomPorts) {
            "fully-random"
        } else {
            ""
        };
        router.sh(&format!(
            "echo 1 > /proc/sys/net/ipv4/ip_forward
             nft 'add table ip nat; add chain ip nat out {{ type nat hook postrouting priority 100; }}; \
                  add rule ip nat out oifname eth0 masquerade {ports}'"
        ));
        router.filter("firewall", "input", "iifname eth0");
        Site { lan, router }
    }

    /// Delays each direction of `host`'s link by half of `round_trip`. This needs no netem.
    pub fn delay(&self, host: &Host, round_trip: Duration) {
        let pid = host.holder.id();
        let home = self.0.home();
        let near = format!("a{pid}");
        let far = format!("b{pid}");
        self.0.sh(&format!(
            "ip link add d{pid} type bridge mcast_snooping 0; ip link set d{pid} up
             for tap in {near} {far}; do ip tuntap add $tap mode tap; ip link set $tap txqueuelen 10000 up; done
             ip link set p{pid} master d{pid}; ip link set {near} master d{pid}; ip link set {far} master switch"
        ));
        let hub = home.path().join("hub").display().to_string();
        self.0.keep_running(
            &home,
            &["vde_switch", "--hub", "--tap", &near, "--sock", &hub],
        );
        until("the hub listens", || home.path().join("hub/ctl").exists());
        let (ends, delay) = (
            format!("{hub}:tap://{far}"),
            (round_trip.as_millis() / 2).to_string(),
        );
        self.0
            .keep_running(&home, &["wirefilter", "-v", &ends, "-d", &delay]);
        until("the link is up", || {
            self.0
                .sh("bridge link show")
                .lines()
                .all(|port| port.contains("forwarding"))
        });
    }
}

impl Site {
    /// Plugs `host` in here as 192.168.1.`number`.
    pub fn plug(&self, host: &Host, number: u8) {
        self.lan
            .plug(host, "eth0", &format!("192.168.1.{number}/24"));
        host.sh("ip route add default via 192.168.1.1");
    }

    pub fn machine(&self, name: &str, number: u8) -> Machine {
        let host = Host::new();
        self.plug(&host, number);
        Machine::on(host, name)
    }

    /// Passes whatever comes for `port` on to 192.168.1.`number`, as a cloud does for its machines.
    pub fn forward(&self, port: u16, number: u8) {
        self.router.sh(&format!(
            "nft 'add chain ip nat in {{ type nat hook prerouting priority -100; }}; add rule ip nat in \
             iifname eth0 meta l4proto {{ tcp, udp }} th dport {port} dnat to 192.168.1.{number}'"
        ));
    }

    pub fn block_udp(&self) {
        self.router
            .filter("firewall", "forward", "meta l4proto udp");
    }
}

impl Machine {
    pub fn on(host: Host, name: &str) -> Self {
        Self {
            node: host.home().node(name),
            host,
        }
    }
}

impl std::ops::Deref for Machine {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.node
    }
}
