//! For a harness that is woken from inside: prints the wake notice each time that its session is due one.

use std::{
    io::{self, Write},
    thread,
    time::Duration,
};

use parlor_api::{
    Client, Code, Explain, Home, Result, fail,
    sessions::{Listen, ListenReport, WAKE_NOTICE},
};

use crate::{
    Harness,
    identity::{self, Asked},
};

const RECONNECT_AFTER: Duration = Duration::from_secs(1);

/// Runs until standard input closes, as it does when the harness dies.
pub fn run(harness: Harness, asked: &Asked) -> Result<()> {
    let Some(session) = asked.session.clone() else {
        fail!(Usage, "name the session to listen for, with --session.")
    };
    let dir = asked.harness_node(&Home::locate()?, harness)?;
    let mut client = asked.client_for(dir, identity::caller(session, true));
    // A node that its operator has stopped stays so until the session's next turn.
    client.starts = false;
    thread::spawn(move || print_wakes(client));
    io::copy(&mut io::stdin(), &mut io::sink())
        .explain(Code::Failed, "cannot read standard input")?;
    Ok(())
}

fn print_wakes(mut client: Client) {
    loop {
        _ = client.stream(&Listen, |heard| match heard {
            ListenReport::Listening => Ok(()),
            ListenReport::Wake => {
                writeln!(io::stdout(), "{WAKE_NOTICE}").explain(Code::Failed, "cannot write")
            }
        });
        thread::sleep(RECONNECT_AFTER);
    }
}
