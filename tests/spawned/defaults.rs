//! What a new agent gets when its options leave something out.

use super::*;

#[test]
fn proactive_agent_rests_for_fifteen_minutes_unless_told_otherwise() {
    let stage = Stage::new(echo);
    assert_eq!(stage.spawn("helper", &["--exec-mode", "proactive"])["every"]["secs"], 15 * 60);
}
