//! The checks on one harness's settings.

use std::path::Path;

use parlor_api::{Error, Home, text::listed};
use parlor_hooks::{
    Harness,
    harness::Wake,
    install::{Launch, Settings, Severity, on_path, version_of},
};

use super::{Report, report::Verdict};
use crate::remedies;

/// Returns how the harness starts Parlor, if it does so as the node `asked` or, with `None`, as any node.
pub fn examine(report: &mut Report, settings: &Settings, asked: Option<&str>) -> Option<Launch> {
    let harness = settings.harness;
    report.subject = harness.to_string();
    let launch = match settings.installed() {
        Ok(Some(launch)) if asked.is_none_or(|asked| asked == launch.node) => launch,
        Ok(None) if asked.is_none() && on_path(harness.name()).is_some() => {
            let setup = setup_command(harness);
            report.note("wiring", format!("not connected; `{setup}` would do that"));
            return None;
        }
        Ok(_) => return None,
        Err(error) => {
            report_bad_file(report, harness, &error);
            return None;
        }
    };
    check_installed_parts(report, settings, &launch);
    if on_path("parlor").is_none() {
        let detail = "`parlor` is not on PATH, so the agent has the MCP tools and not the commands";
        report.note("wiring", detail);
    }
    check_parlors_version(report, harness, &launch);
    check_harness_version(report, harness);
    check_obstacles(report, settings);
    check_sandbox(report, settings, &launch);
    check_wake(report, harness);
    Some(launch)
}

fn setup_command(harness: Harness) -> String {
    format!("parlor agent setup {}", harness.name())
}

fn report_bad_file(report: &mut Report, harness: Harness, error: &Error) {
    let fix = format!("correct that file, then: {}", setup_command(harness));
    report.fail("wiring", remedies::describe(error), fix);
}

/// All is well if another setup would change nothing.
fn check_installed_parts(report: &mut Report, settings: &Settings, launch: &Launch) {
    let edits = match settings.install(launch, false) {
        Ok(edits) => edits,
        Err(error) => return report_bad_file(report, settings.harness, &error),
    };
    let setup = setup_command(settings.harness);
    if let Some(home) = other_home(launch) {
        let detail = format!("its hooks use another PARLOR_HOME, {home}");
        report.fail("wiring", detail, setup);
    } else if edits.is_empty() {
        let detail = format!("hooks, MCP server and skill, as node `{}`", launch.node);
        report.ok("wiring", detail);
    } else {
        let files = listed(edits.iter().map(|edit| edit.path.display().to_string()));
        report.fail(
            "wiring",
            format!("missing or out of date in {files}"),
            setup,
        );
    }
}

/// The `PARLOR_HOME` that the hooks name, unless it is this command's.
fn other_home(launch: &Launch) -> Option<&String> {
    let here = Home::locate().ok()?;
    let named = launch.env.get("PARLOR_HOME");
    named.filter(|home| here.path() != Path::new(home))
}

fn check_parlors_version(report: &mut Report, harness: Harness, launch: &Launch) {
    let ours = env!("CARGO_PKG_VERSION");
    let detail = match version_of(&launch.program) {
        Some(version) if version == ours => return,
        Some(version) => format!("its hooks run Parlor {version}, and this is {ours}"),
        None => format!("its hooks run {}, which does not start", launch.program),
    };
    report.fail("version", detail, setup_command(harness));
}

fn check_harness_version(report: &mut Report, harness: Harness) {
    let Some(version) = version_of(harness.name()) else {
        return report.note("version", format!("`{}` is not on PATH", harness.name()));
    };
    let proved = harness.proved_versions();
    if proved.contains(&version.as_str()) {
        report.ok("version", version);
    } else {
        let detail = format!("{version}; Parlor was proved with {}", proved.join(" and "));
        report.note("version", detail);
    }
}

/// Whether the harness uses what is in its settings, in this folder.
fn check_obstacles(report: &mut Report, settings: &Settings) {
    let harness = settings.harness;
    let obstacles = settings.obstacles(&crate::agent::working_folder());
    if obstacles.is_empty() {
        let detail = "nothing was found that keeps Parlor's hooks or tools out here";
        report.ok("settings", detail);
        if harness.hook_trust().is_some() {
            report.ok("hook trust", format!("{harness} trusts Parlor's hooks"));
        }
    }
    for obstacle in obstacles {
        let verdict = match obstacle.severity {
            Severity::Blocks | Severity::Pending => Verdict::Fail,
            Severity::Unsure => Verdict::Note,
        };
        report.add(obstacle.check, verdict, obstacle.cause, Some(obstacle.fix));
    }
}

fn check_sandbox(report: &mut Report, settings: &Settings, launch: &Launch) {
    let harness = settings.harness;
    let advice = if let Some(rule) = settings.sandbox_rule(&launch.node) {
        if rule.path.exists() {
            let detail = "MCP tools and plain message and claim commands run outside it";
            return report.ok("sandbox", detail);
        }
        format!(
            "`{} --allow-commands` lets the plain ones out",
            setup_command(harness)
        )
    } else if let Some(advice) = harness.sandbox_advice(settings) {
        advice.to_owned()
    } else {
        return report.ok(
            "sandbox",
            "its user settings turn on none that Parlor knows of",
        );
    };
    let blocked = "it blocks `parlor` commands, so the agent acts through the MCP tools";
    report.note("sandbox", format!("{blocked}; {advice}"));
}

fn check_wake(report: &mut Report, harness: Harness) {
    let why_not = harness.why_not_woken();
    match harness.wake() {
        Wake::Inbox => report.ok("wake", "an idle session is woken through its inbox"),
        Wake::Plugin => report.note("wake", why_not),
        Wake::Never => report.note("wake", format!("an idle session is not woken: {why_not}")),
    }
}
