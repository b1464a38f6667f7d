//! Lefthook makes its hooks anew whenever its configuration changes. A check that is not the whole
//! project's belongs in its local configuration, of which each worktree has its own. The guard adds one
//! line there, which names a file of ours in the git folder.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    git::Worktree,
    hook_file::{CHECK, HookFile, without},
};

/// In the order in which lefthook looks for them.
const EXTENSIONS: [&str; 5] = ["yml", "yaml", "json", "jsonc", "toml"];
const NAMES: [&str; 3] = ["lefthook", ".lefthook", ".config/lefthook"];
/// In the git folder.
const OURS: &str = "parlor-lefthook.yml";
const REMARK: &str = "# Added by `parlor guard install`.";

pub fn generated(hook: &HookFile) -> bool {
    hook.holds("call_lefthook")
}

pub fn is_configured(worktree: &Worktree) -> bool {
    find(worktree, "")
        .or_else(|| find(worktree, "-local"))
        .is_some()
}

pub fn is_local_configuration(worktree: &Worktree, file: &Path) -> bool {
    find(worktree, "-local").is_some_and(|(_, local)| local == file)
}

pub fn has_check(worktree: &Worktree) -> bool {
    let local = find(worktree, "-local").and_then(|(_, file)| fs::read_to_string(file).ok());
    worktree.common.join(OURS).exists() && local.is_some_and(|text| text.contains(OURS))
}

/// Returns the local configuration's file.
pub fn add_check(worktree: &Worktree) -> io::Result<PathBuf> {
    let ours = worktree.common.join(OURS);
    let command = serde_json::to_string(CHECK.lines().last().unwrap_or_default())?;
    fs::write(
        &ours,
        format!("pre-commit:\n  commands:\n    parlor-guard:\n      run: {command}\n"),
    )?;
    let named = serde_json::to_string(ours.strip_prefix(&worktree.root).unwrap_or(&ours))?;

    let Some((_, file)) = find(worktree, "-local") else {
        // Older versions want the same leading dot as the main file has.
        let name = find(worktree, "").map_or(NAMES[0], |(name, _)| name);
        let file = worktree.root.join(format!("{name}-local.yml"));
        keep_out_of_git(worktree, name)?;
        fs::write(&file, format!("extends: [{named}] {REMARK}\n"))?;
        return Ok(file);
    };
    let text = fs::read_to_string(&file)?;
    if text.contains(OURS) {
        return Ok(file);
    }
    let extension = file.extension().unwrap_or_default().to_string_lossy();
    let Some(extended) = extend(&text, &extension, &named) else {
        let advice = format!(
            "add {named} to `extends` in {}, and run this again",
            file.display()
        );
        return Err(io::Error::other(advice));
    };
    fs::write(&file, extended)?;
    Ok(file)
}

pub fn remove_check(worktree: &Worktree) -> io::Result<()> {
    let Some((_, file)) = find(worktree, "-local") else {
        return Ok(());
    };
    let text = fs::read_to_string(&file)?;
    let rest: String = text
        .split_inclusive('\n')
        .filter(|line| !line.contains(REMARK))
        .collect();
    match rest.len() {
        len if len == text.len() => Ok(()),
        0 => fs::remove_file(file),
        _ => fs::write(file, rest),
    }
}

/// Removes what the worktrees had in common.
pub fn remove_shared_files(worktree: &Worktree) -> io::Result<()> {
    let exclude = worktree.common.join("info/exclude");
    for name in NAMES {
        if let Some(rest) = without(&fs::read(&exclude).unwrap_or_default(), &exclusion(name)) {
            fs::write(&exclude, rest)?;
        }
    }
    match fs::remove_file(worktree.common.join(OURS)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// The file that lefthook would read, and which of [`NAMES`] it has.
fn find(worktree: &Worktree, suffix: &str) -> Option<(&'static str, PathBuf)> {
    let with = |extension| {
        NAMES.map(|name| {
            (
                name,
                worktree.root.join(format!("{name}{suffix}.{extension}")),
            )
        })
    };
    EXTENSIONS
        .into_iter()
        .flat_map(with)
        .find(|(_, file)| file.exists())
}

/// `text` with one more line, which has it extend `named`. `None` if one line cannot do that.
fn extend(text: &str, extension: &str, named: &str) -> Option<String> {
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    let is_setting = |line: &&str| {
        !matches!(line.trim().chars().next(), None | Some('#')) && line.trim() != "---"
    };
    let extends = lines
        .iter()
        .position(|line| line.trim_start_matches(['"', '\'']).starts_with("extends"));
    let (place, line) = match (extension, extends) {
        _ if text.starts_with('\u{feff}') => return None,
        ("toml", None) => (0, format!("extends = [{named}] {REMARK}\n")),
        ("yml" | "yaml", None) => {
            let first = lines.iter().position(is_setting).unwrap_or(0);
            if lines
                .get(first)
                .is_some_and(|line| line.starts_with([' ', '{']))
            {
                return None;
            }
            (first, format!("extends: [{named}] {REMARK}\n"))
        }
        ("yml" | "yaml", Some(extends)) => {
            let item = lines[extends + 1..].iter().copied().find(is_setting)?;
            let indent = item
                .split_once("- ")
                .map(|(indent, _)| indent)
                .filter(|indent| indent.trim().is_empty())?;
            (extends + 1, format!("{indent}- {named} {REMARK}\n"))
        }
        _ => return None,
    };
    lines.insert(place, &line);
    Some(lines.concat())
}

fn exclusion(name: &str) -> String {
    format!("{REMARK}\n/{name}-local.yml\n")
}

fn keep_out_of_git(worktree: &Worktree, name: &str) -> io::Result<()> {
    let folder = worktree.common.join("info");
    fs::create_dir_all(&folder)?;
    let file = folder.join("exclude");
    let rules = if file.exists() {
        fs::read(&file)?
    } else {
        Vec::new()
    };
    if without(&rules, &exclusion(name)).is_none() {
        fs::write(file, [exclusion(name).as_bytes(), &rules].concat())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_local_configuration_gains_one_line_or_is_left_alone() {
        let extended =
            |text, extension| extend(text, extension, "X").map(|text| text.replace(REMARK, "#"));
        assert_eq!(
            extended("---\nrc: a", "yml").unwrap(),
            "---\nextends: [X] #\nrc: a"
        );
        assert_eq!(
            extended("extends:\r\n  - a\r\n", "yaml").unwrap(),
            "extends:\r\n  - X #\n  - a\r\n"
        );
        assert_eq!(
            extended("[pre-push]\n", "toml").unwrap(),
            "extends = [X] #\n[pre-push]\n"
        );
        assert_eq!(extended("extends: [a]\nrc: b\n", "yml"), None);
        assert_eq!(extended("{}", "json"), None);
    }
}
