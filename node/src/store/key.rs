use smallvec::SmallVec;

/// A key of the index: the byte that names a table, then parts that sort as their values do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(pub(super) SmallVec<[u8; 48]>);

impl Key {
    /// `table` is an ASCII letter or digit.
    pub fn new(table: u8) -> Self {
        Self(SmallVec::from_slice(&[table]))
    }

    pub fn and(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.extend_from_slice(bytes.as_ref());
        self
    }

    pub fn number(self, number: u64) -> Self {
        self.and(number.to_be_bytes())
    }

    /// The first key after all those that start with this one.
    pub fn end(&self) -> Self {
        let last = self
            .0
            .iter()
            .rposition(|byte| *byte != u8::MAX)
            .unwrap_or_default();
        let mut bytes = SmallVec::from_slice(&self.0[..=last]);
        bytes[last] += 1;
        Self(bytes)
    }

    /// Every key that starts with this one.
    pub fn all(self) -> std::ops::Range<Self> {
        let end = self.end();
        self..end
    }
}
