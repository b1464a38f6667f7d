//! Sending and fetching files, beside scp and sendme.

use std::{
    fs::{self, File},
    io::{self, Read},
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use crate::{
    report::{Samples, Target, Target::*, installed, memory, row, timed},
    support::*,
};

const ROUNDS: usize = 3;

pub fn run() {
    let [a, b] = team(["a", "b"]);
    let sshd = Sshd::start(&a.home, "127.0.0.1");
    small(&a, &b);
    large(&a, &b, sshd.as_ref());
    folder(&a, &b, sshd.as_ref());
}

pub fn random_file(path: &Path, len: u64) {
    let mut file = File::create(path).unwrap();
    io::copy(
        &mut File::open("/dev/urandom").unwrap().take(len),
        &mut file,
    )
    .unwrap();
}

/// Offers a path, and waits until `to` knows of it.
pub fn offer(from: &Node, to: &Node, path: &str, times: &mut Samples) {
    let id = times.run(&mut from.command(&["room", "send", ROOM, path]), "");
    until("the offer arrives", || {
        to.text(&["room", "files", ROOM]).contains(id.trim())
    });
}

/// Times a command that puts something in `in`, with no earlier writes left for the disk to do.
pub fn receive(home: &Home, command: &mut Command, times: &mut Samples) {
    let folder = home.path().join("in");
    fs::create_dir(&folder).unwrap();
    rustix::fs::sync();
    times.run(command.current_dir(&folder), "");
    assert!(!files_under(&folder).is_empty());
    fs::remove_dir_all(folder).unwrap();
}

fn small(a: &Node, b: &Node) {
    random_file(&a.home.path().join("small"), 10 << 10);
    let mut send = Samples::default();
    let mut get = Samples::default();
    for _ in 0..100 {
        offer(a, b, "small", &mut send);
        get.run(&mut b.command(&["room", "get", ROOM, "small"]), "");
        fs::remove_file(b.home.path().join("small")).unwrap();
        a.ok(&["room", "unsend", ROOM, "small"]);
    }
    row("`room get`, 10 KiB", get.median(), "ms", AtMost(10.0));
    row("`room send`, 10 KiB", send.median(), "ms", Target::None);
}

fn large(a: &Node, b: &Node, sshd: Option<&Sshd>) {
    let big = a.home.path().join("big");
    random_file(&big, 1 << 30);
    let idle = [a, b].map(memory);
    let (mut send, mut copy, mut sum) = <(Samples, Samples, Samples)>::default();
    for _ in 0..ROUNDS {
        receive(&a.home, a.home.program("cp").arg(&big).arg("."), &mut copy);
        installed("sha256sum")
            .inspect(|program| _ = sum.run(a.home.program(program).arg(&big), ""));
        a.run(&["room", "unsend", ROOM, "big"]);
        rustix::fs::sync();
        offer(a, b, "big", &mut send);
    }
    let mut get = b.command(&["room", "get", ROOM, "big"]);
    let (mut ours, mut scp, mut gcm) = <(Samples, Samples, Samples)>::default();
    for _ in 0..ROUNDS {
        receive(&b.home, &mut get, &mut ours);
        if let Some(sshd) = sshd {
            receive(&b.home, &mut sshd.scp(&b.home, &[], &big), &mut scp);
            receive(
                &b.home,
                &mut sshd.scp(&b.home, &["-c", "aes128-gcm@openssh.com"], &big),
                &mut gcm,
            );
        }
    }
    let what = "`room get`, 1 GiB, checked and synced";
    let ours = ours.median();
    row(
        what,
        ours,
        "ms",
        Times(1.0, "scp", sshd.map(|_| scp.median())),
    );
    row(
        "the same",
        ours,
        "ms",
        Times(0.5, "sendme", sendme(a, b, &big)),
    );
    beside(
        &[("scp with aes128-gcm", sshd.map(|_| gcm.median()))],
        "1 GiB",
    );
    row(
        "`room send`, 1 GiB, hashed, sealed and synced",
        send.median(),
        "ms",
        Target::None,
    );
    beside(
        &[
            ("cp", Some(copy.median())),
            ("sha256sum", installed("sha256sum").map(|_| sum.median())),
        ],
        "1 GiB",
    );

    let (posts, peak) = during(a, b, || receive(&b.home, &mut get, &mut Samples::default()));
    row(
        "a post to the peer during that `get`, p99",
        posts.percentile(99),
        "ms",
        AtMost(50.0),
    );
    row(
        "extra memory, sender",
        peak[0] - idle[0],
        "MB",
        AtMost(32.0),
    );
    row(
        "extra memory, receiver",
        peak[1] - idle[1],
        "MB",
        AtMost(32.0),
    );
    a.ok(&["room", "unsend", ROOM, "big"]);
    fs::remove_file(big).unwrap();
}

/// Figures that are only there to compare with.
fn beside(peers: &[(&str, Option<f64>)], work: &str) {
    for (name, time) in peers {
        time.inspect(|time| row(&format!("({name}, {work})"), *time, "ms", Target::None));
    }
}

/// How long posts from `a` take to reach `b` while `work` runs, and the most memory that each has used.
fn during(a: &Node, b: &Node, work: impl FnOnce() + Send) -> (Samples, [f64; 2]) {
    let tail = b.tail(a);
    let over = AtomicBool::new(false);
    let mut posts = Samples::default();
    thread::scope(|scope| {
        scope.spawn(|| (work(), over.store(true, Ordering::SeqCst)));
        while !over.load(Ordering::SeqCst) {
            let (time, _post) = timed(|| {
                let post = Running::start(&mut a.command(&["room", "post", ROOM, "meanwhile"]));
                assert!(
                    tail.line_within(Duration::from_secs(30))
                        .unwrap()
                        .contains("meanwhile")
                );
                post
            });
            posts.add(time);
            thread::sleep(Duration::from_millis(5));
        }
    });
    let peak = |node: &Node| {
        let status =
            fs::read_to_string(format!("/proc/{}/status", node.pid().as_raw_nonzero())).ok()?;
        let kilobytes: f64 = status
            .split_once("VmHWM:")?
            .1
            .split_whitespace()
            .next()?
            .parse()
            .ok()?;
        Some(kilobytes * 1024.0 / 1e6)
    };
    (
        posts,
        [a, b].map(|node| peak(node).unwrap_or_else(|| memory(node))),
    )
}

fn folder(a: &Node, b: &Node, sshd: Option<&Sshd>) {
    let top = a.home.path().join("many");
    for number in 0..10_000 {
        let folder = top.join((number / 100).to_string());
        fs::create_dir_all(&folder).unwrap();
        random_file(&folder.join(number.to_string()), 1000);
    }
    let (mut send, mut get, mut scp) = <(Samples, Samples, Samples)>::default();
    for _ in 0..ROUNDS {
        offer(a, b, "many", &mut send);
        receive(
            &b.home,
            &mut b.command(&["room", "get", ROOM, "many"]),
            &mut get,
        );
        sshd.inspect(|sshd| receive(&b.home, &mut sshd.scp(&b.home, &["-r"], &top), &mut scp));
    }
    row(
        "`room get`, 10,000 files of 1 kB",
        get.median(),
        "ms",
        Times(1.0, "scp -r", sshd.map(|_| scp.median())),
    );
    row("`room send`, the same", send.median(), "ms", Target::None);
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

fn listening(address: &str, port: u16) {
    until("the peer's server listens", || {
        TcpStream::connect((address, port)).is_ok()
    });
}

/// With keys of its own.
pub struct Sshd {
    address: &'static str,
    _server: Running,
    port: u16,
    key: PathBuf,
}

impl Sshd {
    pub fn start(home: &Home, address: &'static str) -> Option<Self> {
        let program = installed("sshd")
            .or(Some("/usr/sbin/sshd".into()))
            .filter(|path| path.is_file())?;
        let [host, key] = ["host-key", "user-key"].map(|name| home.path().join(name));
        for key in [&host, &key] {
            home.program("ssh-keygen")
                .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                .arg(key)
                .status()
                .ok()?;
        }
        // Run by root, it insists on this folder.
        _ = fs::create_dir("/run/sshd");
        let port = free_port();
        let mut command = home.program(program);
        command
            .args(["-D", "-f", "/dev/null", "-p", &port.to_string(), "-h"])
            .arg(host);
        command.args([
            &format!("-oListenAddress={address}"),
            "-oStrictModes=no",
            "-oPidFile=none",
        ]);
        command.args([
            "-oPasswordAuthentication=no",
            "-oKbdInteractiveAuthentication=no",
        ]);
        command.args([
            "-oSubsystem=sftp internal-sftp",
            &format!("-oAuthorizedKeysFile={}.pub", key.display()),
        ]);
        // Without PAM, root is refused if its account has no password.
        command.args(
            rustix::process::geteuid()
                .is_root()
                .then_some("-oUsePAM=yes"),
        );
        let server = Running::start(&mut command);
        listening(address, port);
        Some(Self {
            address,
            _server: server,
            port,
            key,
        })
    }

    pub fn scp(&self, home: &Home, options: &[&str], path: &Path) -> Command {
        let mut command = home.program("scp");
        command.args([
            "-F",
            "/dev/null",
            "-oStrictHostKeyChecking=no",
            "-oUserKnownHostsFile=/dev/null",
        ]);
        command
            .args(["-P", &self.port.to_string(), "-i"])
            .arg(&self.key)
            .args(options);
        command
            .arg(format!("{}:{}", self.address, path.display()))
            .arg(".");
        command
    }
}

fn sendme(a: &Node, b: &Node, big: &Path) -> Option<f64> {
    let program = installed("sendme")?;
    let local = [
        "--relay",
        "disabled",
        "--no-progress",
        "--magic-ipv6-addr",
        "[::1]:0",
        "--magic-ipv4-addr",
        "127.0.0.1:0",
    ];
    let sender = Running::start(
        a.home
            .program(&program)
            .args(["send", "--ticket-type", "addresses"])
            .args(local)
            .arg(big),
    );
    let mut lines = std::iter::from_fn(|| sender.line_within(Duration::from_secs(60)));
    let ticket = lines
        .find_map(|line| Some(line.split_once("sendme receive ")?.1.to_owned()))
        .unwrap();
    let mut times = Samples::default();
    for _ in 0..ROUNDS {
        receive(
            &b.home,
            b.home
                .program(&program)
                .arg("receive")
                .args(local)
                .arg(&ticket),
            &mut times,
        );
    }
    Some(times.median())
}
