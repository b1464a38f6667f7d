//! A daemon that runs in the foreground, as under systemd or launchd.
//!
//! If it stopped for a newer program, that one's daemon would run outside the service manager. So
//! it asks the program that the service names which file that now leads to, through any link or
//! version manager's shim, and becomes that. No client has a say in what is run.

use std::{
    env, io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{Once, OnceLock},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use parlor_api::wire::Build;
use serde::Deserialize;

/// Names the program that the service starts. A unit sets it, and a daemon hands it to its
/// successor.
pub const SERVICE_VARIABLE: &str = "PARLOR_SERVICE";
/// A newer client may call often, and each question starts a process.
const ASK_EVERY: Duration = Duration::from_secs(2);

static SERVICE: OnceLock<Service> = OnceLock::new();

pub struct Service {
    pub program: PathBuf,
    last_asked: Mutex<Option<Instant>>,
    successor: OnceLock<PathBuf>,
    warned: Once,
}

/// What `parlor version --json` prints.
#[derive(Deserialize)]
struct Answer {
    data: Installed,
}

#[derive(Deserialize)]
struct Installed {
    version: String,
    program: PathBuf,
}

/// Finds out whether this daemon is a service. Call it once, at the start.
pub fn detect(foreground: bool) {
    let named = env::var_os(SERVICE_VARIABLE).filter(|program| !program.is_empty());
    let program = if foreground {
        named.or_else(|| env::args_os().next())
    } else {
        named
    };
    let Some(mut program) = program.map(PathBuf::from) else {
        return;
    };
    // A successor runs in another folder. A bare name is looked up on `PATH`.
    if program.components().count() > 1 {
        program = std::path::absolute(&program).unwrap_or(program);
    }
    let last_asked = Mutex::default();
    _ = SERVICE.set(Service {
        program,
        last_asked,
        successor: OnceLock::new(),
        warned: Once::new(),
    });
}

pub fn current() -> Option<&'static Service> {
    SERVICE.get()
}

impl Service {
    /// The file that the service would start now, if that is newer than this daemon.
    pub fn successor(&self) -> Option<&Path> {
        if let Some(mut last_asked) = self.last_asked.try_lock()
            && last_asked.is_none_or(|at| at.elapsed() > ASK_EVERY)
        {
            self.look_for_successor();
            *last_asked = Some(Instant::now());
        }
        self.successor.get().map(PathBuf::as_path)
    }

    fn look_for_successor(&self) {
        match self.installed() {
            Ok(build) if build.supersedes(Build::current()) => {
                self.successor.get_or_init(|| build.path.into());
            }
            outcome => self.warned.call_once(|| {
                tracing::warn!(
                    error = outcome.err().map(|error| error.to_string()),
                    "a newer program uses this daemon. Its service runs {}. Upgrade that, or have the \
                     service run the newer program.",
                    self.program.display()
                );
            }),
        }
    }

    fn installed(&self) -> io::Result<Build> {
        let mut ask = Command::new(&self.program);
        let output = ask
            .args(["version", "--json"])
            .stdin(Stdio::null())
            .output()?;
        let Installed { version, program } = serde_json::from_slice::<Answer>(&output.stdout)?.data;
        Ok(Build::of(&program, &version))
    }
}
