//! `parlor agent remove`, `trust`, `plugin` and `skill`, and what they share with `setup`.

use parlor_api::{
    Home, NodeDir, Result, fail,
    text::{count, printable},
};
use parlor_hooks::{
    Harness,
    identity::agents_own,
    install::{Edit, Launch, Part, Settings, write_all},
};
use serde_json::{Value, json};

use crate::app::App;

pub fn remove(app: &App, harness: Harness) -> Result<()> {
    app.require_operator()?;
    let settings = Settings::locate(harness)?;
    let installed = settings.installed()?;
    let edits = settings.remove()?;
    write_all(&edits, || Ok(()))?;
    let data = json!({ "harness": harness, "changed": edits_as_json(&edits) });
    app.out.done(&data, |_| {
        if edits.is_empty() {
            return format!("{harness}'s settings hold nothing of Parlor's.");
        }
        let mut text = format!("Took Parlor out of {harness}:{}", edits_as_text(&edits));
        if let Some(launch) = installed {
            let node = printable(&launch.node);
            text += &format!("\nNode `{node}` stays, with its rooms and keys.");
        }
        text
    })
}

pub fn trust_hooks(app: &App, harness: Harness) -> Result<()> {
    app.require_operator()?;
    let Some(trust) = harness.hook_trust() else {
        fail!(
            Usage,
            "{harness} runs hooks without being told to trust them."
        )
    };
    let hooks = trust.grant(&Settings::locate(harness)?)?;
    app.out.done(&json!({ "trusted": hooks }), |_| {
        format!("{harness} trusts Parlor's {}.", count(hooks, "hook"))
    })
}

pub fn print_plugin(app: &App, harness: Harness) -> Result<()> {
    let settings = Settings::locate(harness)?;
    let dir = node_of(app, &settings)?;
    let parts = settings.plugin(&launch_for(app, &dir)?);
    let files: Vec<Value> = parts.iter().map(part_as_json).collect();
    app.out
        .done(&json!({ "harness": harness, "files": files }), |_| {
            let sections: Vec<String> = parts.iter().map(part_as_text).collect();
            sections.join("\n\n")
        })?;
    let name = harness.name();
    let mut steps = format!("`parlor node create {}`", dir.name);
    if harness.hook_trust().is_some() {
        steps += &format!(", `parlor agent trust {name}`");
    }
    app.out.hint(format!(
        "\nNothing was written. Merge these in and run {steps}; \
         or `parlor agent setup {name}` does it all."
    ));
    Ok(())
}

pub fn print_skill(app: &App, harness: Harness) -> Result<()> {
    let skill = Settings::locate(harness)?.skill();
    let path = skill.path.display();
    app.out
        .hint(format!("Nothing was written. Save this as {path}"));
    app.out.done(&part_as_json(&skill), |_| {
        skill.text().trim_end().to_owned()
    })
}

/// The node that was asked for, or else the one that the harness has, or else the one named after it.
pub fn node_of(app: &App, settings: &Settings) -> Result<NodeDir> {
    let home = Home::locate()?;
    match settings.installed() {
        Ok(Some(launch)) if app.asked.node.is_none() => agents_own(&home, &launch.node),
        _ => app.asked.harness_node(&home, settings.harness),
    }
}

pub fn launch_for(app: &App, dir: &NodeDir) -> Result<Launch> {
    Launch::here(dir, app.asked.passphrase_file.as_deref())
}

/// Each on a new line.
pub fn edits_as_text(edits: &[Edit]) -> String {
    let line = |edit: &Edit| {
        let change = format!("{}: {}", edit.path.display(), edit.subjects.join("; "));
        format!("\n  {} {}", edit.verb(), printable(&change))
    };
    edits.iter().map(line).collect()
}

pub fn edits_as_json(edits: &[Edit]) -> Value {
    let change =
        |edit: &Edit| json!({ "path": edit.path.to_string_lossy(), "action": edit.verb() });
    edits.iter().map(change).collect()
}

fn part_as_text(part: &Part) -> String {
    let path = part.path.display();
    format!("# In {path}: {}\n{}", part.subject, part.text().trim_end())
}

fn part_as_json(part: &Part) -> Value {
    json!({ "path": part.path.to_string_lossy(), "content": part.text() })
}
