//! Compares two texts. The work is bounded by counting and not by a clock, so every node gets the same result.

use std::ops::Range;

use similar::{Algorithm, DiffTag, DiffableStr, capture_diff_slices};

/// Automerge is slow to make many separate changes to one text, so more than this are made as fewer.
const MAX_SPLICES: usize = 256;

/// A stretch of the old text, and what stands in its place.
pub struct Hunk {
    pub replaces: Range<usize>,
    pub text: String,
}

/// The pieces that a text is cut into.
#[derive(Clone, Copy)]
pub enum Unit {
    Line,
    Word,
}

impl Unit {
    pub fn cut(self, text: &str) -> Vec<&str> {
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
}

/// What `text` changes in `base`, in order, with positions counted in pieces.
pub fn compare(unit: Unit, base: &[&str], text: &str) -> Vec<Hunk> {
    let new = unit.cut(text);
    let start = base
        .iter()
        .zip(&new)
        .take_while(|(old, new)| old == new)
        .count();
    let old = &base[start..];
    let new = &new[start..];
    let end = old
        .iter()
        .rev()
        .zip(new.iter().rev())
        .take_while(|(old, new)| old == new)
        .count();
    let old = &old[..old.len() - end];
    let new = &new[..new.len() - end];

    let hunk = |replaces: Range<usize>, with: Range<usize>| Hunk {
        replaces: start + replaces.start..start + replaces.end,
        text: new[with].concat(),
    };
    if old.len().max(new.len()) > unit.most_compared() {
        return vec![hunk(0..old.len(), 0..new.len())];
    }
    let mut hunks = Vec::new();
    let mut old_at = 0;
    let mut new_at = 0;
    for step in capture_diff_slices(Algorithm::Myers, old, new) {
        let replaces = old_at..old_at + step.old_range().len();
        let with = new_at..new_at + step.new_range().len();
        old_at = replaces.end;
        new_at = with.end;
        if step.tag() != DiffTag::Equal {
            hunks.push(hunk(replaces, with));
        }
    }
    hunks
}

/// What turns `old` into `new`, in order, with positions counted in characters.
pub fn splices(old: &str, new: &str) -> Vec<Hunk> {
    let characters: Vec<char> = old.chars().collect();
    let by_line = in_characters(Unit::Line, old, new, 0);
    if by_line.len() > MAX_SPLICES {
        return vec![Hunk {
            replaces: 0..characters.len(),
            text: new.to_owned(),
        }];
    }
    let refine = |lines: &Hunk| {
        let was: String = characters[lines.replaces.clone()].iter().collect();
        in_characters(Unit::Word, &was, &lines.text, lines.replaces.start)
    };
    let by_word: Vec<Hunk> = by_line
        .iter()
        .flat_map(refine)
        .take(MAX_SPLICES + 1)
        .collect();
    if by_word.len() > MAX_SPLICES {
        by_line
    } else {
        by_word
    }
}

/// [`compare`] for a text whose first character is at `offset`.
fn in_characters(unit: Unit, old: &str, new: &str, offset: usize) -> Vec<Hunk> {
    let pieces = unit.cut(old);
    let mut starts = vec![offset];
    for (index, piece) in pieces.iter().enumerate() {
        starts.push(starts[index] + piece.chars().count());
    }
    let mut hunks = compare(unit, &pieces, new);
    for hunk in &mut hunks {
        hunk.replaces = starts[hunk.replaces.start]..starts[hunk.replaces.end];
    }
    hunks
}
