//! `parlor node service`: a unit with which the system keeps a node running.

use std::{path::Path, process::Command};

use clap::ValueEnum;
use parlor_api::{Code, Explain, NodeDir, Result, fail, text::shell_word};
use parlor_hooks::install::this_program;
use parlor_node::daemon::SERVICE_VARIABLE;
use parlor_platform::system::IS_MACOS;
use serde_json::json;

use crate::app::App;

#[derive(Clone, Copy, ValueEnum)]
pub enum Manager {
    Systemd,
    Launchd,
}

/// What the unit runs.
struct Service {
    name: String,
    words: Vec<String>,
    variables: [(&'static str, String); 2],
}

/// A unit, and how to install it.
struct Unit {
    text: String,
    path: String,
    /// What to know about saving it there.
    saving_hint: &'static str,
    enable_command: String,
}

pub fn print(app: &App, manager: Option<Manager>) -> Result<()> {
    let dir = app.client()?.dir;
    let service = Service::of(&dir, app.asked.passphrase_file.as_deref())?;
    let usual = if IS_MACOS {
        Manager::Launchd
    } else {
        Manager::Systemd
    };
    let Unit {
        text,
        path,
        saving_hint,
        enable_command,
    } = service.unit(manager.unwrap_or(usual))?;
    let start = format!("{} node detach && {enable_command}", dir.command());
    app.out.hint(format!(
        "Save this as {path}{saving_hint}, then run:\n  {start}\n"
    ));
    app.out.done(
        &json!({ "unit": text, "path": path, "start": start }),
        |_| text.clone(),
    )
}

fn user_name() -> Result<String> {
    const FAILED: &str = "cannot find this user's name with `id -un`";
    let output = Command::new("/usr/bin/id")
        .arg("-un")
        .output()
        .explain(Code::Failed, FAILED)?;
    if !output.status.success() {
        fail!(
            Failed,
            "{FAILED}. Run it as a user who has an account on this machine."
        );
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn absolute(path: &Path) -> Result<String> {
    let whole = std::path::absolute(path).explain(Code::Failed, path.display())?;
    match whole
        .to_str()
        .filter(|text| !text.contains(char::is_control))
    {
        Some(text) => Ok(text.to_owned()),
        None => fail!(
            Usage,
            "a unit cannot name the path {whole:?}. Move it to one of plain text."
        ),
    }
}

impl Service {
    fn of(dir: &NodeDir, passphrase_file: Option<&Path>) -> Result<Self> {
        let program = absolute(&this_program()?)?;
        let mut words = vec![program.clone(), "--node".to_owned(), dir.name.clone()];
        if dir.vault()?.is_protected() {
            let Some(file) = passphrase_file else {
                fail!(
                    Locked,
                    "a service cannot ask for the node's passphrase. Add --passphrase-file FILE."
                )
            };
            words.extend(["--passphrase-file".to_owned(), absolute(file)?]);
        }
        words.extend(["node", "run"].map(str::to_owned));
        let home = absolute(dir.home.path())?;
        Ok(Self {
            name: format!("parlor-{}", dir.name),
            words,
            variables: [("PARLOR_HOME", home), (SERVICE_VARIABLE, program)],
        })
    }

    fn unit(&self, manager: Manager) -> Result<Unit> {
        let name = &self.name;
        Ok(match manager {
            Manager::Systemd => Unit {
                text: self.systemd(),
                path: format!("~/.config/systemd/user/{name}.service"),
                saving_hint: "",
                enable_command: format!(
                    "systemctl --user enable --now {name} && loginctl enable-linger"
                ),
            },
            Manager::Launchd => {
                let user = user_name()?;
                let label = format!("{name}.{user}");
                let path = format!("/Library/LaunchDaemons/{label}.plist");
                Unit {
                    text: self.launchd(&label, &user),
                    saving_hint: " (with `sudo tee`)",
                    enable_command: format!(
                        "sudo launchctl bootstrap system {}",
                        shell_word(&path)
                    ),
                    path,
                }
            }
        })
    }

    fn systemd(&self) -> String {
        let quote = |word: &str| {
            format!(
                "\"{}\"",
                word.replace('\\', "\\\\")
                    .replace('"', "\\\"")
                    .replace('%', "%%")
            )
        };
        // Variables are expanded in the arguments, and not in the program's path.
        let arguments = self
            .words
            .iter()
            .skip(1)
            .map(|word| quote(word).replace('$', "$$"));
        let command: Vec<String> = self
            .words
            .iter()
            .take(1)
            .map(|word| quote(word))
            .chain(arguments)
            .collect();
        let variables = self
            .variables
            .each_ref()
            .map(|(name, value)| quote(&format!("{name}={value}")));
        format!(
            "[Unit]\nDescription=Parlor node ({})\n\n\
             [Service]\nEnvironment={}\nEnvironment=MALLOC_ARENA_MAX=2\nExecStart={}\n\
             Restart=on-failure\nRestartSec=2\nNoNewPrivileges=yes\n\n\
             [Install]\nWantedBy=default.target",
            self.name,
            variables.join(" "),
            command.join(" ")
        )
    }

    /// A daemon that runs as `user`. Local Network privacy keeps a user's agents off the LAN, and exempts
    /// daemons.
    fn launchd(&self, label: &str, user: &str) -> String {
        let string = |text: &str| {
            format!(
                "<string>{}</string>",
                text.replace('&', "&amp;")
                    .replace('<', "&lt;")
                    .replace('>', "&gt;")
            )
        };
        let label = string(label);
        let user = string(user);
        let words: String = self.words.iter().map(|word| string(word)).collect();
        let variables = self
            .variables
            .each_ref()
            .map(|(name, value)| format!("<key>{name}</key>{}", string(value)))
            .concat();
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key>{label}
  <key>UserName</key>{user}
  <key>ProgramArguments</key><array>{words}</array>
  <key>EnvironmentVariables</key><dict>{variables}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict>
</plist>"#
        )
    }
}
