//! `parlor agent setup`: gives a harness a node, puts Parlor into its settings, and takes the node into a room.

use clap::Args;
use parlor_api::{
    Code, NodeDir, Result, fail,
    rooms::{List, RoomName},
    text::printable,
};
use parlor_hooks::{
    Harness,
    install::{Edit, Launch, Obstacle, Settings, Severity, write_all},
};
use serde_json::json;

use super::{
    as_operator,
    joining::Entry,
    protection::{self, Protection},
    settings::{edits_as_json, edits_as_text, launch_for, node_of},
};
use crate::{app::App, input, remedies};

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

/// What setup is to do on this machine.
struct Plan {
    settings: Settings,
    dir: NodeDir,
    launch: Launch,
    with_sandbox_rule: bool,
    edits: Vec<Edit>,
    /// `None` if the node exists.
    new_node: Option<Protection>,
}

/// What is left to say once the plan is carried out.
#[derive(Default)]
struct Outcome {
    room: Option<RoomName>,
    /// What keeps the harness from using Parlor.
    blocking: Vec<Obstacle>,
    /// What else the operator should do or know.
    advice: Vec<String>,
}

impl Setup {
    pub fn run(self, app: &App) -> Result<()> {
        app.require_operator()?;
        let mut plan = self.plan(app)?;
        let entry = Entry::find(app, &plan.dir, self.room, self.ticket)?;
        plan.confirm(app, self.yes)?;
        plan.carry_out(app)?;

        let mut outcome = Outcome::default();
        outcome.advice.extend(protection::advice(app, &plan.dir)?);
        outcome.verify(&plan.settings);
        if let Some(entry) = entry {
            outcome.room = Some(entry.enter(app, &plan.dir, self.yes, &mut outcome.advice)?);
        } else if plan.new_node.is_some() || is_in_no_room(app, &plan.dir) {
            let advice = "It is in no room yet: run this again with --room or --ticket.";
            outcome.advice.push(advice.to_owned());
        }
        outcome.report(app, &plan)
    }

    /// It changes nothing, and fails where carrying it out would.
    fn plan(&self, app: &App) -> Result<Plan> {
        let harness = self.harness;
        let settings = Settings::locate(harness)?;
        if self.allow_commands && settings.sandbox_rule(harness.name()).is_none() {
            fail!(
                Usage,
                "--allow-commands is for Codex, whose sandbox needs it. Leave it out for {harness}."
            );
        }
        let dir = node_of(app, &settings)?;
        let launch = launch_for(app, &dir)?;
        let edits = settings.install(&launch, self.allow_commands)?;
        edits.iter().try_for_each(Edit::check)?;
        let new_node = self.protection.decide(app, &dir, !self.yes)?;
        Ok(Plan {
            settings,
            dir,
            launch,
            with_sandbox_rule: self.allow_commands,
            edits,
            new_node,
        })
    }
}

impl Plan {
    /// Lists what will change, if anything will, and asks unless the answer was given.
    fn confirm(&self, app: &App, yes: bool) -> Result<()> {
        if self.edits.is_empty() && self.new_node.is_none() {
            return Ok(());
        }
        let harness = self.settings.harness;
        let mut text = format!("To connect {harness}, this will");
        if let Some(protection) = self.new_node {
            text += &format!("\n  create node `{}`{}", self.dir.name, protection.words());
        }
        text += &edits_as_text(&self.edits);
        if harness.hook_trust().is_some() {
            text += &format!("\n  mark those hooks as trusted in {harness}");
        }
        app.out.hint(text);
        if !yes && !input::confirm("Go ahead?")? {
            fail!(
                Refused,
                "nothing was changed. Answer `y`, or run it with --yes."
            );
        }
        Ok(())
    }

    /// Writes the settings and makes the node, or does neither.
    fn carry_out(&mut self, app: &App) -> Result<()> {
        let passphrase = match self.new_node {
            Some(protection) => protection.passphrase(app)?,
            None => None,
        };
        // Afresh, since a harness that is running may have saved its settings meanwhile.
        self.edits = self
            .settings
            .install(&self.launch, self.with_sandbox_rule)?;
        write_all(&self.edits, || {
            if !self.dir.exists() {
                self.dir.create(passphrase.as_deref())?;
            }
            Ok(())
        })?;
        if passphrase.is_some() {
            as_operator(app, self.dir.clone()).attach(passphrase.as_deref())?;
        }
        Ok(())
    }
}

impl Outcome {
    /// Has the harness trust the hooks, if it needs to, and learns whether it uses the settings.
    fn verify(&mut self, settings: &Settings) {
        // Any other failure to trust is among the obstacles, with its cause.
        if let Some(trust) = settings.harness.hook_trust()
            && let Err(error) = trust.grant(settings)
            && error.code == Code::Storage
        {
            self.advice.push(remedies::describe(&error));
        }
        for obstacle in settings.obstacles(&super::working_folder()) {
            if obstacle.severity == Severity::Blocks {
                self.blocking.push(obstacle);
            } else {
                self.advice.push(sentence(&obstacle));
            }
        }
    }

    fn report(&self, app: &App, plan: &Plan) -> Result<()> {
        let harness = plan.settings.harness;
        let node = &plan.dir.name;
        let fingerprint = plan.dir.vault()?.public.fingerprint();
        let data = json!({
            "harness": harness,
            "node": node,
            "fingerprint": fingerprint,
            "changed": edits_as_json(&plan.edits),
            "room": self.room.as_ref().map(|name| name.room),
            "advice": self.advice,
            "obstacles": self.blocking,
        });
        let remarks = self.remarks();
        if !self.blocking.is_empty() {
            let failure = format!(
                "Parlor is in {harness}'s settings as node `{node}`, but will not work yet.{remarks}"
            );
            return Err(Code::Refused.error(failure).with_data(&data));
        }
        let state = if plan.edits.is_empty() {
            "was already"
        } else {
            "is now"
        };
        let in_room = match &self.room {
            Some(name) => format!(", in room {name}"),
            None => String::new(),
        };
        app.out.done(&data, |_| {
            format!(
                "{harness} {state} connected as node `{node}`{in_room}.\n\
                 Its fingerprint: {fingerprint}{remarks}\n\
                 Sessions that start from now on use it. Check with `parlor agent doctor`."
            )
        })
    }

    /// The obstacles and the advice, each on a new line.
    fn remarks(&self) -> String {
        let remarks = self
            .blocking
            .iter()
            .map(sentence)
            .chain(self.advice.iter().cloned());
        remarks
            .map(|remark| format!("\n{}", printable(&remark)))
            .collect()
    }
}

fn sentence(obstacle: &Obstacle) -> String {
    format!(
        "{}. Fix: {}",
        obstacle.cause.trim_end_matches('.'),
        obstacle.fix
    )
}

/// A node that cannot be asked is not taken to be in none.
fn is_in_no_room(app: &App, dir: &NodeDir) -> bool {
    let listed = as_operator(app, dir.clone()).call(&List { all: false });
    listed.is_ok_and(|listed| listed.rooms.is_empty())
}
