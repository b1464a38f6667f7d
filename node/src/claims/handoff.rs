//! Handing a claim to another member, and turning a handoff down.

use std::{sync::Arc, time::Duration};

use parlor_api::{
    Result,
    claims::{ClaimView, Decline, HANDOFF_TTL, HandedOff, Handoff},
    fail,
    text::shell_word,
    time::roughly,
};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{
    Role,
    claims::{Claim, Holder, Millis, Op, Outcome, Refusal},
};

use super::{
    call::ClaimCall, handoff_messages, held, names::TASK, references, refusals,
    request::lease_length, timeline,
};
use crate::core::{Context, State};

struct Recipient {
    node: PublicKey,
    /// Whom the message is for. Any session of the node can take the work.
    session: Option<String>,
    /// Why it cannot read the message, and the remedy.
    advice: Option<String>,
}

pub fn handoff(cx: &Context, request: Handoff) -> Result<HandedOff> {
    let Handoff {
        room,
        work,
        to,
        ttl,
        urgent,
        note,
        attempt,
    } = &request;
    let call = ClaimCall::for_change(cx, room, attempt, ("handoff", work, to, ttl, urgent, note))?;
    if let Some(first) = call.first_result()? {
        return Ok(first);
    }
    let ttl = ttl.unwrap_or(HANDOFF_TTL);
    let length = lease_length(Some(ttl))?;
    let name = references::find(&call, work)?;

    let mut state = cx.node.lock();
    let recipient = recipient(&call, &state, to)?;
    prepare_message(&call, &mut state, name, &recipient, &request, ttl)?;
    drop(state);

    let reserved = reserve(&call, name, work, recipient.node, length)?;
    let mut state = cx.node.lock();
    handoff_messages::post_due(&cx.node, &mut state);
    let handed = HandedOff {
        claim: call.view(&state, &reserved)?,
        advice: recipient.advice,
    };
    call.store_result(&mut state, Vec::new(), &handed);
    Ok(handed)
}

fn recipient(call: &ClaimCall, state: &State, typed: &str) -> Result<Recipient> {
    let room = state.room(call.room)?;
    let (node, session) = state.resolve_member(room, typed)?;
    if room.role_of(&node) < Some(Role::Member) {
        let who = state.who(node);
        fail!(
            Forbidden,
            "{who} cannot claim in its role. Hand it to a member."
        );
    }
    let gap = state.gap(room, node);
    let lack_of_trust = gap.filter(|gap| !(gap.trusted && gap.trusts_me));
    Ok(Recipient {
        node,
        session,
        advice: lack_of_trust.map(|gap| gap.advice),
    })
}

/// Stores the message for the recipient, unless the session does not hold the claim.
fn prepare_message(
    call: &ClaimCall,
    state: &mut State,
    name: Hash,
    recipient: &Recipient,
    request: &Handoff,
    ttl: Duration,
) -> Result<()> {
    let decided = call.decided()?;
    let Some(claim) = decided.claim(name).filter(|claim| call.holds(claim)) else {
        return Ok(());
    };
    let view = call.view(state, claim)?;
    let mut text = instructions(call, name, &view.work, ttl);
    if let Some(note) = &request.note {
        text = format!("{note}\n{text}");
    }
    let message = timeline::message(call, "handoff", &view, text);
    let mut message = timeline::addressed(message, recipient.node, recipient.session.clone());
    message.urgent = request.urgent;
    handoff_messages::store(state, call.room, claim, recipient.node, message)
}

fn instructions(call: &ClaimCall, name: Hash, work: &str, ttl: Duration) -> String {
    let room = call.room.short();
    let word = shell_word(work);
    let take = match work.strip_prefix(TASK) {
        Some(task) if call.names.task(task) == name => format!("task claim {room} {task}"),
        _ => format!("claim {room} --work {word}"),
    };
    format!(
        "{work} is reserved for you for {}. Take it with `parlor room {take}`, or run \
         `parlor room decline {room} {word}`.",
        roughly(ttl),
    )
}

fn reserve(
    call: &ClaimCall,
    name: Hash,
    work: &str,
    to: PublicKey,
    ttl: Option<Millis>,
) -> Result<Arc<Claim>> {
    let undo_forgetting = held::forget(call, name);
    let op = Op::Handoff {
        name,
        session: call.session_id,
        to,
        ttl,
    };
    let by_this_node = Holder::Reserved {
        by: call.cx.node.me,
    };
    let refusal = match call.ask(op)?.outcome {
        Outcome::Reserved(claim) => return Ok(claim),
        // This is how repeating an unconfirmed handoff settles it.
        Outcome::Refused(Refusal::Held(claim))
            if claim.node == to && claim.holder == by_this_node =>
        {
            return Ok(claim);
        }
        Outcome::Refused(refusal) => refusal,
        other => return Err(refusals::unexpected(&other)),
    };
    let mut records = vec![handoff_messages::cancel(call.room, name)];
    let still_holds = matches!(refusal, Refusal::Entangled(_) | Refusal::NotMember(_));
    if still_holds {
        records.extend(undo_forgetting);
    }
    _ = call.cx.node.lock().commit_unsynced(records);
    Err(refusals::refused(call, refusal, name, work))
}

pub fn decline(cx: &Context, request: Decline) -> Result<ClaimView> {
    let Decline {
        room,
        work,
        attempt,
    } = request;
    let call = ClaimCall::for_change(cx, &room, &attempt, ("decline", &work))?;
    if let Some(first) = call.first_result()? {
        return Ok(first);
    }
    let name = references::find(&call, &work)?;
    let claim = match call.ask(Op::Decline { name })?.outcome {
        Outcome::Released(claim) => claim,
        other => return Err(refusals::not_done(&call, other, name, &work)),
    };
    let mut state = cx.node.lock();
    let view = call.view(&state, &claim)?;
    if let Holder::Reserved { by } = claim.holder {
        let text = format!("declined {}, which is now free", view.work);
        let message = timeline::message(&call, "decline", &view, text);
        timeline::queue(&call, timeline::addressed(message, by, None));
        timeline::post_queued(&cx.node, &mut state);
    }
    call.store_result(&mut state, Vec::new(), &view);
    Ok(view)
}
