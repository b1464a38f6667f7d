//! What every command starts from.

use clap::{ArgMatches, parser::ValueSource};
use parlor_api as api;
use parlor_api::{Access, Call, Client, Result};
use parlor_hooks::identity::{self, Asked};
use serde::Serialize;
use serde_json::json;

use crate::{args::Global, output::Output};

pub struct App {
    pub asked: Asked,
    pub out: Output,
    /// The passphrase file was named on the command line, and not by its variable.
    pub typed_passphrase_file: bool,
    /// The same for the node.
    pub typed_node: bool,
}

impl App {
    pub fn new(
        Global {
            node,
            session,
            json,
            passphrase_file,
        }: Global,
        matches: &ArgMatches,
    ) -> Self {
        let path = std::iter::successors(matches.subcommand(), |(_, inner)| inner.subcommand());
        let given = |value: Option<String>| value.filter(|value| !value.is_empty());
        let node = given(node);
        Self {
            typed_node: node.is_some()
                && matches.value_source("node") == Some(ValueSource::CommandLine),
            asked: Asked {
                node,
                session: given(session),
                passphrase_file,
            },
            out: Output::new(
                json,
                path.map(|(name, _)| name).collect::<Vec<_>>().join("/"),
            ),
            typed_passphrase_file: matches.value_source("passphrase_file")
                == Some(ValueSource::CommandLine),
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
        self.out.done(&self.client()?.call(call)?, text)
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
        let (mut nodes, mut lines, mut failure) = (Vec::new(), Vec::new(), None);
        for dir in acting.dir.home.nodes() {
            let name = dir.name.clone();
            match work(&mut self.asked.client_for(dir, acting.caller.clone())) {
                Ok((data, text)) => {
                    nodes.push(json!({ "node": name, "result": data }));
                    lines.push(format!("[{name}] {text}"));
                }
                Err(error) => {
                    lines.push(format!("[{name}] failed: {}", error.message));
                    failure = failure.or(Some(error.code));
                }
            }
        }
        let data = json!({ "nodes": nodes });
        failure.map_or_else(
            || self.out.done(&data, |_| lines.join("\n")),
            |code| Err(code.error(lines.join("\n")).with_data(&data)),
        )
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
        self.client()
            .map_or_else(|_| "parlor".to_owned(), |client| client.dir.command())
    }
}
