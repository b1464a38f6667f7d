//! What `guard install` keeps in the repository's own git configuration, for the hooks to run.

use std::path::{Path, PathBuf};

use parlor_api::{Caller, Client, Home, Result, text::shell_word};
use parlor_hooks::identity;

use super::git;

/// One command line for each guarded room.
const ROOMS: &str = "parlor.guard";
/// The command line that guards a new worktree.
const NEW_WORKTREE: &str = "parlor.guardWorktree";
/// What the repository is known by, for when a shallow fetch has hidden its first commit.
const FIRST_COMMIT: &str = "parlor.firstCommit";
/// Only a refusal stops the commit. A program that was uninstalled, or a room that was left, does not.
const ENDING: &str = " </dev/null || [ $? != 1 ]";

/// How commits are checked against one room.
#[derive(Debug, PartialEq)]
pub struct Setting {
    pub program: PathBuf,
    pub home: PathBuf,
    pub node: String,
    pub passphrase_file: Option<PathBuf>,
    pub room: String,
}

impl Setting {
    pub fn all() -> Result<Vec<Self>> {
        let lines = git::ask(&["config", "--local", "--get-all", ROOMS])?.unwrap_or_default();
        Ok(lines.lines().filter_map(Self::parse).collect())
    }

    /// `repository` is what the daemon knows this one by, and is empty before its first commit.
    pub fn save(&self, repository: &str) -> Result<()> {
        git::ask(&[
            "config",
            "--local",
            "--replace-all",
            ROOMS,
            &self.line(),
            &self.room,
        ])?;
        let cover = format!("{} guard cover </dev/null", word(&self.program));
        git::ask(&["config", "--local", NEW_WORKTREE, &cover])?;
        if !repository.is_empty() {
            git::ask(&["config", "--local", FIRST_COMMIT, repository])?;
        }
        Ok(())
    }

    pub fn remove(&self) -> Result<()> {
        git::ask(&["config", "--local", "--unset-all", ROOMS, &self.room])?;
        if Self::all()?.is_empty() {
            for name in [NEW_WORKTREE, FIRST_COMMIT] {
                git::ask(&["config", "--local", "--unset-all", name])?;
            }
        }
        Ok(())
    }

    /// A connection to the node that the guard was installed with.
    pub fn client(&self) -> Result<Client> {
        let dir = Home::at(&self.home)?.node(&self.node)?;
        let mut client = Client::new(dir, identity::caller(Caller::TERMINAL.to_owned(), false));
        client.passphrase_file.clone_from(&self.passphrase_file);
        Ok(client)
    }

    fn line(&self) -> String {
        let Self {
            program,
            home,
            node,
            passphrase_file,
            room,
        } = self;
        let unlock = passphrase_file
            .as_ref()
            .map(|file| format!("PARLOR_PASSPHRASE_FILE={} ", word(file)));
        let unlock = unlock.unwrap_or_default();
        format!(
            "PARLOR_HOME={} PARLOR_NODE={node} {unlock}{} guard check {room}{ENDING}",
            word(home),
            word(program)
        )
    }

    fn parse(line: &str) -> Option<Self> {
        let words = shlex::split(line.strip_suffix(ENDING)?)?;
        let [variables @ .., program, _guard, _check, room] = &words[..] else {
            return None;
        };
        let value = |name: &str| {
            variables
                .iter()
                .find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
        };
        Some(Self {
            program: program.into(),
            home: value("PARLOR_HOME")?.into(),
            node: value("PARLOR_NODE")?.to_owned(),
            passphrase_file: value("PARLOR_PASSPHRASE_FILE").map(PathBuf::from),
            room: room.clone(),
        })
    }
}

fn word(path: &Path) -> String {
    shell_word(&path.to_string_lossy()).into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::{option, prelude::*, test_runner::RngSeed};

    use super::*;

    const PATH: &str = "/[ -~é]{1,30}";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_setting_reads_back_whatever_its_paths_hold(program in PATH, home in PATH, file in option::of(PATH)) {
            let setting = Setting {
                program: program.into(),
                home: home.into(),
                node: "default".to_owned(),
                passphrase_file: file.map(PathBuf::from),
                room: "room".to_owned(),
            };
            prop_assert_eq!(Setting::parse(&setting.line()), Some(setting));
        }
    }
}
