//! `room ping`: asks a member's daemon which of its sessions a room reaches. No model is involved.

use std::time::Duration;

use parlor_api::{
    Result, fail,
    reasons::SessionReason,
    sessions::{Ping, Pong},
    time::roughly,
};
use parlor_crypto::PublicKey;
use parlor_sync::{Role, RoomId};
use tokio::time::timeout;

use super::ping_protocol::{self, Answer};
use crate::core::{Context, Node};

pub fn ping(cx: &Context, ping: Ping) -> Result<Pong> {
    let state = cx.node.lock();
    let room = state.resolve(&cx.caller, &ping.room)?;
    state.require(room, Role::Observer)?;
    let (member, session_name) = state.resolve_member(room, &ping.who)?;
    let who = state.who(member);
    let is_trusted = member == state.me || state.is_trusted(&member);
    let trust_advice = state
        .gap(room, member)
        .map(|gap| gap.advice)
        .unwrap_or_default();
    let room = room.id;
    drop(state);

    let (answer, round_trip) = ask_member(&cx.node, member, room, ping.timeout)?;
    let Some(mut sessions) = answer else {
        fail!(SessionReason::PingRefused { who, trust_advice })
    };
    if !is_trusted {
        fail!(SessionReason::PingAnswerUntrusted { who, trust_advice });
    }
    if let Some(name) = session_name {
        sessions.retain(|session| session.is_called(&name));
    }
    Ok(Pong {
        who,
        round_trip_ms: round_trip.as_secs_f64() * 1e3,
        sessions,
    })
}

/// The answer, and how long its round trip took. The member may be this node.
fn ask_member(
    node: &Node,
    member: PublicKey,
    room: RoomId,
    limit: Duration,
) -> Result<(Answer, Duration)> {
    if member == node.me {
        let answer = ping_protocol::answer(node, &mut node.lock(), member, room)?;
        return Ok((answer, Duration::ZERO));
    }
    let asking = async { timeout(limit, ping_protocol::ask(node, member, room)).await };
    let Ok(answered) = node.runtime.block_on(asking) else {
        let who = node.lock().who(member);
        fail!(
            Timeout,
            "{who} did not answer in {} ({}). What you post reaches it when it is back.",
            roughly(limit),
            node.net.reach(&member)
        )
    };
    answered
}
