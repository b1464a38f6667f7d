//! Handing a claim to another member, and turning a handoff down.

use parlor_api::{
    Result,
    claims::{ClaimView, Decline, HANDOFF_TTL, HandedOff, Handoff},
    fail,
    text::shell_word,
    time::{Time, roughly},
};
use parlor_crypto::{Hash, PublicKey};
use parlor_sync::{
    Message, Role, RoomId,
    claims::{Holder, Op, Outcome, Refusal},
};
use serde::{Deserialize, Serialize};

use super::{ClaimsState, ask::Asker, calls::length, handoff_notes, stakes, timeline::Entry};
use crate::core::{Context, LocalRecord, Node, State, Table};

/// By room and claim. Stored before a handoff is proposed, so that its message is posted even if the
/// handoff takes effect unconfirmed or the daemon dies.
const UNANNOUNCED: Table<Unannounced> = Table::new("handoff");

#[derive(Serialize, Deserialize)]
struct Unannounced {
    room: RoomId,
    name: Hash,
    to: PublicKey,
    /// The reservation's token is greater than this.
    after: u64,
    /// Its text is in [`handoff_notes`].
    message: Message,
    asked: Time,
}

fn key(room: RoomId, name: Hash) -> Vec<u8> {
    [room.0.0, name.0].concat()
}

pub fn forget(room: RoomId, name: Hash) -> LocalRecord {
    UNANNOUNCED.remove(&key(room, name))
}

pub fn handoff(cx: &Context, call: Handoff) -> Result<HandedOff> {
    let Handoff {
        room,
        work,
        to,
        ttl,
        urgent,
        note,
        attempt,
    } = call;
    let (asker, first) = Asker::begin(
        cx,
        &room,
        &attempt,
        ("handoff", &work, &to, ttl, urgent, &note),
    )?;
    if let Some(first) = first {
        return Ok(first);
    }
    let ttl = ttl.unwrap_or(HANDOFF_TTL);
    let (millis, name) = (length(Some(ttl))?, asker.find(&work)?);
    let (decided, mut state) = (asker.decided()?, cx.node.lock());
    let room = state.room(asker.room)?;
    let (recipient, session) = state.resolve_member(room, &to)?;
    if room.role_of(&recipient) < Some(Role::Member) {
        fail!(
            Forbidden,
            "{} cannot claim in its role. Hand it to a member.",
            state.who(recipient)
        );
    }
    let advice = state
        .gap(room, recipient)
        .filter(|gap| !(gap.trusted && gap.trusts_me))
        .map(|gap| gap.advice);
    let standing = decided.claim(name);
    if let Some(held) = standing.filter(|claim| asker.holds(claim)) {
        let view = asker.view(&state, held)?;
        let (id, word) = (asker.room.short(), shell_word(&view.work));
        let take = match view.work.strip_prefix(super::names::TASK) {
            Some(task) if asker.names.task(task) == name => format!("task claim {id} {task}"),
            _ => format!("claim {id} --work {word}"),
        };
        let text = format!(
            "{}{} is reserved for you for {}. Take it with `parlor room {take}`, or run `parlor room decline {id} {word}`.",
            note.map(|note| note + "\n").unwrap_or_default(),
            view.work,
            roughly(ttl),
        );
        let mut message = Entry::new(&asker, "handoff", &view, text)
            .to(recipient, session)
            .message;
        message.urgent = urgent;
        crate::core::check_message(&message)?;
        let text = std::mem::take(&mut message.text);
        let unannounced = Unannounced {
            room: asker.room,
            name,
            to: recipient,
            after: held.token.0,
            message,
            asked: Time::now(),
        };
        let key = key(asker.room, name);
        let note = UNANNOUNCED.put(&state, &key, &unannounced);
        handoff_notes::keep(&mut state, &key, &text, note)?;
    }
    drop(state);

    let stake = stakes::give_up(&asker, name);
    let claim = match asker
        .ask(Op::Handoff {
            name,
            session: asker.session_id,
            to: recipient,
            ttl: millis,
        })?
        .outcome
    {
        Outcome::Reserved(claim) => claim,
        // This is how repeating an unconfirmed handoff settles it.
        Outcome::Refused(Refusal::Held(claim))
            if claim.node == recipient && claim.holder == (Holder::Reserved { by: cx.node.me }) =>
        {
            claim
        }
        other => {
            let kept = matches!(
                other,
                Outcome::Refused(Refusal::Entangled(_) | Refusal::NotMember(_))
            );
            _ = cx.node.lock().commit_unsynced(
                stake
                    .filter(|_| kept)
                    .into_iter()
                    .chain([forget(asker.room, name)])
                    .collect(),
            );
            return Err(asker.refusal(other, name, &work));
        }
    };
    let mut state = cx.node.lock();
    announce(&cx.node, &mut state);
    let handed = HandedOff {
        claim: asker.view(&state, &claim)?,
        advice,
    };
    asker.conclude(&mut state, Vec::new(), &handed);
    Ok(handed)
}

/// Posts the message of each handoff that has taken effect. What the disk refuses is tried again later.
pub fn announce(node: &Node, state: &mut State) {
    if let Err(error) = try_announce(node, state) {
        tracing::warn!(%error, "cannot go through the handoffs");
    }
}

fn try_announce(node: &Node, state: &mut State) -> Result<()> {
    for waiting in UNANNOUNCED.list(state, &[])? {
        if let Err(error) = settle(node, state, waiting) {
            tracing::debug!(%error, "cannot announce a handoff");
        }
    }
    handoff_notes::drop_unless(state, |state, key| {
        Ok(UNANNOUNCED.get(state, key)?.is_some())
    })
}

/// Posts a handoff's message if it has taken effect, or forgets it if it never will.
fn settle(node: &Node, state: &mut State, mut waiting: Unannounced) -> Result<()> {
    let Some(decided) = node.feature::<ClaimsState>().decided(waiting.room) else {
        return Ok(());
    };
    let claim = decided.claim(waiting.name);
    let notes = vec![forget(waiting.room, waiting.name)];
    if claim.is_some_and(|claim| claim.node == waiting.to && claim.token.0 > waiting.after) {
        if let Some(text) = handoff_notes::read(state, &key(waiting.room, waiting.name))? {
            waiting.message.text = text;
        }
        node.feature::<ClaimsState>().timeline.write(state);
        state.post(waiting.room, &[waiting.message], notes)?;
    } else if claim.is_none_or(|claim| claim.node != state.me)
        && waiting.asked.elapsed() > HANDOFF_TTL
    {
        state.commit_unsynced(notes)?;
    }
    Ok(())
}

pub fn decline(
    cx: &Context,
    Decline {
        room,
        work,
        attempt,
    }: Decline,
) -> Result<ClaimView> {
    let (asker, first) = Asker::begin(cx, &room, &attempt, ("decline", &work))?;
    if let Some(first) = first {
        return Ok(first);
    }
    let name = asker.find(&work)?;
    let claim = match asker.ask(Op::Decline { name })?.outcome {
        Outcome::Released(claim) => claim,
        other => return Err(asker.refusal(other, name, &work)),
    };
    let mut state = cx.node.lock();
    let view = asker.view(&state, &claim)?;
    if let Holder::Reserved { by } = claim.holder {
        let text = format!("declined {}, which is now free", view.work);
        Entry::new(&asker, "decline", &view, text)
            .to(by, None)
            .queue(&cx.node);
        cx.node.feature::<ClaimsState>().timeline.write(&mut state);
    }
    asker.conclude(&mut state, Vec::new(), &view);
    Ok(view)
}
