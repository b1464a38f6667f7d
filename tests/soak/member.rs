//! A node on a network and a disk of its own, whose daemon only the test starts.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::Mutex,
};

use crate::{lab::Machine, support::*};

/// A small file system in memory, in place of a home's `PARLOR_HOME`.
pub struct Disk(PathBuf);

impl Disk {
    /// It starts with what the home holds, whose daemons must be stopped.
    pub fn under(home: &Home) -> Self {
        Self::of_size(home, "600m")
    }

    pub fn of_size(home: &Home, size: &str) -> Self {
        let script = format!(
            "mv parlor before; mkdir parlor; mount -t tmpfs -o size={size} none parlor; cp -a before/. parlor"
        );
        assert!(
            home.program("sh")
                .args(["-ec", &script])
                .status()
                .unwrap()
                .success()
        );
        Self(home.path().join("parlor"))
    }

    pub fn fill(&self) {
        let mut filler = fs::File::create(self.0.join("filler")).unwrap();
        std::io::copy(&mut std::io::repeat(1), &mut filler).unwrap_err();
    }

    pub fn fill_all_but(&self, bytes: usize) {
        let spare = self.0.join("spare");
        fs::write(&spare, vec![1; bytes]).unwrap();
        self.fill();
        fs::remove_file(spare).unwrap();
    }

    pub fn free_bytes(&self) -> u64 {
        let disk = rustix::fs::statvfs(&self.0).unwrap();
        disk.f_bavail * disk.f_frsize
    }

    pub fn free(&self) {
        fs::remove_file(self.0.join("filler")).unwrap();
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

pub struct Member {
    daemon: Mutex<Option<Running>>,
    pub disk: Disk,
    pub machine: Machine,
}

/// What a daemon uses.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub megabytes: u64,
    pub descriptors: usize,
    pub disk: u64,
}

impl Member {
    /// With a passphrase, no command can start the daemon behind the test's back, on the true clock.
    pub fn new(machine: Machine) -> Self {
        fs::write(machine.home.path().join("secret"), "soak").unwrap();
        machine.ok(&["node", "passphrase", "--new-file", "secret"]);
        let member = Self {
            daemon: Mutex::default(),
            disk: Disk::under(&machine.home),
            machine,
        };
        member.set_clock(0);
        member.revive();
        member
    }

    pub fn revive(&self) {
        let daemon = run_on_its_own_clock(&self.machine, &["--passphrase-file", "secret"]);
        *self.daemon.lock().unwrap() = Some(daemon);
    }

    pub fn kill(&self) {
        self.daemon.lock().unwrap().take();
    }

    pub fn set_clock(&self, offset: i64) {
        set_clock(&self.machine, offset);
    }

    pub fn usage(&self) -> Usage {
        let process = PathBuf::from(format!(
            "/proc/{}",
            self.daemon.lock().unwrap().as_ref().unwrap().child.id()
        ));
        let pages: u64 = fs::read_to_string(process.join("statm"))
            .unwrap()
            .split(' ')
            .nth(1)
            .unwrap()
            .parse()
            .unwrap();
        let disk = files_under(&self.machine.dir())
            .iter()
            .filter_map(|file| file.metadata().ok())
            .map(|file| file.len())
            .sum();
        Usage {
            megabytes: pages / 256,
            descriptors: fs::read_dir(process.join("fd")).unwrap().count(),
            disk,
        }
    }
}

/// Runs a node's daemon on the clock that [`set_clock`] sets.
pub fn run_on_its_own_clock(node: &Node, options: &[&str]) -> Running {
    let mut run = node.command(&[&["node", "run"], options].concat());
    run.env("LD_PRELOAD", library("faketime/libfaketimeMT.so.1"))
        .env("FAKETIME_TIMESTAMP_FILE", node.home.path().join("clock"))
        .env("FAKETIME_CACHE_DURATION", "1")
        .env("FAKETIME_DONT_FAKE_MONOTONIC", "1")
        .env("MALLOC_ARENA_MAX", "2");
    let daemon = Running::start(&mut run);
    until("the daemon is up", || node.client().is_running().unwrap());
    daemon
}

/// Sets the daemon's date so many seconds from the true one.
pub fn set_clock(node: &Node, offset: i64) {
    let text = format!("{offset:+}\n");
    parlor_api::write_atomically(&node.home.path().join("clock"), text.as_bytes()).unwrap();
}

fn library(name: &str) -> PathBuf {
    let found = fs::read_dir(Path::new("/usr/lib"))
        .unwrap()
        .map(|folder| folder.unwrap().path().join(name))
        .find(|path| path.exists());
    found.expect("libfaketime is not installed: run .ci/soak")
}
