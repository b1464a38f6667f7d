//! The tools for claims.

use parlor_api::{
    Client, Result, claims,
    claims::{Attempt, ClaimView},
    text::{listed, quote},
    tools::claims::{Board, Claim, Decline, Handoff, Release, Renew},
};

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
