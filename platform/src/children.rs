//! Starting and ending other programs.

use std::{
    io,
    os::unix::process::CommandExt,
    process::{Child, Command},
};

use rustix::{
    io::Errno,
    process::{Pid, Signal, kill_process, kill_process_group, test_kill_process},
};

/// Ways to start a program that std offers only system by system.
pub trait Launch {
    /// Starts it in this process group, or with 0 in a new one that it leads.
    fn in_group(&mut self, group: i32) -> &mut Self;

    /// Gives it no descriptor but its standard three, so that it keeps no pipe of our own parent's
    /// open.
    fn without_inherited_descriptors(&mut self) -> &mut Self;

    /// Runs it in place of this program, with the same process id. It returns only an error.
    fn replace_this_process(&mut self) -> io::Error;
}

impl Launch for Command {
    fn in_group(&mut self, group: i32) -> &mut Self {
        self.process_group(group)
    }

    #[expect(unsafe_code, reason = "only the child's descriptors may change")]
    fn without_inherited_descriptors(&mut self) -> &mut Self {
        // SAFETY: close_fds is made to run between fork and exec: it takes no lock and allocates
        // nothing.
        unsafe {
            self.pre_exec(|| {
                close_fds::set_fds_cloexec(3, &[]);
                Ok(())
            })
        }
    }

    fn replace_this_process(&mut self) -> io::Error {
        self.exec()
    }
}

/// Kills a process. One that has ended already is no error.
pub fn kill(pid: u32) -> io::Result<()> {
    let Some(pid) = as_pid(pid) else {
        return Ok(());
    };
    match kill_process(pid, Signal::KILL) {
        Ok(()) | Err(Errno::SRCH) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Kills the process group that `leader` leads.
pub fn kill_group(leader: &Child) -> io::Result<()> {
    Ok(kill_process_group(Pid::from_child(leader), Signal::KILL)?)
}

/// Whether there is such a process that this user may signal.
pub fn is_running(pid: u32) -> bool {
    as_pid(pid).is_some_and(|pid| test_kill_process(pid).is_ok())
}

fn as_pid(pid: u32) -> Option<Pid> {
    Pid::from_raw(pid.try_into().ok()?)
}

#[cfg(test)]
mod tests {
    use std::os::fd::AsRawFd;

    use rustix::io::{FdFlags, fcntl_getfd, fcntl_setfd};

    use super::*;

    #[test]
    fn child_gets_no_stray_descriptor_and_ours_stays_as_it_was() {
        let stray = tempfile::tempfile().unwrap();
        fcntl_setfd(&stray, FdFlags::empty()).unwrap();
        let mut has_it = Command::new("test");
        has_it.args(["-e", &format!("/dev/fd/{}", stray.as_raw_fd())]);
        assert!(has_it.status().unwrap().success());

        has_it.without_inherited_descriptors();
        assert!(!has_it.status().unwrap().success());
        assert_eq!(fcntl_getfd(&stray).unwrap(), FdFlags::empty());
    }
}
