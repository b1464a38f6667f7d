use std::time::Duration;

use parlor_api::{
    Caller, Result,
    reasons::{Reason, WorkReason},
    workplace::{AddTask, ListTasks, NextTask, OnTask, TaskAction, TaskEdit},
};
use parlor_sync::TaskId;

use crate::{
    sessions::Session,
    testing::{ROOM, TestNode, team, until},
};

const PATIENCE: Duration = Duration::from_secs(30);

fn titled(title: &str) -> TaskEdit {
    TaskEdit {
        title: Some(title.into()),
        ..TaskEdit::default()
    }
}

fn add(node: &TestNode, edit: TaskEdit) -> TaskId {
    let added = node.call(&AddTask {
        room: ROOM.into(),
        edit,
        to: None,
    });
    added.unwrap().task.task.id
}

fn act(node: &TestNode, task: TaskId, action: TaskAction) {
    node.call(&OnTask {
        room: ROOM.into(),
        task: task.to_string(),
        action,
        timeout: PATIENCE,
    })
    .unwrap();
}

fn next(node: &TestNode) -> Result<TaskId> {
    let started = node.call(&NextTask {
        room: ROOM.into(),
        ttl: None,
        timeout: PATIENCE,
    })?;
    Ok(started.task.task.id)
}

fn open_titles(node: &TestNode) -> Vec<String> {
    let listed = node.call(&ListTasks {
        room: ROOM.into(),
        open: true,
        ..ListTasks::default()
    });
    listed
        .unwrap()
        .tasks
        .into_iter()
        .filter_map(|task| task.title)
        .collect()
}

#[test]
fn index_follows_the_edits_of_others_and_is_built_again_after_a_restart() {
    let [a, b] = team(["a", "b"]);
    let task = add(&a, titled("draft"));
    until("it arrives", || open_titles(&b) == ["draft"]);
    act(&a, task, TaskAction::Edit(titled("final")));
    until("the edit arrives", || open_titles(&b) == ["final"]);
    assert_eq!(open_titles(&b.restart()), ["final"]);
}

#[test]
fn task_is_next_only_once_its_dependency_is_completed() {
    let [a] = team(["a"]);
    let first = add(&a, titled("first"));
    let second = add(
        &a,
        TaskEdit {
            depends_on: vec![first.to_string()],
            ..titled("second")
        },
    );
    assert_eq!(next(&a).unwrap(), first);
    let reason = *next(&a).unwrap_err().reason.unwrap();
    assert!(
        matches!(reason, Reason::Work(WorkReason::NoTaskReady { open: 2, held, .. }) if held == [first])
    );

    act(&a, first, TaskAction::Complete { notes: None });
    assert_eq!(next(&a).unwrap(), second);
}

#[test]
fn admin_is_told_of_a_task_that_has_been_silent_for_four_hours() {
    let [a] = team(["a"]);
    add(&a, titled("slow"));
    next(&a).unwrap();
    let rooms: Vec<_> = a.state().rooms().map(|room| room.id).collect();
    let session = Session::of(&a.state(), &Caller::terminal()).unwrap();
    let notices = || super::notices(a.node(), &session, &rooms, &|_, _| false);

    a.advance(Duration::from_secs(3 * 3600));
    assert!(notices().is_empty());
    a.advance(Duration::from_secs(2 * 3600));
    assert!(notices()[0].text.contains("may have stalled"));
}
