//! Questions and acknowledgements, and what is still owed.

use parlor_api::{
    Result, fail,
    messages::{Draft, MAX_PAGE, MessageView, Shown},
    text,
    time::roughly,
    workplace::{Ack, Ask, Debt, Inbox, OpenQuestions, Owed, OwedMessage, Receipt},
};
use parlor_sync::{Message, Recipient, Role, ShortId};

use crate::{
    core::{Change, Context, Delivery, List, Room, State, Visibility},
    messages::Operation,
    sessions,
    sessions::Session,
};

pub fn ask(
    cx: &Context,
    Ask {
        room,
        mut draft,
        timeout,
        final_types,
    }: Ask,
) -> Result<Shown> {
    if draft.to.is_empty() || draft.text.trim().is_empty() {
        fail!(Usage, "a question needs a text, and --to for whom to ask.");
    }
    draft.kind = Some(Message::ASK.to_owned());
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let operation = draft
        .op
        .as_ref()
        .map(|op| Operation::of_session(&state, &cx.caller.session, op, &("ask", room.id, &draft)));
    let mut question = state.compose(room, &Session::of(&state, &cx.caller)?, draft)?;
    question.due = Some(timeout.as_millis() as u64);
    let (room, asked) = (room.id, question.to.clone());
    let id: ShortId = match operation
        .as_ref()
        .map(|operation| operation.recall(&state))
        .transpose()?
        .flatten()
    {
        Some(earlier) => earlier,
        None => {
            let group = state.seal_messages(room, &[question])?;
            let id = group.items[0].entry.id.short();
            let notes = operation
                .iter()
                .map(|operation| operation.record(&state, &id))
                .collect();
            state
                .commit(Change {
                    notes,
                    group: Some(group),
                })
                .map(|()| id)?
        }
    };
    drop(state);
    let is_answer = |reply: &MessageView| {
        let is_final = |to: &Recipient| {
            final_types.contains(&reply.kind)
                && to
                    .session
                    .as_ref()
                    .is_none_or(|asked| [&reply.session, &reply.session_name].contains(&asked))
        };
        reply.kind != Message::ACK
            && asked.iter().any(|to| {
                to.fingerprint == reply.author && (final_types.is_empty() || is_final(to))
            })
    };
    let answer = cx.wait(timeout, |state| {
        let room = state.find_room(room)?;
        state
            .rows(room)
            .replies(id)
            .filter_map(|row| state.listed(room, &row).ok())
            .find(is_answer)
    })?;
    let Some(message) = answer else {
        let state = cx.node.lock();
        let room = state.room(room)?;
        let who = text::listed(
            asked
                .iter()
                .map(|to| state.who_is(to.fingerprint, None).name()),
        );
        let gaps: String = asked
            .iter()
            .filter_map(|to| state.gap(room, room.member(to.fingerprint)?))
            .map(|gap| format!(" {}", gap.advice))
            .collect();
        let (waited, parlor, short) = (roughly(timeout), state.dir.command(), room.id.short());
        let late = format!(
            "{who} did not answer in {waited}. The question stays open: `{parlor} room read {short} --thread {id}` shows a later answer.{gaps}"
        );
        return Err(parlor_api::Code::Timeout
            .error(late)
            .with_data(&Receipt { id }));
    };
    Ok(Shown { message })
}

pub fn ack(cx: &Context, Ack { room, id }: Ack) -> Result<Receipt> {
    let mut state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    state.require(room, Role::Member)?;
    let is_own_ack =
        |reply: &MessageView| reply.kind == Message::ACK && reply.author == state.me.fingerprint();
    if let Some(earlier) = state
        .rows(room)
        .replies(id)
        .filter_map(|row| state.view(room, &row, 0).ok())
        .find(is_own_ack)
    {
        return Ok(Receipt { id: earlier.id });
    }
    let draft = Draft {
        text: "Acknowledged.".to_owned(),
        kind: Some(Message::ACK.to_owned()),
        re: Some(id.to_string()),
        ..Draft::default()
    };
    let (room, message) = (
        room.id,
        state.compose(room, &Session::of(&state, &cx.caller)?, draft)?,
    );
    Ok(Receipt {
        id: state.post(room, &[message], Vec::new())?[0].short(),
    })
}

pub fn inbox(cx: &Context, Inbox { room, limit }: Inbox) -> Result<Owed> {
    let state = cx.node.lock();
    let only = room
        .map(|room| state.resolve(&cx.caller, &room).map(|room| room.id))
        .transpose()?;
    let visible = |room: &&Room| {
        only.map_or_else(
            || room.role().is_some() && (!cx.caller.agent || state.reaches(room, &cx.caller)),
            |id| id == room.id,
        )
    };
    let session = Session::of(&state, &cx.caller)?.addressee(&state);
    // A person sees all that the node owes, whichever of its sessions was asked.
    let is_mine = |delivery: &Delivery| {
        if cx.caller.agent {
            session.is_addressed(delivery)
        } else {
            !session.wrote(delivery)
        }
    };
    let mut found: Vec<(List, &Room, Delivery)> = Vec::new();
    for room in state.rooms().filter(visible) {
        let (rows, heard) = (
            state.rows(room),
            sessions::cursor(&state, &cx.caller.session, room.id)?
                .unwrap_or_default()
                .addressed,
        );
        for list in [List::Owed, List::Unread] {
            let is_due = |delivery: &Delivery| {
                let is_news = || delivery.mark > heard && !rows.is_about_finished_task(delivery);
                list == List::Owed || (is_news() && !rows.is_on(List::Owed, delivery.id))
            };
            let stands =
                |delivery: &Delivery| rows.get(delivery.seq).visibility == Visibility::Shown;
            let due = rows
                .list(list)
                .filter(is_mine)
                .filter(is_due)
                .filter(stands);
            found.extend(
                due.take(limit.saturating_add(1))
                    .map(|delivery| (list, room, delivery)),
            );
        }
    }
    // What is owed is kept before what is only unread, and the newer before the older.
    found.sort_by_key(|(list, _, delivery)| (*list != List::Owed, std::cmp::Reverse(delivery.id)));
    let (more, mut messages) = (found.len() > limit, Vec::new());
    for (list, room, delivery) in found.into_iter().take(limit) {
        let Some(message) = listed(&state, room, &delivery).transpose()? else {
            continue;
        };
        let owed = match list {
            List::Owed if message.kind == Message::ASK => Debt::Answer,
            List::Owed => Debt::Ack,
            _ => Debt::Read,
        };
        messages.push(OwedMessage { message, owed });
    }
    messages.sort_by_key(|owed| owed.message.id);
    Ok(Owed { messages, more })
}

pub fn open(
    cx: &Context,
    OpenQuestions { room, limit }: OpenQuestions,
) -> Result<Vec<MessageView>> {
    let state = cx.node.lock();
    let room = state.resolve(&cx.caller, &room)?;
    let questions = state
        .rows(room)
        .list(List::Questions)
        .filter_map(|question| listed(&state, room, &question));
    let mut questions = questions
        .take(limit.min(MAX_PAGE))
        .collect::<Result<Vec<_>>>()?;
    questions.reverse();
    Ok(questions)
}

fn listed(state: &State, room: &Room, delivery: &Delivery) -> Option<Result<MessageView>> {
    let row = state.rows(room).get(delivery.seq);
    (row.visibility == Visibility::Shown).then(|| state.listed(room, &row))
}
