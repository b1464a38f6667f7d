//! Tells what a process is from its command line.

use std::path::Path;

use parlor_platform::process::{Process, is_shim};

const INTERPRETERS: [&str; 4] = ["node", "nodejs", "bun", "deno"];

/// The real harness called `name` that ran the hook with this process id, if it did so itself.
///
/// A harness starts its hook directly or through one line of shell, and writes the event to it. Whoever
/// runs a hook by hand has to pipe or redirect an event in, or has a script do so.
pub fn harness_behind_hook(pid: u32, name: &str) -> Option<Process> {
    let mut ancestors = Process::lineage(pid)
        .skip(1)
        .skip_while(|process| is_shim(&process.command_line()));
    let parent = ancestors.next()?;
    let words = parent.command_line();
    if is_harness(&words, name) {
        return Some(parent);
    }
    if !passes_input_on(&words) {
        return None;
    }
    ancestors
        .next()
        .filter(|process| is_harness(&process.command_line(), name))
}

pub fn is_daemon(process: &Process) -> bool {
    let words = process.command_line();
    matches!(&words[..], [_, _, _, node, run, background] if node == "node" && run == "run" && background == "--background")
}

pub fn is_spawned_agent(process: &Process) -> bool {
    let words = process.command_line();
    matches!(&words[..], [.., agent, run, _, background] if agent == "agent" && run == "run" && background == "--background")
}

/// Whether this is `SHELL -c LINE`, with a line that gives its command no input of its own.
fn passes_input_on(words: &[String]) -> bool {
    let [_, .., option, line] = words else {
        return false;
    };
    let takes_a_line =
        option.starts_with('-') && !option.starts_with("--") && option.ends_with('c');
    takes_a_line && !line.replace("||", "").contains(['|', '<'])
}

fn is_harness(words: &[String], name: &str) -> bool {
    let Some((program, arguments)) = words.split_first() else {
        return false;
    };
    if INTERPRETERS.contains(&first_word(program)) {
        let script = arguments.iter().find(|word| !word.starts_with('-'));
        return script.is_some_and(|script| is_script_of(Path::new(script), name));
    }
    // Claude Code's installer keeps each program as `claude/versions/NUMBER`.
    let is_a_version = Path::new(program)
        .parent()
        .is_some_and(|folder| folder.ends_with(format!("{name}/versions")));
    first_word(program) == name || is_a_version
}

/// Of a program's file name: `codex` for `codex-x86_64-apple-darwin`, `codex.exe` or `.codex-wrapped`.
fn first_word(program: &str) -> &str {
    let file = program.rsplit('/').next().unwrap_or_default();
    file.split(['.', '-', ' '])
        .find(|word| !word.is_empty())
        .unwrap_or_default()
}

/// The script is called as the harness is, or lies in its npm package, such as `@google/gemini-cli`.
fn is_script_of(script: &Path, name: &str) -> bool {
    let folders: Vec<&str> = script.iter().filter_map(|part| part.to_str()).collect();
    let is_package = |pair: &[&str]| matches!(pair, [scope, package] if scope.starts_with('@') && first_word(package) == name);
    script.file_stem().is_some_and(|stem| stem == name) || folders.windows(2).any(is_package)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        shlex::split(line).unwrap_or_default()
    }

    #[test]
    fn harness_is_known_however_it_was_installed() {
        for (name, line) in [
            ("claude", "claude --resume"),
            ("claude", "'/home/a b/.local/share/claude/versions/2.1.358'"),
            (
                "claude",
                "node /usr/lib/node_modules/@anthropic-ai/claude-code/cli.js",
            ),
            ("codex", "/opt/codex-aarch64-apple-darwin app-server"),
            ("opencode", "/nix/store/x/bin/.opencode-wrapped"),
            (
                "gemini",
                "/usr/bin/node --max-old-space-size=4096 /usr/bin/gemini -p hello",
            ),
            ("gemini", "node /x/@google/gemini-cli/dist/index.js"),
        ] {
            assert!(is_harness(&words(line), name), "{line}");
        }
    }

    #[test]
    fn shells_terminals_and_scripts_are_not_harnesses() {
        for line in [
            "",
            "-bash",
            "tmux new claude",
            "bash /usr/bin/claude",
            "python3 claude.py",
            "node claude-test.js",
            "/home/claude/bin/kitty",
            "codex",
        ] {
            assert!(!is_harness(&words(line), "claude"), "{line}");
        }
    }

    #[test]
    fn only_a_line_that_gives_the_hook_no_input_leaves_the_event_to_the_harness() {
        assert!(passes_input_on(&words(
            "/bin/zsh -lc 'A=1 parlor agent hook gemini || true'"
        )));
        for line in [
            "sh -c 'echo {} | parlor agent hook'",
            "sh -c 'parlor agent hook <event'",
            "sh try.sh",
            "sh",
        ] {
            assert!(!passes_input_on(&words(line)), "{line}");
        }
    }
}
