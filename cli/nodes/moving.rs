//! `parlor node move`.

use std::path::Path;

use parlor_api::{Caller, Client, Home, Result};
use parlor_node::moving::{Moved, move_home};

use crate::{app::App, remedies};

pub fn run(app: &App, to: &Path) -> Result<()> {
    app.require_operator()?;
    let home = Home::locate()?;
    let mut running = Vec::new();
    for dir in home.nodes() {
        if Client::new(dir.clone(), Caller::terminal()).is_running()? {
            running.push(dir.name);
        }
    }
    let moved = move_home(&home, to);
    let now = match &moved {
        Ok(moved) => Home::at(&moved.home)?,
        Err(_) => home.clone(),
    };
    for name in running {
        start_again(app, &now, &name)?;
    }
    app.out.done(&moved?, |Moved { home: new, linked }| {
        let old = home.path().display();
        let new = new.display();
        if *linked {
            format!(
                "Moved the home to {new}. Its old place, {old}, leads there, so nothing needs setting up again. \
                 If a node runs as a service, detach it and start the service."
            )
        } else {
            format!(
                "Moved the home to {new}. No link to it could be left at {old}, so set PARLOR_HOME to it, and run \
                 `parlor agent setup`, `guard install` and `node service` again where you use them."
            )
        }
    })
}

fn start_again(app: &App, home: &Home, name: &str) -> Result<()> {
    let dir = home.node(name)?;
    let started = super::current_passphrase(app, &dir).and_then(|passphrase| {
        Client::new(dir.clone(), Caller::terminal()).attach(passphrase.as_deref())
    });
    if let Err(error) = started {
        app.out.hint(format!(
            "Node `{name}` has not started again: {}",
            remedies::describe(&error)
        ));
    }
    Ok(())
}
