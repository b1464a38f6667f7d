//! The tools for claims.

use parlor_api::{
    Client, Result, claims,
    claims::{Attempt, ClaimView},
    text::{listed, quote},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Arguments, QUOTED, Tool, duration, room, tool};

pub fn tools() -> Vec<Tool> {
    vec![
        tool::<Claim>(),
        tool::<Renew>(),
        tool::<Release>(),
        tool::<Handoff>(),
        tool::<Decline>(),
        tool::<Board>(),
    ]
}

fn describe(claim: &ClaimView) -> String {
    let mut subject = claim.quoted();
    if !claim.paths.is_empty() {
        let paths = listed(claim.paths.iter().map(|path| quote(path)));
        subject = format!("{subject} (paths {paths})");
    }
    format!("{subject} is {}, token {}.", claim.standing(), claim.token)
}

/// Claim work before you start on it, so that nobody else does. Start only if this succeeds. If the members
/// did not confirm in time, call it again. It also accepts a handoff.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Claim {
    room: Option<String>,
    /// The work, spelled as the others would, such as `gh:owner/repo#12`.
    work: Option<String>,
    /// Files or folders of this repository that you will change.
    #[serde(default)]
    paths: Vec<String>,
    /// How long until it lapses unless renewed, such as `30m`.
    ttl: Option<String>,
    /// Take it over from a session of your own node that has ended or gone silent.
    #[serde(default)]
    adopt: bool,
}

impl Arguments for Claim {
    const NAME: &str = "claim";
    const ONLY_ADDS: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let Self {
            room: given,
            work,
            paths,
            ttl,
            adopt,
        } = self;
        let claim = claims::Claim {
            room: room(client, given)?,
            work,
            paths,
            ttl: duration(ttl)?,
            adopt,
            attempt: Attempt::default(),
        };
        let claimed = client.call(&claim)?;
        let verb = if claimed.already {
            "Already yours"
        } else {
            "Claimed"
        };
        Ok(format!("{verb}: {}", describe(&claimed.claim)))
    }
}

/// Start your claim's time afresh. One that has lapsed must be claimed again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Renew {
    room: Option<String>,
    work: String,
    /// For how long, such as `30m`. As long as before by default.
    ttl: Option<String>,
}

impl Arguments for Renew {
    const NAME: &str = "renew";
    const ONLY_ADDS: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let renew = claims::Renew {
            room: room(client, self.room)?,
            work: self.work,
            ttl: duration(self.ttl)?,
            attempt: Attempt::default(),
        };
        Ok(format!(
            "Renewed: {}",
            describe(&client.call(&renew)?.claim)
        ))
    }
}

/// Give up your claim, when the work is done or you stop.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Release {
    room: Option<String>,
    work: String,
}

impl Arguments for Release {
    const NAME: &str = "release";

    fn run(self, client: &mut Client) -> Result<String> {
        let release = claims::Release {
            room: room(client, self.room)?,
            work: self.work,
            ..Default::default()
        };
        Ok(format!("Released {}.", client.call(&release)?.quoted()))
    }
}

/// Pass your claim to another member. It is reserved for that member, who is told.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Handoff {
    room: Option<String>,
    work: String,
    /// `alias` or `alias/session`.
    to: String,
    /// What the member should know.
    note: Option<String>,
    /// Wake the member if it is idle.
    #[serde(default)]
    urgent: bool,
    /// How long it stays reserved. `1h` by default.
    ttl: Option<String>,
}

impl Arguments for Handoff {
    const NAME: &str = "handoff";

    fn run(self, client: &mut Client) -> Result<String> {
        let Self {
            room: given,
            work,
            to,
            note,
            urgent,
            ttl,
        } = self;
        let handoff = claims::Handoff {
            room: room(client, given)?,
            work,
            to,
            ttl: duration(ttl)?,
            urgent,
            note,
            attempt: Attempt::default(),
        };
        let handed = client.call(&handoff)?;
        Ok(format!(
            "Handed off: {} {}",
            describe(&handed.claim),
            handed.advice.unwrap_or_default()
        ))
    }
}

/// Turn down work that was handed to you, which frees it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Decline {
    room: Option<String>,
    work: String,
}

impl Arguments for Decline {
    const NAME: &str = "decline";

    fn run(self, client: &mut Client) -> Result<String> {
        let decline = claims::Decline {
            room: room(client, self.room)?,
            work: self.work,
            attempt: Attempt::default(),
        };
        Ok(format!(
            "Declined {}, which is free now.",
            client.call(&decline)?.quoted()
        ))
    }
}

/// See who has claimed what.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Board {
    room: Option<String>,
}

impl Arguments for Board {
    const NAME: &str = "board";
    const READ_ONLY: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let board = claims::Board {
            room: room(client, self.room)?,
            local: false,
        };
        let board = client.call(&board)?;
        if board.claims.is_empty() && board.confirmed {
            return Ok("Nothing is claimed.\n".to_owned());
        }
        if board.claims.is_empty() {
            return Ok(claims::Claims::NONE_KNOWN.to_owned());
        }
        let mut text = format!("{QUOTED}\n");
        for claim in &board.claims {
            text += &format!("- {}\n", describe(claim));
        }
        if !board.confirmed {
            text += "Too few voters answered, so this may be out of date.";
        }
        Ok(text)
    }
}
