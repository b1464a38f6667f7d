//! `parlor node service`: a unit with which the system keeps a node running.

use std::path::Path;

use clap::ValueEnum;
use parlor_hooks::install::this_program;
use parlor_node::{Code, Explain, Result, fail};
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
    home: String,
}

pub fn print(app: &App, manager: Option<Manager>) -> Result<()> {
    let dir = app.client()?.dir;
    let mut words = vec![absolute(&this_program()?)?, "--node".to_owned(), dir.name.clone()];
    match &app.asked.passphrase_file {
        _ if !dir.vault()?.is_protected() => {}
        Some(file) => words.extend(["--passphrase-file".to_owned(), absolute(file)?]),
        None => fail!(Locked, "a service cannot ask for the node's passphrase. Add --passphrase-file FILE."),
    }
    words.extend(["node", "run"].map(str::to_owned));
    let service = Service { name: format!("parlor-{}", dir.name), words, home: absolute(dir.home.path())? };
    let usual = if cfg!(target_os = "macos") { Manager::Launchd } else { Manager::Systemd };
    let name = &service.name;
    let (unit, path, enable) = match manager.unwrap_or(usual) {
        Manager::Systemd => (
            service.systemd(),
            format!("~/.config/systemd/user/{name}.service"),
            format!("systemctl --user enable --now {name} && loginctl enable-linger"),
        ),
        Manager::Launchd => {
            let path = format!("~/Library/LaunchAgents/{name}.plist");
            (service.launchd(), path.clone(), format!("launchctl bootstrap gui/$(id -u) {path}"))
        }
    };
    let start = format!("{} node detach && {enable}", dir.command());
    app.out.hint(format!("Save this as {path}, then run:\n  {start}\n"));
    app.out.done(&json!({ "unit": unit, "path": path, "start": start }), |_| unit.clone())
}

fn absolute(path: &Path) -> Result<String> {
    let whole = std::path::absolute(path).explain(Code::Failed, path.display())?;
    match whole.to_str().filter(|text| !text.contains(char::is_control)) {
        Some(text) => Ok(text.to_owned()),
        None => fail!(Usage, "a unit cannot name the path {whole:?}. Move it to one of plain text."),
    }
}

impl Service {
    fn systemd(&self) -> String {
        let quote = |word: &str| {
            format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%"))
        };
        // Variables are expanded in the arguments, and not in the program's path.
        let arguments = self.words.iter().skip(1).map(|word| quote(word).replace('$', "$$"));
        let command: Vec<String> =
            self.words.iter().take(1).map(|word| quote(word)).chain(arguments).collect();
        format!(
            "[Unit]\nDescription=Parlor node ({})\n\n\
             [Service]\nEnvironment={}\nEnvironment=MALLOC_ARENA_MAX=2\nExecStart={}\n\
             Restart=on-failure\nRestartSec=2\nNoNewPrivileges=yes\n\n\
             [Install]\nWantedBy=default.target",
            self.name,
            quote(&format!("PARLOR_HOME={}", self.home)),
            command.join(" ")
        )
    }

    fn launchd(&self) -> String {
        let string = |text: &String| {
            format!(
                "<string>{}</string>",
                text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
            )
        };
        let (label, home) = (string(&self.name), string(&self.home));
        let words: String = self.words.iter().map(string).collect();
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key>{label}
  <key>ProgramArguments</key><array>{words}</array>
  <key>EnvironmentVariables</key><dict><key>PARLOR_HOME</key>{home}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
</dict>
</plist>"#
        )
    }
}
