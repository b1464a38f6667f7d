//! A node that a service manager runs.

use std::{
    fs::{self, File},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde_json::Value;

use crate::support::*;

fn unit(node: &Node, manager: &str) -> String {
    node.ok(&["node", "service", "--manager", manager])["unit"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// Starts what a systemd unit says.
fn start(node: &Node, unit: &str) -> Running {
    let setting = |name| {
        shlex::split(
            unit.lines()
                .find_map(|line| line.strip_prefix(name))
                .unwrap(),
        )
        .unwrap()
    };
    let mut command = node.home.program("env");
    command
        .env_remove("PARLOR_HOME")
        .args(setting("Environment="))
        .args(setting("ExecStart="));
    let service = Running::start(&mut command);
    until("it runs", || node.client().is_running().unwrap());
    service
}

/// A copy of the program at a path of its own, newer than all before it.
fn install(node: &Node, name: &str) -> PathBuf {
    let program = node.home.path().join(name);
    // By `cp`, since a file that this process had open for writing could not be run while others fork.
    assert!(
        node.home
            .program("cp")
            .arg(PARLOR)
            .arg(&program)
            .status()
            .unwrap()
            .success()
    );
    File::open(&program)
        .unwrap()
        .set_modified(SystemTime::now())
        .unwrap();
    program
}

fn status_by(node: &Node, program: &Path) -> Value {
    Outcome::of(
        node.home
            .program(program)
            .args(["--node", &node.name, "--json", "node", "status"]),
    )
    .data()
}

fn starts(node: &Node) -> usize {
    node.log().matches("listening").count()
}

#[test]
fn service_unit_runs_the_node() {
    let a = Node::new("a");
    let service = start(&a, &unit(&a, "systemd"));
    assert_eq!(a.ok(&["node", "status"])["pid"], service.child.id());
}

#[test]
fn launchd_unit_is_a_daemon_that_runs_as_the_user() {
    let a = Node::new("a");
    let user = Outcome::of(a.home.program("id").arg("-un")).stdout;
    let printed = a.ok(&["node", "service", "--manager", "launchd"]);
    assert_eq!(
        printed["path"],
        format!("/Library/LaunchDaemons/parlor-a.{}.plist", user.trim())
    );
    let unit = unit(&a, "launchd");
    assert!(
        unit.contains(&format!(
            "<key>UserName</key><string>{}</string>",
            user.trim()
        )),
        "{unit}"
    );
    assert!(
        unit.contains("<string>a</string><string>node</string><string>run</string>"),
        "{unit}"
    );
}

#[test]
fn service_follows_its_link_to_a_new_path_and_keeps_its_process() {
    let a = Node::new("a");
    let link = a.home.path().join("link");
    let first = install(&a, "first");
    symlink(&first, &link).unwrap();
    let service = Running::start(a.home.program(&link).args(["--node", "a", "node", "run"]));
    until("it runs", || a.client().is_running().unwrap());
    fs::remove_file(first).unwrap();
    for (name, expected_starts) in [("second", 2), ("third", 3)] {
        fs::remove_file(&link).unwrap();
        symlink(install(&a, name), &link).unwrap();
        assert_eq!(status_by(&a, &link)["pid"], service.child.id());
        assert_eq!(starts(&a), expected_starts);
    }
}

#[test]
fn service_stays_for_a_newer_copy_until_its_own_shim_leads_there() {
    let a = Node::new("a");
    let shim = a.home.path().join("shim");
    let point_at = |program: &Path| {
        let script = format!("#!/bin/sh\nexec '{}' \"$@\"\n", program.display());
        Outcome::fed(
            a.home
                .program("sh")
                .args(["-c", "cat > shim; chmod +x shim"]),
            script,
        );
    };
    point_at(Path::new(PARLOR));
    let service = start(
        &a,
        &unit(&a, "systemd").replace(PARLOR, shim.to_str().unwrap()),
    );

    let newer = install(&a, "newer");
    assert_eq!(status_by(&a, &newer)["pid"], service.child.id());
    assert_eq!(starts(&a), 1);
    assert!(
        a.log()
            .contains(&format!("Its service runs {}", shim.display()))
    );

    point_at(&newer);
    until("it is upgraded", || {
        assert_eq!(status_by(&a, &newer)["pid"], service.child.id());
        starts(&a) == 2
    });
}
