//! The commands that print or change a harness's settings.

use clap::Args;
use parlor_api::{
    Code, Home, NodeDir, Result, fail,
    rooms::List,
    text::{count, listed, printable},
};
use parlor_hooks::{
    Harness,
    identity::agents_own,
    install::{Edit, Launch, Obstacle, Part, Severity, Wiring, codex, obstacles, write_all},
};
use serde_json::{Value, json};

use super::{
    joining::Entry,
    protection::{self, Protection},
};
use crate::{app::App, input};

#[derive(Args)]
pub struct Setup {
    #[arg(value_parser = super::harness())]
    harness: Harness,
    /// Join this room, which another node of this machine is an admin of
    #[arg(long, conflicts_with = "ticket")]
    room: Option<String>,
    /// Join the room that this ticket is for
    #[arg(long)]
    ticket: Option<String>,
    /// For Codex: also let the plain message and claim commands run outside its sandbox
    #[arg(long)]
    allow_commands: bool,
    #[command(flatten)]
    protection: protection::Choice,
    /// Ask nothing: change the settings, bind the room here, and trust only this machine's own nodes
    #[arg(long, short)]
    yes: bool,
}

/// The node that was asked for, or else the one that the harness has, or else the one named after it.
fn node_of(app: &App, wiring: &Wiring) -> Result<NodeDir> {
    let home = Home::locate()?;
    match wiring.installed() {
        Ok(Some(launch)) if app.asked.node.is_none() => agents_own(&home, &launch.node),
        _ => app.asked.harness_node(&home, wiring.harness),
    }
}

fn launch(app: &App, dir: &NodeDir) -> Result<Launch> {
    Launch::here(dir, app.asked.passphrase_file.as_deref())
}

fn describe(edits: &[Edit]) -> String {
    let line = |edit: &Edit| {
        format!(
            "\n  {} {}",
            edit.verb(),
            printable(&format!(
                "{}: {}",
                edit.path.display(),
                edit.subjects.join("; ")
            ))
        )
    };
    edits.iter().map(line).collect()
}

fn changes(edits: &[Edit]) -> Value {
    edits
        .iter()
        .map(|edit| json!({ "path": edit.path.to_string_lossy(), "action": edit.verb() }))
        .collect()
}

impl Setup {
    pub fn run(self, app: &App) -> Result<()> {
        app.require_operator()?;
        let (harness, wiring) = (self.harness, Wiring::locate(self.harness)?);
        if self.allow_commands && harness != Harness::Codex {
            fail!(
                Usage,
                "--allow-commands is for Codex, whose sandbox needs it. Leave it out for {harness}."
            );
        }
        let dir = node_of(app, &wiring)?;
        let launch = launch(app, &dir)?;
        let plan = || wiring.install(&launch, self.allow_commands);
        let edits = plan()?;
        edits.iter().try_for_each(Edit::check)?;
        let protection = self.protection.decide(app, &dir, !self.yes)?;
        let entry = Entry::find(app, &dir, self.room, self.ticket)?;
        if !edits.is_empty() || protection.is_some() {
            announce(app, harness, &dir, protection, &edits);
            if !self.yes && !input::confirm("Go ahead?")? {
                fail!(
                    Refused,
                    "nothing was changed. Answer `y`, or run it with --yes."
                );
            }
        }
        let passphrase = protection.map_or(Ok(None), |protection| protection.passphrase(app))?;
        // Afresh, since a harness that is running may have saved its settings meanwhile.
        let edits = plan()?;
        let is_new = write_all(&edits, || {
            Ok(!dir.exists() && dir.create(passphrase.as_deref())?)
        })?;
        if passphrase.is_some() {
            super::as_operator(app, dir.clone()).attach(passphrase.as_deref())?;
        }
        let mut advice = Vec::from_iter(protection::advice(app, &dir)?);
        let blocking = verify(&wiring, &mut advice);
        let fingerprint = dir.vault()?.public.fingerprint();
        let room = entry
            .map(|entry| entry.enter(app, &dir, self.yes, &mut advice))
            .transpose()?;
        let has_rooms = || {
            super::as_operator(app, dir.clone())
                .call(&List { all: false })
                .map(|found| !found.rooms.is_empty())
        };
        if room.is_none() && (is_new || matches!(has_rooms(), Ok(false))) {
            advice.push("It is in no room yet: run this again with --room or --ticket.".to_owned());
        }
        let data = json!({
            "harness": harness, "node": dir.name, "fingerprint": fingerprint, "changed": changes(&edits),
            "room": room.as_ref().map(|name| name.room), "advice": advice, "obstacles": blocking,
        });
        if !blocking.is_empty() {
            let lines: Vec<String> = blocking
                .iter()
                .map(sentence)
                .chain(advice)
                .map(|line| printable(&line))
                .collect();
            let failure = format!(
                "Parlor is in {harness}'s settings as node `{}`, but will not work yet.",
                dir.name
            );
            return Err(Code::Refused
                .error(format_args!("{failure}\n{}", lines.join("\n")))
                .with_data(&data));
        }
        app.out.done(&data, |_| {
            let state = if edits.is_empty() { "was already" } else { "is now" };
            let room = room.iter().map(|name| format!(", in room {name}")).collect::<String>();
            let advice: String = advice.iter().map(|line| format!("\n{}", printable(line))).collect();
            format!(
                "{harness} {state} connected as node `{}`{room}.\nIts fingerprint: {fingerprint}{advice}\n\
                 Sessions that start from now on use it. Check with `parlor agent doctor`.",
                dir.name
            )
        })
    }
}

fn announce(
    app: &App,
    harness: Harness,
    dir: &NodeDir,
    protection: Option<Protection>,
    edits: &[Edit],
) {
    let node = protection
        .map(|protection| format!("\n  create node `{}`{}", dir.name, protection.words()));
    let trust = if harness == Harness::Codex {
        "\n  mark those hooks as trusted in Codex"
    } else {
        ""
    };
    app.out.hint(format!(
        "To connect {harness}, this will{}{}{trust}",
        node.unwrap_or_default(),
        describe(edits)
    ));
}

/// Has the harness accept the settings. Returns what keeps it from using them, and adds the rest to `advice`.
fn verify(wiring: &Wiring, advice: &mut Vec<String>) -> Vec<Obstacle> {
    let trust_failure = if wiring.harness == Harness::Codex {
        codex::trust(wiring).err()
    } else {
        None
    };
    let found = obstacles(wiring, &super::working_folder());
    // Any other failure to trust is among the obstacles, with its cause.
    if let Some(failure) = trust_failure.filter(|failure| failure.code == Code::Storage) {
        advice.push(failure.message);
    }
    let (blocking, others): (Vec<_>, Vec<_>) = found
        .into_iter()
        .partition(|obstacle| obstacle.severity == Severity::Blocks);
    advice.extend(others.iter().map(sentence));
    blocking
}

fn sentence(obstacle: &Obstacle) -> String {
    format!(
        "{}. Fix: {}",
        obstacle.cause.trim_end_matches('.'),
        obstacle.fix
    )
}

pub fn remove(app: &App, harness: Harness) -> Result<()> {
    app.require_operator()?;
    let wiring = Wiring::locate(harness)?;
    let (node, edits) = (
        wiring.installed()?.map(|launch| launch.node),
        wiring.remove()?,
    );
    write_all(&edits, || Ok(()))?;
    app.out.done(
        &json!({ "harness": harness, "changed": changes(&edits) }),
        |_| match &edits[..] {
            [] => format!("{harness}'s settings hold nothing of Parlor's."),
            edits => {
                let stays = node.map(|node| {
                    format!(
                        "\nNode `{}` stays, with its rooms and keys.",
                        printable(&node)
                    )
                });
                format!(
                    "Took Parlor out of {harness}:{}{}",
                    describe(edits),
                    stays.unwrap_or_default()
                )
            }
        },
    )
}

pub fn trust_codex(app: &App) -> Result<()> {
    app.require_operator()?;
    let hooks = codex::trust(&Wiring::locate(Harness::Codex)?)?;
    app.out.done(&json!({ "trusted": hooks }), |_| {
        format!("Codex trusts Parlor's {}.", count(hooks, "hook"))
    })
}

pub fn print_plugin(app: &App, harness: Harness) -> Result<()> {
    let wiring = Wiring::locate(harness)?;
    let parts = wiring.plugin(&launch(app, &node_of(app, &wiring)?)?);
    let files: Vec<Value> = parts.iter().map(file).collect();
    app.out
        .done(&json!({ "harness": harness, "files": files }), |_| {
            let section = |part: &Part| {
                format!(
                    "# In {}: {}\n{}",
                    part.path.display(),
                    part.subject,
                    part.text().trim_end()
                )
            };
            parts.iter().map(section).collect::<Vec<_>>().join("\n\n")
        })?;
    let also = (harness == Harness::Codex).then_some("`parlor agent trust codex`".to_owned());
    let steps = listed(
        [format!(
            "`parlor node create {}`",
            node_of(app, &wiring)?.name
        )]
        .into_iter()
        .chain(also),
    );
    app.out.hint(format!(
        "\nNothing was written. Merge these in and run {steps}; or `parlor agent setup {}` does it all.",
        harness.name()
    ));
    Ok(())
}

pub fn print_skill(app: &App, harness: Harness) -> Result<()> {
    let skill = Wiring::locate(harness)?.skill();
    app.out.hint(format!(
        "Nothing was written. Save this as {}",
        skill.path.display()
    ));
    app.out
        .done(&file(&skill), |_| skill.text().trim_end().to_owned())
}

fn file(part: &Part) -> Value {
    json!({ "path": part.path.to_string_lossy(), "content": part.text() })
}
