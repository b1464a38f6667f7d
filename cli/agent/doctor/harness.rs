//! The checks on one harness's settings.

use std::path::{Path, PathBuf};

use parlor_api::{Home, text::listed};
use parlor_hooks::{
    Harness,
    install::{Launch, Obstacle, Severity, Wiring, obstacles, on_path, version_of},
};

use super::{Report, Verdict};

/// Returns its node and that one's passphrase file, if it is wired to `asked` or, with `None`, to any node.
pub fn examine(
    report: &mut Report,
    wiring: &Wiring,
    asked: Option<&str>,
) -> Option<(String, Option<PathBuf>)> {
    let (harness, name) = (wiring.harness, wiring.harness.name());
    report.subject = harness.to_string();
    let launch = match wiring.installed() {
        Ok(Some(launch)) if asked.is_none_or(|asked| asked == launch.node) => launch,
        Ok(None) if asked.is_none() && on_path(name).is_some() => {
            report.note(
                "wiring",
                format_args!("not connected; `parlor agent setup {name}` would do that"),
            );
            return None;
        }
        Ok(_) => return None,
        Err(error) => {
            report.fail(
                "wiring",
                error,
                format_args!("correct that file, then: parlor agent setup {name}"),
            );
            return None;
        }
    };
    settings(report, wiring, &launch);
    versions(report, harness, &launch);
    acceptance(report, wiring);
    sandbox(report, wiring, &launch);
    match harness {
        Harness::Claude => report.ok("wake", "an idle session is woken through its inbox"),
        Harness::OpenCode => report.note("wake", harness.why_not_woken()),
        Harness::Codex | Harness::Gemini => {
            report.note(
                "wake",
                format_args!("an idle session is not woken: {}", harness.why_not_woken()),
            );
        }
    }
    Some((
        launch.node,
        launch.env.get("PARLOR_PASSPHRASE_FILE").map(PathBuf::from),
    ))
}

fn settings(report: &mut Report, wiring: &Wiring, launch: &Launch) {
    let setup = format!("parlor agent setup {}", wiring.harness.name());
    let here = Home::locate().ok();
    let elsewhere = launch
        .env
        .get("PARLOR_HOME")
        .filter(|home| here.is_some_and(|here| here.path() != Path::new(home)));
    match (wiring.install(launch, false), elsewhere) {
        (Err(error), _) => report.fail(
            "wiring",
            error,
            format_args!("correct that file, then: {setup}"),
        ),
        (_, Some(home)) => report.fail(
            "wiring",
            format_args!("its hooks use another PARLOR_HOME, {home}"),
            setup,
        ),
        (Ok(edits), None) if edits.is_empty() => {
            report.ok(
                "wiring",
                format_args!("hooks, MCP server and skill, as node `{}`", launch.node),
            );
        }
        (Ok(edits), None) => {
            let files = listed(edits.iter().map(|edit| edit.path.display().to_string()));
            report.fail(
                "wiring",
                format_args!("missing or out of date in {files}"),
                setup,
            );
        }
    }
    if on_path("parlor").is_none() {
        report.note(
            "wiring",
            "`parlor` is not on PATH, so the agent has the MCP tools and not the commands",
        );
    }
}

/// Whether the harness uses what is in its settings, in this folder.
fn acceptance(report: &mut Report, wiring: &Wiring) {
    let found = obstacles(wiring, &crate::agent::working_folder());
    if found.is_empty() {
        report.ok(
            "settings",
            "nothing was found that keeps Parlor's hooks or tools out here",
        );
        if wiring.harness == Harness::Codex {
            report.ok("hook trust", "Codex trusts Parlor's hooks");
        }
    }
    for Obstacle {
        check,
        severity,
        cause,
        fix,
    } in found
    {
        let verdict = if severity == Severity::Unsure {
            Verdict::Note
        } else {
            Verdict::Fail
        };
        report.add(check, verdict, cause, Some(fix));
    }
}

fn versions(report: &mut Report, harness: Harness, launch: &Launch) {
    let (ours, proved) = (env!("CARGO_PKG_VERSION"), harness.proved_versions());
    let setup = format!("parlor agent setup {}", harness.name());
    match version_of(&launch.program) {
        Some(version) if version == ours => {}
        Some(version) => report.fail(
            "version",
            format_args!("its hooks run Parlor {version}, and this is {ours}"),
            setup,
        ),
        None => report.fail(
            "version",
            format_args!("its hooks run {}, which does not start", launch.program),
            setup,
        ),
    }
    match version_of(harness.name()) {
        Some(version) if proved.contains(&version.as_str()) => report.ok("version", version),
        Some(version) => report.note(
            "version",
            format_args!("{version}; Parlor was proved with {}", proved.join(" and ")),
        ),
        None => report.note(
            "version",
            format_args!("`{}` is not on PATH", harness.name()),
        ),
    }
}

fn sandbox(report: &mut Report, wiring: &Wiring, launch: &Launch) {
    let blocked = "it blocks `parlor` commands, so the agent acts through the MCP tools";
    match wiring.sandbox_rule(&launch.node) {
        Some(rule) if rule.path.exists() => report.ok(
            "sandbox",
            "MCP tools and plain message and claim commands run outside it",
        ),
        Some(_) => report.note(
            "sandbox",
            format_args!(
                "{blocked}; `parlor agent setup codex --allow-commands` lets the plain ones out"
            ),
        ),
        None if wiring.claude_sandboxes_commands() => {
            report.note(
                "sandbox",
                format_args!(
                    "{blocked}; add `parlor *` to `sandbox.excludedCommands` to let them out"
                ),
            );
        }
        None => report.ok(
            "sandbox",
            "its user settings turn on none that Parlor knows of",
        ),
    }
}
