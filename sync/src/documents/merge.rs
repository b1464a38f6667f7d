//! Merges two rewrites of one text, unless they overlap.
//!
//! Lines are compared first, and words only within lines that both changed.

use std::{collections::HashSet, ops::Range};

use super::diff::{Hunk, Unit, compare};

/// Changes that concern one stretch of the base.
struct Cluster {
    stretch: Range<usize>,
    hunks: Vec<(Side, Hunk)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Older,
    Newer,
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
    let mut hunks = Vec::new();
    for (side, text) in [(Side::Older, older), (Side::Newer, newer)] {
        hunks.extend(
            compare(unit, &base, text)
                .into_iter()
                .map(|hunk| (side, hunk)),
        );
    }
    hunks.sort_by_key(|(_, hunk)| (hunk.replaces.start, hunk.replaces.end));

    let mut merged = String::new();
    let mut done = 0;
    for cluster in clusters(unit, hunks) {
        merged += &base[done..cluster.stretch.start].concat();
        let was = base[cluster.stretch.clone()].concat();
        let older = cluster.as_written_by(Side::Older, &base);
        let newer = cluster.as_written_by(Side::Newer, &base);
        merged += &resolve(unit, &was, older, newer)?;
        done = cluster.stretch.end;
    }
    Some(merged + &base[done..].concat())
}

/// Groups sorted hunks that meet.
fn clusters(unit: Unit, hunks: Vec<(Side, Hunk)>) -> Vec<Cluster> {
    let mut clusters: Vec<Cluster> = Vec::new();
    for (side, hunk) in hunks {
        match clusters.last_mut() {
            Some(cluster) if meet(unit, &cluster.stretch, &hunk.replaces) => {
                cluster.stretch.end = cluster.stretch.end.max(hunk.replaces.end);
                cluster.hunks.push((side, hunk));
            }
            _ => clusters.push(Cluster {
                stretch: hunk.replaces.clone(),
                hunks: vec![(side, hunk)],
            }),
        }
    }
    clusters
}

/// Whether two changes concern the same place. Neighbouring lines are independent, but pieces of a
/// line that touch could run together into a word that nobody wrote.
fn meet(unit: Unit, first: &Range<usize>, second: &Range<usize>) -> bool {
    match unit {
        Unit::Line => second.start < first.end || first == second,
        Unit::Word => second.start <= first.end,
    }
}

impl Cluster {
    fn as_written_by(&self, side: Side, base: &[&str]) -> String {
        let mut text = String::new();
        let mut done = self.stretch.start;
        for (_, hunk) in self.hunks.iter().filter(|(writer, _)| *writer == side) {
            text += &base[done..hunk.replaces.start].concat();
            text += &hunk.text;
            done = hunk.replaces.end;
        }
        text + &base[done..self.stretch.end].concat()
    }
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
    let known: HashSet<&str> = older.lines().collect();
    let shares_a_line = newer
        .lines()
        .any(|line| !line.trim().is_empty() && known.contains(line));
    if shares_a_line {
        None
    } else {
        Some(older + &newer)
    }
}
