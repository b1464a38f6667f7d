//! Opens the terminal client.

use parlor_api::{Client, Code, Result, fail, nodes};
use parlor_tui::Wording;

use crate::{app::App, input, remedies};

pub fn run(app: &App, room: Option<String>) -> Result<()> {
    app.require_operator()?;
    if !super::is_interactive(app) {
        fail!(
            Usage,
            "the client needs a terminal, and has no JSON form. Use `parlor room tail ROOM` instead."
        );
    }
    let mut client = app.client()?;
    start_daemon(&mut client)?;
    let wording = Wording {
        error: remedies::describe,
        ticket: parlor_api::rooms::Invited::what_it_opens,
    };
    parlor_tui::run(client, room, wording, |draft| {
        app.out
            .hint(format!("The node could not keep this draft:\n{draft}"));
    })
}

/// It may have to ask for the passphrase, which it cannot do once the client has the screen.
fn start_daemon(client: &mut Client) -> Result<()> {
    match client.call(&nodes::Status) {
        Err(error) if error.code == Code::Locked && client.passphrase_file.is_none() => {
            let prompt = format!("Passphrase of node `{}`: ", client.dir.name);
            client.attach(Some(&input::passphrase(&prompt)?))
        }
        status => status.map(drop),
    }
}
