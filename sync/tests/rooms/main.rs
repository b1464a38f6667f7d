#![cfg(test)]

mod documents;
mod formats;
mod membership;
mod peer;
mod refusals;
mod simulation;
mod timeline;

/// Property tests draw the same cases on every run.
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
