//! Which claim a call's words refer to: work in any spelling, a path, a task's id, or a sealed name.

use parlor_api::{Result, fail, reasons::ClaimReason, text::listed};
use parlor_crypto::Hash;
use parlor_sync::{
    DocumentId, TaskId,
    claims::{Claim, Op},
};

use super::{
    board::RoomClaims,
    call::ClaimCall,
    names::{
        self, TASK, labels,
        matching::{Matcher, TypedPath, TypedWork},
        paths::Located,
    },
};

/// A shorter word is likelier to be other work than the start of a task's id.
const SHORTEST_ID: usize = 4;
/// How many tasks the error for an ambiguous id lists.
const MAX_LISTED: usize = 20;

/// What a claim is to be called.
pub struct Title {
    pub name: Hash,
    pub work: String,
    pub is_task: bool,
}

/// How well a claim fits a reference. An earlier field counts for more than all later ones.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    is_this_sessions: bool,
    is_this_nodes: bool,
    by_name: bool,
    by_label: bool,
}

/// The name of the claim that `work` refers to, this session's or this node's if there is a choice.
pub fn find(call: &ClaimCall, work: &str) -> Result<Hash> {
    let work = work.trim();
    let as_typed = call.names.work(work);
    let decided = call.decided()?;
    if decided
        .claim(as_typed)
        .is_some_and(|claim| call.holds(claim))
    {
        return Ok(as_typed);
    }
    let as_path = call.locate(work).ok();
    if let Some(found) = best_fit(call, work, &as_path)? {
        return Ok(found);
    }
    // It may be newer than the last decision that this node has heard of.
    call.ask(Op::Read)?;
    Ok(best_fit(call, work, &as_path)?.unwrap_or(as_typed))
}

fn best_fit(call: &ClaimCall, work: &str, as_path: &Option<Located>) -> Result<Option<Hash>> {
    let task = task_called(call, work)?.map(|task| call.names.task(&task.to_string()));
    let typed_work = TypedWork::new(&call.names, work);
    let typed_path = as_path
        .as_ref()
        .map(|path| TypedPath::new(&call.names, path));
    let state = call.cx.node.lock();
    let claims = call.room_claims(&state)?;
    let fit = |claim: &Claim| {
        let matcher = Matcher::new(&state, claims.room, &call.names, claim, as_path.as_slice());
        let by_name = Some(claim.name) == task
            || names::sealed_name(claim.name) == work
            || matcher.is_work(&typed_work)
            || typed_path.iter().any(|path| matcher.is_named_after(path));
        let by_path = typed_path.iter().any(|path| matcher.has_path(path));
        let by_label = is_shown_as(&claims, claim, work);
        (by_name || by_path || by_label).then(|| Fit {
            is_this_sessions: call.holds(claim),
            is_this_nodes: claim.node == state.me,
            by_name,
            by_label,
        })
    };
    let fitting = claims
        .decided
        .claims()
        .filter_map(|claim| Some((fit(claim)?, claim.name)));
    Ok(fitting.max().map(|(_, name)| name))
}

/// Whether this is what the board shows for the claim, or shows to those who cannot read it.
fn is_shown_as(claims: &RoomClaims, claim: &Claim, work: &str) -> bool {
    let label = labels::open_text(claims.state, claims.room, &claim.label);
    label.as_deref() == Some(work) || names::sealed_name(claim.name) == work
}

/// The task with this id or this start of one, with or without `task:` before it.
fn task_called(call: &ClaimCall, work: &str) -> Result<Option<TaskId>> {
    let lowered = work.to_lowercase();
    let start = lowered.strip_prefix(TASK).unwrap_or(&lowered);
    if let Ok(task) = start.parse::<TaskId>() {
        // Its claim can arrive before the task does.
        let is_claimed = call.decided()?.claim(call.names.task(start)).is_some();
        if is_claimed || lowered.starts_with(TASK) {
            return Ok(Some(task));
        }
    }
    if start.len() < SHORTEST_ID || !could_start_a_task_id(start) {
        return Ok(None);
    }
    match tasks_starting_with(call, start)?[..] {
        [] => Ok(None),
        [task] => Ok(Some(task)),
        ref tasks => {
            let tasks = listed(tasks.iter().map(ToString::to_string));
            fail!(
                Ambiguous,
                "{start} could be the tasks {tasks}. Give more of the id."
            )
        }
    }
}

fn could_start_a_task_id(start: &str) -> bool {
    let zeros = TaskId([0; 10]).to_string();
    let Some(padding) = zeros.get(start.len()..) else {
        return false;
    };
    format!("{start}{padding}").parse::<TaskId>().is_ok()
}

fn tasks_starting_with(call: &ClaimCall, start: &str) -> Result<Vec<TaskId>> {
    let state = call.cx.node.lock();
    let documents = state.rows(state.room(call.room)?).tasks();
    let tasks = documents.filter_map(|document| match document {
        DocumentId::Task(task) if task.to_string().starts_with(start) => Some(task),
        _ => None,
    });
    Ok(tasks.take(MAX_LISTED).collect())
}

/// For a claim on work. One that this node has already keeps its name and its spelling. To take up
/// a handoff or adopt, `work` may also be whatever the board shows for it.
pub fn title_of_work(call: &ClaimCall, work: &str, adopt: bool) -> Result<Title> {
    let as_typed = Title {
        name: call.names.work(work),
        work: work.to_owned(),
        is_task: false,
    };
    if call.decided()?.claim(as_typed.name).is_some() {
        return Ok(as_typed);
    }
    if let Some(task) = task_called(call, work)? {
        return title_of_task(call, task, adopt);
    }
    let typed_work = TypedWork::new(&call.names, work);
    let state = call.cx.node.lock();
    let claims = call.room_claims(&state)?;
    let standing = claims.on_this_node().find(|claim| {
        let matcher = Matcher::new(&state, claims.room, &call.names, claim, &[]);
        matcher.is_work(&typed_work)
            || (is_takeable(claim, adopt) && is_shown_as(&claims, claim, work))
    });
    Ok(standing.map_or(as_typed, |claim| title_of_claim(&claims, claim)))
}

/// For a claim of paths alone, which is called after the first.
pub fn title_of_path(call: &ClaimCall, first: &Located) -> Result<Title> {
    let as_typed = Title {
        name: call
            .names
            .path(&first.place.repository, &first.place.path)
            .item,
        work: first.shown().to_owned(),
        is_task: false,
    };
    if call.decided()?.claim(as_typed.name).is_some() {
        return Ok(as_typed);
    }
    let typed_path = TypedPath::new(&call.names, first);
    let near = std::slice::from_ref(first);
    let state = call.cx.node.lock();
    let claims = call.room_claims(&state)?;
    let standing = claims.on_this_node().find(|claim| {
        Matcher::new(&state, claims.room, &call.names, claim, near).is_named_after(&typed_path)
    });
    Ok(standing.map_or(as_typed, |claim| title_of_claim(&claims, claim)))
}

fn title_of_claim(claims: &RoomClaims, claim: &Claim) -> Title {
    Title {
        name: claim.name,
        work: labels::shown(claims.state, claims.room, &claim.label, claim.name),
        is_task: false,
    }
}

/// Only the tasks' own call starts a task, since it checks that the task is ready and claims its
/// paths. So the task must have a claim already that the session holds or can take.
fn title_of_task(call: &ClaimCall, task: TaskId, adopt: bool) -> Result<Title> {
    let name = call.names.task(&task.to_string());
    call.try_to_refresh()?;
    let state = call.cx.node.lock();
    let claims = call.room_claims(&state)?;
    let is_available = claims.on_this_node().any(|claim| {
        claim.name == name
            && claims.is_live(claim)
            && (call.holds(claim) || is_takeable(claim, adopt))
    });
    if !is_available {
        fail!(ClaimReason::IsTask {
            room: call.room,
            task
        });
    }
    Ok(Title {
        name,
        work: format!("{TASK}{task}"),
        is_task: true,
    })
}

/// For a claim on this node: whether it is being adopted, or is a handoff.
fn is_takeable(claim: &Claim, adopt: bool) -> bool {
    adopt || claim.session().is_none()
}
