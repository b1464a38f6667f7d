//! How a harness is to start Parlor, and how to read that back from its settings.

use std::{collections::BTreeMap, path::Path};

use parlor_api::{Code, Explain, NodeDir, Result, fail, text::shell_word};
use serde_json::{Value, json};

use super::lasting_program;
use crate::{Harness, identity::variable};

/// The variables that setup writes. Any other in the MCP server's entry is the user's.
const VARIABLES: [&str; 3] = ["PARLOR_HOME", "PARLOR_LISTEN", "PARLOR_PASSPHRASE_FILE"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    /// A whole path, since a harness that was started from a desktop has another `PATH`.
    pub program: String,
    pub node: String,
    /// Spelt out, since some harnesses give an MCP server none of their own environment.
    pub env: BTreeMap<String, String>,
}

fn absolute_text(path: &Path) -> Result<String> {
    let path = std::path::absolute(path).explain(Code::Failed, path.display())?;
    let Some(text) = path.to_str() else {
        fail!(
            Usage,
            "settings cannot name {}, which is not UTF-8. Move it.",
            path.display()
        )
    };
    Ok(text.to_owned())
}

impl Launch {
    /// This program, with the settings that it was run with.
    pub fn here(dir: &NodeDir, passphrase_file: Option<&Path>) -> Result<Self> {
        let mut env = BTreeMap::new();
        let is_home_moved = variable("PARLOR_HOME")
            .or(variable("XDG_DATA_HOME"))
            .is_some();
        if is_home_moved {
            env.insert("PARLOR_HOME".to_owned(), absolute_text(dir.home.path())?);
        }
        if let Some(addresses) = variable("PARLOR_LISTEN") {
            env.insert("PARLOR_LISTEN".to_owned(), addresses);
        }
        if let Some(file) = passphrase_file {
            env.insert("PARLOR_PASSPHRASE_FILE".to_owned(), absolute_text(file)?);
        }
        Ok(Self {
            program: absolute_text(&lasting_program()?)?,
            node: dir.name.clone(),
            env,
        })
    }

    /// The arguments for `agent mcp`.
    pub fn server_arguments(&self) -> [&str; 4] {
        ["agent", "mcp", "--node", &self.node]
    }

    /// The MCP server's variables, with null for each of setup's own that is not to be set.
    pub(crate) fn server_variables(&self) -> Value {
        VARIABLES
            .into_iter()
            .map(|name| (name, json!(self.env.get(name))))
            .collect()
    }

    /// The entry that most harnesses take for an MCP server.
    pub(crate) fn server_entry(&self) -> Value {
        json!({ "command": self.program, "args": self.server_arguments(), "env": self.server_variables() })
    }

    /// How an MCP server's whole command and its variables start Parlor, if they do.
    pub(crate) fn of_server(command: &Value, variables: &Value) -> Option<Self> {
        let words: Vec<&str> = command
            .as_array()?
            .iter()
            .filter_map(Value::as_str)
            .collect();
        let [program, "agent", "mcp", "--node", node] = words[..] else {
            return None;
        };
        let setting = |name: &str| Some((name.to_owned(), variables[name].as_str()?.to_owned()));
        Some(Self {
            program: program.to_owned(),
            node: node.to_owned(),
            env: VARIABLES.into_iter().filter_map(setting).collect(),
        })
    }

    /// The hook, as a line for a shell.
    pub fn hook_line(&self, harness: Harness) -> String {
        let env: String = self
            .env
            .iter()
            .map(|(name, value)| format!("{name}={} ", shell_word(value)))
            .collect();
        let or_else = if harness.missing_hook_blocks_prompts() {
            " || true"
        } else {
            ""
        };
        format!(
            "{env}{} agent hook {} --node {}{or_else}",
            shell_word(&self.program),
            harness.name(),
            self.node
        )
    }

    /// `None` for a line that does anything but run our hook, so that a user's own is never touched.
    pub fn of_hook_line(line: &str) -> Option<Self> {
        let words = shlex::split(line.trim_end().trim_end_matches("|| true"))?;
        let setting = |word: &String| {
            let (name, value) = word
                .split_once('=')
                .filter(|(name, _)| name.starts_with("PARLOR_"))?;
            Some((name.to_owned(), value.to_owned()))
        };
        let env: BTreeMap<String, String> = words.iter().map_while(setting).collect();
        let words: Vec<&str> = words.iter().skip(env.len()).map(String::as_str).collect();
        let ([program, "agent", "hook", harness, "--node", node]
        | [program, "agent", "hook", harness @ node]) = words[..]
        else {
            return None;
        };
        harness.parse::<Harness>().ok()?;
        Some(Self {
            program: program.to_owned(),
            node: node.to_owned(),
            env,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn hook_line_reads_back_whatever_its_paths_hold(
            program in "/[ -~é\n]{1,30}",
            home in "/[ -~é\n]{1,30}",
            harness in prop::sample::select(Harness::all().collect::<Vec<_>>()),
        ) {
            let launch = Launch { program, node: "n".to_owned(), env: [("PARLOR_HOME".to_owned(), home)].into() };
            let line = launch.hook_line(harness);
            prop_assert_eq!(Launch::of_hook_line(&format!("{line} && notify")), None);
            prop_assert_eq!(Launch::of_hook_line(&line), Some(launch));
        }
    }
}
