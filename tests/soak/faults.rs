use std::{thread, time::Duration};

use rand::{RngExt, rngs::StdRng};

use crate::member::Member;

pub const KINDS: usize = 6;

/// Does one kind of harm for a few seconds, undoes it, and says what it was. The first member is never
/// killed, so that what its daemon uses can be followed through the run.
pub fn inflict(kind: usize, members: &[&Member], rng: &mut StdRng) -> String {
    let at = rng.random_range(1..members.len());
    let victim = members[at];
    let span = Duration::from_millis(rng.random_range(1000..6000));
    let what = match kind % KINDS {
        0 => {
            victim.kill();
            thread::sleep(span / 2);
            victim.revive();
            "kill -9"
        }
        1 => {
            let _frozen = victim.machine.freeze();
            thread::sleep(span);
            "freeze"
        }
        2 => {
            // It and the one before it, against the rest.
            let apart = [at - 1, at].map(|index| {
                members[index]
                    .machine
                    .host
                    .sh("ip -4 -br addr show eth0 | grep -o '10[.0-9]*'")
            });
            let apart = format!("{{ {}, {} }}", apart[0].trim(), apart[1].trim());
            for (index, member) in members.iter().enumerate() {
                let other_side = if (at - 1..=at).contains(&index) {
                    "!="
                } else {
                    ""
                };
                member
                    .machine
                    .host
                    .drop_incoming(&format!("ip saddr {other_side} {apart}"));
                member.machine.host.drop_incoming("meta nfproto ipv6");
            }
            thread::sleep(span * 2);
            members.iter().for_each(|member| member.machine.host.heal());
            "partition"
        }
        3 => {
            victim.set_clock(rng.random_range(-6 * 3600..6 * 3600));
            "clock jump"
        }
        4 => {
            victim.disk.fill();
            thread::sleep(span);
            victim.disk.free();
            "full disk"
        }
        _ => {
            victim.disk.fill();
            victim.kill();
            thread::sleep(span / 2);
            victim.disk.free();
            victim.revive();
            "kill -9 on a full disk"
        }
    };
    format!("{what}: {}", victim.machine.name)
}
