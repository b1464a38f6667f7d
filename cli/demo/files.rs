//! The demo's step for files.

use std::fs;

use parlor_api::{Code, Explain, Result};

use super::{Demo, ROOM};

pub fn share(demo: &Demo) -> Result<()> {
    let log: String = (1..=20_000)
        .map(|number| format!("test {number} ... ok\n"))
        .collect();
    fs::write(demo.folder().join("tests.log"), log)
        .explain(Code::Storage, "cannot write the demo's file")?;

    demo.say(
        "The builder sends a file. It travels beside the room, and the planner's node fetches it at once.",
    )?;
    demo.run(
        "builder",
        &[
            "room",
            "send",
            ROOM,
            "tests.log",
            "--to",
            "planner",
            "--wait",
            "30s",
        ],
    )?;
    demo.run("planner", &["room", "files", ROOM])?;

    demo.say(
        "The planner takes it. The hash is checked first, and a name that is taken gets a number.",
    )?;
    demo.run("planner", &["room", "get", ROOM, "tests.log"])
        .map(drop)
}
