//! Asking a question and waiting for its answer, and acknowledging a message.

use parlor_api::{
    Error, Result, fail,
    messages::{Draft, MessageView, Shown},
    reasons::WorkReason,
    workplace::{Ack, Ask, Receipt},
};
use parlor_sync::{Message, Recipient, Role, RoomId, ShortId};

use crate::{
    core::{Change, Context, State},
    messages::{Operation, compose},
    sessions::{Recipients, Session},
};

/// A question that has been posted.
struct Question {
    room: RoomId,
    id: ShortId,
    asked: Vec<Recipient>,
}

pub fn ask(cx: &Context, call: Ask) -> Result<Shown> {
    if call.draft.to.is_empty() || call.draft.text.trim().is_empty() {
        fail!(WorkReason::IncompleteQuestion);
    }
    let (question, to_wake) = post_question(cx, &call)?;
    let unreached = to_wake.check(&cx.node, question.room, &cx.caller.session);
    if !unreached.is_empty() {
        cx.progress::<Ask>(unreached)?;
    }
    let answer = cx.wait(call.timeout, |state| {
        question.answer(state, &call.final_types)
    })?;
    match answer {
        // It has just become readable, which takes trust.
        Some(message) => Ok(Shown {
            message,
            untrusted: false,
        }),
        None => Err(question.unanswered(&cx.node.lock(), &call)?),
    }
}

/// A repeat with the same operation id gives the first question, and posts nothing.
fn post_question(cx: &Context, call: &Ask) -> Result<(Question, Recipients)> {
    let draft = Draft {
        kind: Some(Message::ASK.to_owned()),
        ..call.draft.clone()
    };
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &call.room)?;
    let request = ("ask", room.id, &draft);
    let operation = draft
        .op
        .as_ref()
        .map(|op| Operation::of_session(&state, &cx.caller.session, op, &request));
    let mut message = compose(&state, room, &Session::of(&state, &cx.caller)?, draft)?;
    message.due = Some(call.timeout.as_millis() as u64);
    let to_wake = Recipients::of_urgent(&state, room, &message);
    let room = room.id;
    let asked = message.to.clone();

    if let Some(operation) = &operation
        && let Some(id) = operation.recall(&state)?
    {
        return Ok((Question { room, id, asked }, to_wake));
    }
    let group = state.seal_messages(room, &[message])?;
    let id = group.items[0].entry.id.short();
    let result = operation.map(|operation| operation.record(&state, &id));
    state.commit(Change {
        local_records: Vec::from_iter(result),
        group: Some(group),
    })?;
    Ok((Question { room, id, asked }, to_wake))
}

impl Question {
    fn answer(&self, state: &State, final_types: &[String]) -> Option<MessageView> {
        let room = state.find_room(self.room)?;
        let mut replies = state
            .rows(room)
            .replies(self.id)
            .filter_map(|row| state.listed(room, &row).ok());
        replies.find(|reply| {
            self.asked
                .iter()
                .any(|asked| answers(reply, asked, final_types))
        })
    }

    fn unanswered(&self, state: &State, call: &Ask) -> Result<Error> {
        let room = state.room(self.room)?;
        let mut asked = Vec::new();
        let mut trust_advice = Vec::new();
        for recipient in &self.asked {
            asked.push(state.who_is(recipient.fingerprint, None));
            if let Some(member) = room.member(recipient.fingerprint)
                && let Some(gap) = state.gap(room, member)
            {
                trust_advice.push(gap.advice);
            }
        }
        let reason = WorkReason::NoAnswer {
            room: self.room,
            id: self.id,
            asked,
            waited: call.timeout,
            trust_advice,
        };
        Ok(Error::from(reason).with_data(&Receipt { id: self.id }))
    }
}

/// See [`Ask::final_types`].
fn answers(reply: &MessageView, asked: &Recipient, final_types: &[String]) -> bool {
    if reply.kind == Message::ACK || reply.author != asked.fingerprint {
        return false;
    }
    if final_types.is_empty() {
        return true;
    }
    let is_its_session =
        |session: &String| *session == reply.session || *session == reply.session_name;
    final_types.contains(&reply.kind) && asked.session.as_ref().is_none_or(is_its_session)
}

/// A message is acknowledged once, however often this is called.
pub fn ack(cx: &Context, Ack { room, id }: Ack) -> Result<Receipt> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    state.require(room, Role::Member)?;
    let earlier = state
        .rows(room)
        .replies(id)
        .filter_map(|row| state.view(room, &row, 0).ok())
        .find(|reply| reply.kind == Message::ACK && reply.author == state.me.fingerprint());
    if let Some(earlier) = earlier {
        return Ok(Receipt { id: earlier.id });
    }
    let draft = Draft {
        text: "Acknowledged.".to_owned(),
        kind: Some(Message::ACK.to_owned()),
        re: Some(id.to_string()),
        ..Draft::default()
    };
    let message = compose(&state, room, &Session::of(&state, &cx.caller)?, draft)?;
    let room = room.id;
    let posted = state.post(room, &[message], Vec::new())?;
    Ok(Receipt {
        id: posted[0].short(),
    })
}
