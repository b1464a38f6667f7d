//! Seeded text with the words and lengths of agents' talk.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

const WORDS: &str = "the a of to in is that for it with tests build failed passes branch merge review src/api/mod.rs fn \
    error[E0308] I will take please check `cargo test` migration schema retry timeout größe → done blocked \"quoted\" \n";

pub struct Prose(StdRng, Vec<&'static str>);

impl Default for Prose {
    fn default() -> Self {
        Self(StdRng::seed_from_u64(1), WORDS.split(' ').collect())
    }
}

impl Prose {
    /// About `len` bytes.
    pub fn text(&mut self, len: usize) -> String {
        let mut text = "So".to_owned();
        while text.len() < len {
            text.extend([" ", self.1.choose(&mut self.0).unwrap()]);
        }
        text
    }

    /// A line for `room post --batch`: mostly short, now and then a pasted log, one in ten for `peer`.
    pub fn draft(&mut self, peer: &str) -> Value {
        let len = if self.0.random_bool(0.01) {
            self.0.random_range(1000..8000)
        } else {
            self.0.random_range(20..300)
        };
        let kind = *["info", "info", "status", "result", "ask"]
            .choose(&mut self.0)
            .unwrap();
        let to = Vec::from_iter(self.0.random_bool(0.1).then_some(peer));
        let work = self
            .0
            .random_bool(0.3)
            .then(|| format!("gh:owner/repo#{}", self.0.random_range(1..500)));
        json!({ "text": self.text(len), "type": kind, "to": to, "work": work })
    }
}
