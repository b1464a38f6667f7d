//! An overseer's wait for what its children answer.

use parlor_api::{
    Client, Code, Result,
    agents::{ANSWER, BLOCKED, process, retrying::with_retries},
    messages::{MessageView, Read, Show},
    text::{listed, quote, quote_within},
};

use crate::{Step, journal::Delegation, runner::Runner};

/// Each report gets at least this many bytes, however many children there are.
const SHORTEST_REPORT: usize = 200;

/// Sleeps until at least one child has reported or stopped, and records that for the model.
pub fn wait_for_any(runner: &mut Runner, space: usize) -> Result<()> {
    let (open, _) = runner.journal.history.current()?;
    let room = open.work.room.to_string();
    let delegations = open.delegations.clone();
    let limit = (space / 4 / delegations.len()).max(SHORTEST_REPORT);
    loop {
        let mut answered = Vec::new();
        let mut busy = Vec::new();
        let mut text = String::new();
        for delegation in &delegations {
            match report(&mut runner.session, &room, delegation, limit)? {
                Some(report) => {
                    answered.push(delegation.message);
                    text += &format!("Parlor: your child `{}` {report}\n", delegation.name);
                }
                None => busy.push(quote(&delegation.name)),
            }
        }
        if !answered.is_empty() {
            text += &format!("Still at work: {}.", listed(busy));
            return runner.journal.record(Step::Heard {
                delegations: answered,
                text,
            });
        }
        for delegation in &delegations {
            runner.mailbox.watch(&runner.session, &delegation.child);
        }
        runner.mailbox.sleep(None)?;
    }
}

/// `None` while the child is at work.
fn report(
    session: &mut Client,
    room: &str,
    delegation: &Delegation,
    limit: usize,
) -> Result<Option<String>> {
    // Looked at first, since a child may answer and then die.
    let is_running = process::pid(&session.dir, &delegation.child).is_some();
    let report = match find_answer(session, room, delegation) {
        Ok(Some(answer)) => quoted_answer(session, &answer, limit)?,
        Ok(None) if is_running => return Ok(None),
        Ok(None) => "has stopped without a result. `instruct_agent` starts it again.".to_owned(),
        Err(error) if error.code == Code::NotFound => {
            "cannot be heard: your message to it is gone.".to_owned()
        }
        Err(error) => return Err(error),
    };
    Ok(Some(report))
}

fn quoted_answer(session: &mut Client, answer: &MessageView, limit: usize) -> Result<String> {
    let shown = session.call(&Show {
        room: answer.room.to_string(),
        id: answer.id,
    })?;
    let (quoted, is_whole) = quote_within(&shown.message.text, limit);
    let mut report = format!("reports, as information: {quoted}");
    if !is_whole {
        report += &format!(" (cut; `show` {} has all of it)", answer.id);
    }
    Ok(report)
}

/// Reads the delegation's thread from its start, a page at a time.
fn find_answer(
    session: &mut Client,
    room: &str,
    delegation: &Delegation,
) -> Result<Option<MessageView>> {
    let is_answer = |reply: &MessageView| {
        let is_childs = reply.from().is_self() && reply.session == delegation.child;
        is_childs
            && reply.re == Some(delegation.message)
            && [ANSWER, BLOCKED].contains(&reply.kind.as_str())
    };
    let thread = Some(delegation.message);
    let mut read = Read {
        room: room.to_owned(),
        limit: usize::MAX,
        thread,
        after: thread,
        ..Read::default()
    };
    loop {
        let page = with_retries(session, |session| session.call(&read))?;
        read.after = page.messages.last().map(|last| last.id);
        let answer = page.messages.into_iter().find(is_answer);
        if answer.is_some() || !page.more || read.after.is_none() {
            return Ok(answer);
        }
    }
}
