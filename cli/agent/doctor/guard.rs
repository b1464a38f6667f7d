//! The checks on the git guard of the repository that the doctor is run in.

use parlor_api::{Result, claims::Guard, text::shell_word};
use parlor_hooks::identity;

use super::Report;
use crate::{
    claims::guard::{Setting, Worktree, covers_new_worktrees, is_guarded},
    remedies,
};

pub fn examine(report: &mut Report) {
    let Ok(worktree) = Worktree::here() else {
        return;
    };
    report.subject = "Git guard".to_owned();
    if let Err(error) = examine_repository(report, &worktree) {
        report.fail(
            "guard",
            remedies::describe(&error),
            "git status, which shows what git cannot read",
        );
    }
}

fn examine_repository(report: &mut Report, worktree: &Worktree) -> Result<()> {
    let settings = Setting::all()?;
    let Some(first) = settings.first() else {
        report.note(
            "guard",
            "commits here are not checked; `parlor guard install ROOM` has them checked",
        );
        return Ok(());
    };
    for each in [worktree].into_iter().chain(&worktree.others()?) {
        let root = each.root.to_string_lossy();
        if is_guarded(each) {
            report.ok("guard", format_args!("git runs it in {root}"));
        } else {
            let fix = format!("cd {} && {}", shell_word(&root), install_command(first));
            report.fail("guard", format_args!("no hook runs it in {root}"), fix);
        }
    }
    if !covers_new_worktrees(worktree) {
        report.note(
            "guard",
            format_args!("a new worktree needs `{}`", install_command(first)),
        );
    }
    settings
        .iter()
        .for_each(|setting| examine_setting(report, setting));
    Ok(())
}

fn examine_setting(report: &mut Report, setting: &Setting) {
    if !setting.program.is_file() {
        let detail = format!("it runs {}, which is gone", setting.program.display());
        return report.fail("guard", detail, install_command(setting));
    }
    let check = Guard {
        room: setting.room.clone(),
        files: Vec::new(),
        by_agent: identity::is_agent(),
    };
    match setting.client().and_then(|mut client| client.call(&check)) {
        Ok(_) => report.ok(
            "guard",
            format_args!("node `{}` answers for room {}", setting.node, setting.room),
        ),
        Err(error) => {
            let fix = format!("mend that, or run `parlor guard remove {}`", setting.room);
            report.fail("guard", remedies::describe(&error), fix);
        }
    }
}

fn install_command(setting: &Setting) -> String {
    format!(
        "parlor --node {} guard install {}",
        setting.node, setting.room
    )
}
