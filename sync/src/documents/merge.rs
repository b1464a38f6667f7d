//! Merges two rewrites of one text, unless they overlap.
//!
//! Lines are compared first, and words only within lines that both changed. Nothing here reads a
//! clock, so every node comes to the same result.

use std::ops::Range;

use similar::{Algorithm, DiffTag, DiffableStr, capture_diff_slices};

/// One stretch of the base's pieces, and what a rewrite put in its place.
struct Hunk {
    side: Side,
    replaces: Range<usize>,
    text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Older,
    Newer,
}

/// The pieces that a text is cut into.
#[derive(Clone, Copy)]
enum Unit {
    Line,
    Word,
}

/// `base` with the changes of both rewrites, or `None` if they overlap.
pub fn merge(base: &str, older: &str, newer: &str) -> Option<String> {
    if older == base || older == newer {
        return Some(newer.to_owned());
    }
    if newer == base {
        return Some(older.to_owned());
    }
    // To remove a text overlaps every change to it.
    if older.is_empty() || newer.is_empty() {
        return None;
    }
    // So that the last line is a line like any other.
    let [base, older, newer] = [base, older, newer].map(|text| format!("{text}\n"));
    let merged = merge_by(Unit::Line, &base, &older, &newer)?;
    merged.strip_suffix('\n').map(str::to_owned)
}

fn merge_by(unit: Unit, base: &str, older: &str, newer: &str) -> Option<String> {
    let base = unit.cut(base);
    let mut hunks = compare(unit, Side::Older, &base, older);
    hunks.extend(compare(unit, Side::Newer, &base, newer));
    hunks.sort_by_key(|hunk| (hunk.replaces.start, hunk.replaces.end));

    let mut merged = String::new();
    let mut done = 0;
    for (stretch, hunks) in clusters(unit, hunks) {
        merged.extend(base[done..stretch.start].iter().copied());
        let was = base[stretch.clone()].concat();
        let older = rewritten(Side::Older, &base, &stretch, &hunks);
        let newer = rewritten(Side::Newer, &base, &stretch, &hunks);
        merged += &resolve(unit, &was, older, newer)?;
        done = stretch.end;
    }
    merged.extend(base[done..].iter().copied());
    Some(merged)
}

/// What `text` changes in `base`.
fn compare(unit: Unit, side: Side, base: &[&str], text: &str) -> Vec<Hunk> {
    let new = unit.cut(text);
    let start = base.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let (old, new) = (&base[start..], &new[start..]);
    let end = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);

    let hunk = |replaces: Range<usize>, with: Range<usize>| Hunk {
        side,
        replaces: start + replaces.start..start + replaces.end,
        text: new[with].concat(),
    };
    if old.len().max(new.len()) > unit.most_compared() {
        return vec![hunk(0..old.len(), 0..new.len())];
    }
    // Each step's position is counted here, since the library's is not exact for an insertion.
    let (mut hunks, mut old_at, mut new_at) = (Vec::new(), 0, 0);
    for step in capture_diff_slices(Algorithm::Myers, old, new) {
        let replaces = old_at..old_at + step.old_range().len();
        let with = new_at..new_at + step.new_range().len();
        (old_at, new_at) = (replaces.end, with.end);
        if step.tag() != DiffTag::Equal {
            hunks.push(hunk(replaces, with));
        }
    }
    hunks
}

/// Groups sorted hunks that meet, each group with the stretch of the base that it covers.
fn clusters(unit: Unit, hunks: Vec<Hunk>) -> Vec<(Range<usize>, Vec<Hunk>)> {
    let mut clusters: Vec<(Range<usize>, Vec<Hunk>)> = Vec::new();
    for hunk in hunks {
        match clusters.last_mut() {
            Some((stretch, members)) if unit.meet(stretch, &hunk.replaces) => {
                stretch.end = stretch.end.max(hunk.replaces.end);
                members.push(hunk);
            }
            _ => clusters.push((hunk.replaces.clone(), vec![hunk])),
        }
    }
    clusters
}

/// A stretch of the base, as one side has it.
fn rewritten(side: Side, base: &[&str], stretch: &Range<usize>, hunks: &[Hunk]) -> String {
    let mut text = String::new();
    let mut done = stretch.start;
    for hunk in hunks.iter().filter(|hunk| hunk.side == side) {
        text.extend(base[done..hunk.replaces.start].iter().copied());
        text += &hunk.text;
        done = hunk.replaces.end;
    }
    text.extend(base[done..stretch.end].iter().copied());
    text
}

fn resolve(unit: Unit, was: &str, older: String, newer: String) -> Option<String> {
    if older == was || older == newer {
        return Some(newer);
    }
    if newer == was {
        return Some(older);
    }
    match unit {
        Unit::Word => None,
        Unit::Line if was.is_empty() => join_added_lines(older, newer),
        Unit::Line => merge_by(Unit::Word, was, &older, &newer),
    }
}

/// Lines that both added at one place all stay. If they share only some, they are two versions of one passage.
fn join_added_lines(older: String, newer: String) -> Option<String> {
    if newer.starts_with(&older) {
        return Some(newer);
    }
    if older.starts_with(&newer) {
        return Some(older);
    }
    let known: std::collections::HashSet<&str> = older.lines().collect();
    let shares_a_line = newer.lines().any(|line| !line.trim().is_empty() && known.contains(line));
    if shares_a_line { None } else { Some(older + &newer) }
}

impl Unit {
    fn cut(self, text: &str) -> Vec<&str> {
        match self {
            Self::Line => text.split_inclusive('\n').collect(),
            Self::Word => text.tokenize_words(),
        }
    }

    /// A comparison takes up to the square of this. More pieces count as changed all together.
    fn most_compared(self) -> usize {
        match self {
            Self::Line => 4096,
            Self::Word => 1024,
        }
    }

    /// Whether two changes concern the same place. Neighbouring lines are independent, but pieces of a
    /// line that touch could run together into a word that nobody wrote.
    fn meet(self, first: &Range<usize>, second: &Range<usize>) -> bool {
        match self {
            Self::Line => second.start < first.end || first == second,
            Self::Word => second.start <= first.end,
        }
    }
}
