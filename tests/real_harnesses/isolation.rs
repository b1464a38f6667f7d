//! Keeps a test's harnesses from the network, from this machine's own agents, and from outliving it.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
    thread,
};

const INSIDE: &str = "PARLOR_TEST_ISOLATED";
/// Gives the test its own `/tmp` and `/run`, and keeps the build's folder in view even if it is under one.
/// Homes go under `/run`, since Codex's sandbox leaves `/tmp` open. The shell stays, to reap orphans.
const ENTER: &str = r#"
    set -e
    ip link set lo up
    mount -n -t tmpfs none /run
    mkdir /run/build /run/homes
    mount -n --bind "$0" /run/build
    mount -n -t tmpfs none /tmp
    mkdir -p "$0"
    mount -n --bind /run/build "$0"
    "$@"
    exit
"#;

fn build_folder() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

/// Where `.ci/harnesses` puts the programs.
pub fn installed(name: &str) -> PathBuf {
    build_folder().join("harnesses").join(name)
}

/// Runs the calling test again in new network, mount and process namespaces, and there runs `test`.
pub fn isolated(test: impl FnOnce()) {
    if env::var_os(INSIDE).is_some() {
        return test();
    }
    assert!(
        installed("bin/claude").exists(),
        "the harnesses are not installed: run .ci/harnesses"
    );
    let mut unshare = Command::new("unshare");
    unshare
        .env_clear()
        .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
        .env(INSIDE, "1")
        .env("TMPDIR", "/run/homes");
    unshare.args([
        "--net",
        "--mount",
        "--pid",
        "--fork",
        "--kill-child",
        "--mount-proc",
        "sh",
        "-c",
        ENTER,
    ]);
    unshare.arg(build_folder()).arg(env::current_exe().unwrap());
    let output = unshare
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.success() && printed.contains("1 passed"),
        "{printed}"
    );
}
