//! zellij, as of 0.43.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::Duration,
};

use parlor_api::{Code, Error, Explain, Result, fail, write_atomically};
use parlor_platform::{children, files::PermissionsExt};
use serde::{Deserialize, Serialize};

use super::{create::Plan, output};

/// Set in each of its panes.
pub const PANE: &str = "ZELLIJ_PANE_ID";
const SOCKETS: &str = "ZELLIJ_SOCKET_DIR";
/// More than a tab can hold.
const MOST_PANES: usize = 64;
const TRIES: usize = 20;
const PAUSE: Duration = Duration::from_millis(100);

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub id: String,
    pub session: String,
    sockets: Option<PathBuf>,
    /// What runs in it. Zellij cannot be asked whether a pane is still there.
    process: u32,
}

impl Place {
    pub fn here(process: u32) -> Result<Self> {
        let (Ok(id), Ok(session)) = (env::var(PANE), env::var("ZELLIJ_SESSION_NAME")) else {
            fail!(
                Usage,
                "this is not a pane of zellij. Run the command in the pane that it is to bind."
            )
        };
        Ok(Self {
            id,
            session,
            sockets: env::var_os(SOCKETS).map(PathBuf::from),
            process,
        })
    }

    pub fn is_open(&self) -> bool {
        children::is_running(self.process)
    }

    /// Zellij gives only the pane that has the focus, so this takes the focus there and back.
    pub fn read(&self, full: bool) -> Result<String> {
        let start = self.focus()?;
        let wanted = format!("terminal_{}", self.id);
        if !self.move_focus_to(&wanted)? {
            self.move_focus_to(&start)?;
            fail!(
                NotFound,
                "zellij can show only the panes of the tab that is in front. Go to this pane's tab."
            );
        }
        let text = self.dump(full);
        self.move_focus_to(&start)?;
        text
    }

    /// Zellij now and then overlooks a session that is there, and has then sent it nothing.
    fn act(&self, words: &[&str]) -> Result<String> {
        let mut command = Command::new("zellij");
        command.envs(self.sockets.iter().map(|folder| (SOCKETS, folder)));
        command
            .args(["--session", &self.session, "action"])
            .args(words);
        let is_overlooked = |error: &Error| {
            ["no active session", "not found"]
                .iter()
                .any(|words| error.message.contains(words))
        };
        for _ in 1..TRIES {
            match output(&mut command) {
                Err(error) if is_overlooked(&error) => thread::sleep(PAUSE),
                answer => return answer,
            }
        }
        output(&mut command)
    }

    /// A new session takes its maker for a terminal that is still attached, and until it has been asked a
    /// few times it may answer the next command with what was meant for that one.
    pub fn settle(&self) {
        for _ in 0..TRIES {
            match self.focus() {
                Err(error) if error.code == Code::Unreachable => return,
                _ => thread::sleep(PAUSE),
            }
        }
    }

    fn focus(&self) -> Result<String> {
        let clients = self.act(&["list-clients"])?;
        let Some(pane) = clients
            .lines()
            .nth(1)
            .and_then(|client| client.split_whitespace().nth(1))
        else {
            fail!(
                Unreachable,
                "zellij shows a pane only while a terminal is attached. Run `zellij attach {}`.",
                self.session
            )
        };
        Ok(pane.to_owned())
    }

    fn move_focus_to(&self, wanted: &str) -> Result<bool> {
        for _ in 0..MOST_PANES {
            if self.focus()? == wanted {
                return Ok(true);
            }
            self.act(&["focus-next-pane"])?;
        }
        Ok(false)
    }

    fn dump(&self, full: bool) -> Result<String> {
        let folder = tempfile::tempdir().explain(Code::Failed, "cannot make a temporary folder")?;
        let private = PermissionsExt::from_mode(0o700);
        fs::set_permissions(folder.path(), private)
            .explain(Code::Failed, "cannot make a private folder")?;
        let file = folder.path().join("screen");
        let path = file.to_string_lossy();
        self.act(
            &[
                &["dump-screen", &path][..],
                if full { &["--full"] } else { &[] },
            ]
            .concat(),
        )?;
        // Zellij takes actions in turn, so once the next is answered the file is whole.
        self.focus()?;
        fs::read_to_string(&file).explain(Code::Failed, "zellij did not write the pane's text")
    }
}

pub fn has_session(session: &str) -> bool {
    let sessions =
        output(Command::new("zellij").args(["list-sessions", "--short", "--no-formatting"]));
    sessions.is_ok_and(|sessions| sessions.lines().any(|name| name == session))
}

pub fn create(session: &str, plans: &[Plan], folder: &Path) -> Result<()> {
    let file = folder.join(format!("{session}.kdl"));
    write_atomically(&file, layout(plans).as_bytes())?;
    let mut command = Command::new("zellij");
    command
        .args([
            "attach",
            "--create-background",
            session,
            "options",
            "--default-layout",
        ])
        .arg(file);
    // A saved session would start the agents again, and the notes would take the focus from the client.
    for option in [
        "--session-serialization",
        "--show-release-notes",
        "--show-startup-tips",
    ] {
        command.args([option, "false"]);
    }
    output(&mut command).map(drop)
}

/// The client on the left, and the agents one above the other. KDL reads a string as Rust prints one.
fn layout(plans: &[Plan]) -> String {
    let pane = |(index, (name, words)): (usize, &Plan)| {
        let arguments: String = words[1..].iter().map(|word| format!(" {word:?}")).collect();
        format!(
            "pane name={name:?} focus={} command={:?} {{ args{arguments}; }}\n",
            index == 0,
            words[0]
        )
    };
    let mut panes = plans.iter().enumerate().map(pane);
    let client = panes.next().unwrap_or_default();
    let agents = panes.collect::<String>();
    format!(
        "layout {{
default_tab_template {{
children
pane size=1 borderless=true {{ plugin location=\"zellij:status-bar\"; }}
}}
tab name=\"parlor\" {{
pane split_direction=\"vertical\" {{
{client}pane {{
{agents}}}
}}
}}
}}
"
    )
}

pub fn attach(session: &str) -> Command {
    let mut command = Command::new("zellij");
    command.args(["attach", session]);
    command
}
