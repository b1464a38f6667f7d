//! Tells a path from a shell's pattern, which would be claimed as a name and so cover no file.

use std::path::Path;

/// Only the parts that do not exist are judged, since a real name may hold any character.
pub fn is_pattern(full: &Path) -> bool {
    let mut missing = full
        .ancestors()
        .take_while(|part| part.symlink_metadata().is_err());
    missing.any(|part| {
        let name = part.file_name().unwrap_or_default().to_string_lossy();
        name.contains(['*', '?'])
            || name == "~"
            || has_alternatives(&name)
            || has_class(part, &name)
    })
}

/// `{a,b}` or `{1..3}`, and not `{{name}}` as in a template. The closing brace may be in a later part.
fn has_alternatives(name: &str) -> bool {
    let Some((_, rest)) = name.split_once('{') else {
        return false;
    };
    rest.split_once('}')
        .is_none_or(|(inside, _)| inside.contains(',') || inside.contains(".."))
}

/// Web frameworks name files `[id].tsx`, so brackets are a pattern only if they negate, hold a range,
/// or match something that exists.
fn has_class(path: &Path, name: &str) -> bool {
    let Some((before, rest)) = name.split_once('[') else {
        return false;
    };
    let Some((inside, after)) = rest.split_once(']') else {
        return false;
    };
    let is_range = matches!(inside.as_bytes(), [_, b'-', _, ..]);
    let matches_a_file =
        |c: char| c != '.' && path.with_file_name(format!("{before}{c}{after}")).exists();
    inside.starts_with(['!', '^']) || is_range || inside.chars().any(matches_a_file)
}
