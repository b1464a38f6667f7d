//! What every command starts from.

use clap::{ArgMatches, parser::ValueSource};
use parlor_api as api;
use parlor_api::{Access, Call, Client, Result};
use parlor_hooks::identity::{self, Asked};
use serde::Serialize;
use serde_json::json;

use crate::{args::Global, output::Output, remedies};

pub struct App {
    pub asked: Asked,
    pub out: Output,
    /// The passphrase file was named on the command line, and not by its variable.
    pub typed_passphrase_file: bool,
    /// The same for the node.
    pub typed_node: bool,
}

impl App {
    pub fn new(global: Global, matches: &ArgMatches) -> Self {
        let was_typed = |option| matches.value_source(option) == Some(ValueSource::CommandLine);
        let asked = Asked {
            node: global.node.filter(|name| !name.is_empty()),
            session: global.session.filter(|id| !id.is_empty()),
            passphrase_file: global.passphrase_file,
        };
        Self {
            typed_node: asked.node.is_some() && was_typed("node"),
            typed_passphrase_file: was_typed("passphrase_file"),
            out: Output::new(global.json, command_name(matches)),
            asked,
        }
    }

    pub fn client(&self) -> Result<Client> {
        self.asked.client()
    }

    /// Makes one call, and prints its reply: as it is with `--json`, or else as `text` words it.
    pub fn answer<C: Call>(&self, call: &C, text: impl FnOnce(&C::Reply) -> String) -> Result<()> {
        if C::ACCESS == Access::Operator {
            self.require_operator()?;
        }
        let reply = self.client()?.call(call)?;
        self.out.done(&reply, text)
    }

    /// Does `work` as the acting node, or as every node of this home. With several, one that fails does
    /// not stop the others, and the first failure is the command's.
    pub fn on_nodes<T: Serialize>(
        &self,
        all: bool,
        mut work: impl FnMut(&mut Client) -> Result<(T, String)>,
    ) -> Result<()> {
        if !all {
            let (data, text) = work(&mut self.client()?)?;
            return self.out.done(&data, |_| text);
        }
        self.require_operator()?;
        let acting = self.client()?;
        let mut nodes = Vec::new();
        let mut lines = Vec::new();
        let mut first_failure = None;
        for dir in acting.dir.home.nodes() {
            let name = dir.name.clone();
            match work(&mut self.asked.client_for(dir, acting.caller.clone())) {
                Ok((data, text)) => {
                    nodes.push(json!({ "node": name, "result": data }));
                    lines.push(format!("[{name}] {text}"));
                }
                Err(error) => {
                    lines.push(format!("[{name}] failed: {}", remedies::describe(&error)));
                    first_failure.get_or_insert(error.code);
                }
            }
        }
        let data = json!({ "nodes": nodes });
        let text = lines.join("\n");
        match first_failure {
            None => self.out.done(&data, |_| text),
            Some(code) => Err(code.error(text).with_data(&data)),
        }
    }

    /// For what the operator alone may do, and that does not pass through the daemon.
    pub fn require_operator(&self) -> Result<()> {
        if identity::is_agent() {
            Err(api::operator_only())
        } else {
            Ok(())
        }
    }

    /// How a command for the acting node starts, for hints.
    pub fn parlor(&self) -> String {
        match self.client() {
            Ok(client) => client.dir.command(),
            Err(_) => "parlor".to_owned(),
        }
    }
}

/// Such as `room/post`.
fn command_name(mut matches: &ArgMatches) -> String {
    let mut names = Vec::new();
    while let Some((name, inner)) = matches.subcommand() {
        names.push(name);
        matches = inner;
    }
    names.join("/")
}
