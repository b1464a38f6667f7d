//! Waking, distance, loss, a crowd and idling, on networks made of namespaces. It needs root.

#[path = "../tests/network/lab/mod.rs"]
mod lab;

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use lab::*;
use rustix::process::{Signal, kill_process};

use crate::{
    files::{Sshd, offer, random_file, receive},
    report::{Samples, Target, Target::*, installed, row, timed},
    support::*,
};

const MS: Duration = Duration::from_millis(1);
const POLL: Duration = Duration::from_millis(10);

pub fn run() {
    if !is_available() || installed("wirefilter").is_none() {
        return println!("| (needs root, and what `.ci/network` installs) | | | | |");
    }
    let asked = std::env::var("PARLOR_BENCH_NETWORK").unwrap_or_default();
    let parts: [(&str, fn()); 4] = [
        ("roaming", roaming),
        ("distance", distance),
        ("link", link),
        ("crowd", crowd),
    ];
    parts
        .iter()
        .filter(|(name, _)| asked.is_empty() || asked.contains(name))
        .for_each(|(_, part)| part());
}

/// From starting `room post` until every one of `tails` has printed it.
fn delivery(from: &Node, tails: &[Running], text: &str) -> Duration {
    let began = Instant::now();
    let _post = Running::start(&mut from.command(&["room", "post", ROOM, text]));
    for tail in tails {
        while tail.json()["data"]["message"]["text"] != text {}
    }
    began.elapsed()
}

/// The worst of a few: the other side wrote meanwhile, and only a relay links the two.
fn roaming() {
    let Apart {
        a,
        b,
        internet,
        sites,
        ..
    } = &Apart::new(Nat::RandomPorts);
    let elsewhere = internet.site(3, Nat::RandomPorts);
    let caught_up = |text: &str| {
        let began = Instant::now();
        b.hears(text);
        until("it is in step", || b.member(a).unwrap()["in_step"] == true);
        began.elapsed()
    };
    let places = [&elsewhere, &sites[1]];
    let moved = Samples::of(4, |round| {
        // A connection that is seconds old is the usual case.
        sleep(2000 * MS);
        b.host.sh("ip link set eth0 down");
        a.post(&format!("moved {round}"), &[]);
        timed(|| places[round % 2].plug(&b.host, 30 + round as u8)).0
            + caught_up(&format!("moved {round}"))
    });
    row(
        "in step after a change of address, relayed",
        moved.percentile(100),
        "ms",
        AtMost(3000.0),
    );
    let woken = Samples::of(2, |round| {
        let asleep = b.freeze();
        b.host.drop_incoming("");
        a.post(&format!("woken {round}"), &[]);
        sleep([12_000, 5000][round] * MS);
        if round == 1 {
            elsewhere.plug(&b.host, 40);
        }
        b.host.heal();
        drop(asleep);
        caught_up(&format!("woken {round}"))
    });
    row(
        "in step after a wake, relayed",
        woken.percentile(100),
        "ms",
        AtMost(3000.0),
    );
}

/// Machines on one switch, each `round_trip` from every other.
fn distant<const N: usize>(lan: &Switch, round_trip: Duration) -> [Machine; N] {
    let machines =
        std::array::from_fn(|at| lan.machine(&format!("n{at}"), &format!("10.1.0.{}/24", at + 1)));
    match &machines[..] {
        [_, far] => lan.delay(&far.host, round_trip),
        all => all
            .iter()
            .for_each(|machine| lan.delay(&machine.host, round_trip / 2)),
    }
    gather(&machines.each_ref().map(|machine| &machine.node));
    machines
}

fn distance() {
    let lan = Switch::new();
    let [a, b, _third] = &distant(&lan, 100 * MS);
    let tail = [b.tail(a)];
    let message = Samples::of(20, |round| {
        (sleep(100 * MS), delivery(a, &tail, &format!("far {round}"))).1
    });
    row(
        "(the round trip, as measured)",
        a.member(b).unwrap()["round_trip_ms"].as_f64().unwrap(),
        "ms",
        Target::None,
    );
    row(
        "a message, at 100 ms round trip",
        message.median(),
        "ms",
        AtMost(70.0),
    );
    let mut other = Samples::default();
    let mut same = Samples::default();
    for round in 0..10 {
        for (times, work) in [(&mut other, "first"), (&mut same, "second")] {
            sleep(200 * MS);
            let work = format!("{work}-{round}");
            times.run(
                &mut [a, b][round % 2].command(&["room", "claim", ROOM, "--work", &work]),
                "",
            );
        }
    }
    row(
        "an uncontended claim, at 100 ms round trip",
        other.median(),
        "ms",
        AtMost(220.0),
    );
    row(
        "the same, by the node that claimed last",
        same.median(),
        "ms",
        AtMost(120.0),
    );
}

fn link() {
    let lan = Switch::new();
    let [a, b] = &distant(&lan, 50 * MS);
    a.host.limit_rate(100, 50 * MS);
    let sshd = a.host.inside(|| Sshd::start(&a.home, "10.1.0.1"));
    let congestion = a.host.sh("cat /proc/sys/net/ipv4/tcp_congestion_control");
    for (megabytes, loss) in [(200, 0), (50, 1)] {
        let name = format!("file-{loss}");
        let path = a.home.path().join(&name);
        random_file(&path, megabytes * 1_000_000);
        offer(a, b, &name, &mut Samples::default());
        b.host
            .drop_incoming(&format!("iifname eth0 numgen random mod 100 < {loss}"));
        let mut ours = Samples::default();
        let mut scp = Samples::default();
        receive(
            &b.home,
            &mut b.command(&["room", "get", ROOM, &name]),
            &mut ours,
        );
        sshd.iter()
            .for_each(|sshd| receive(&b.home, &mut sshd.scp(&b.home, &[], &path), &mut scp));
        let what = format!(
            "{megabytes} MB over 100 Mbit/s at 50 ms, {loss}% loss (TCP uses {})",
            congestion.trim()
        );
        row(
            &what,
            ours.median(),
            "ms",
            Times(1.0, "scp", sshd.as_ref().map(|_| scp.median())),
        );
        if loss == 0 {
            let at_line_rate = megabytes as f64 * 8.0 / 100.0 * 1e3;
            row(
                "the same, against 90% of the link",
                ours.median(),
                "ms",
                AtMost((at_line_rate / 0.9).round()),
            );
        }
    }
}

/// One node posts, and all the others read it.
fn crowd() {
    let lan = Switch::new();
    let machine = |at: usize| lan.machine(&format!("n{at}"), &format!("10.1.0.{}/24", at + 1));
    let speaker = machine(0);
    let mut others = Vec::<Machine>::new();
    let mut tails = Vec::new();
    speaker.ok(&["room", "create", ROOM]);
    let mut per_member = Option::None;
    for size in [11, 50] {
        for at in others.len() + 1..size {
            let joiner = machine(at);
            joiner.join(&speaker, "member");
            joiner.trust(&speaker);
            speaker.trust(&joiner);
            others.push(joiner);
        }
        for node in &others {
            until("it is linked with all", || {
                sleep(POLL);
                node.ok(&["node", "status"])["peers"]
                    .as_array()
                    .unwrap()
                    .len()
                    == size - 1
            });
        }
        tails.extend(others[tails.len()..].iter().map(|node| node.tail(&speaker)));
        // Until the connections that were made twice have closed.
        sleep(12_000 * MS);
        if size == 11 {
            let before = processor_time(&speaker);
            sleep(20_000 * MS);
            let share = (processor_time(&speaker) - before).as_secs_f64() / 20.0;
            row(
                "an idle node with ten peers",
                share * 100.0,
                "% of a core",
                AtMost(0.5),
            );
        }
        let traffic = || {
            others.iter().map(|node| node.host.traffic()).sum::<u64>() as f64 / others.len() as f64
        };
        let before = traffic();
        // One a second, so that the traffic of an idle link weighs the same at each size.
        let posts = Samples::of(10, |round| {
            let time = delivery(&speaker, &tails, &format!("{size} {round}"));
            sleep((1000 * MS).saturating_sub(time));
            time
        });
        let each = (traffic() - before) / 10.0 / (size - 1) as f64;
        row(
            &format!("{size} daemons all hold a post"),
            posts.median(),
            "ms",
            AtMost(250.0),
        );
        let what = format!("a node's traffic for each post and other member, of {size}");
        row(
            &what,
            each,
            "B",
            per_member.map_or(Target::None, |few| Times(1.0, "of 11", Some(few))),
        );
        per_member = Some(each);
    }
    // All at once: one by one, those that are left would crowd two cores with their dialling.
    drop(tails);
    let pids: Vec<_> = others.iter().map(|node| node.pid()).collect();
    pids.into_iter()
        .for_each(|pid| kill_process(pid, Signal::KILL).unwrap());
}
