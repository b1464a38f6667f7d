//! Claiming, releasing and handing off.

use parlor_api::{
    claims::{Claim, ClaimView, Handoff, Release},
    rooms::Member,
};
use parlor_sync::RoomId;

use super::{
    Form,
    form::{Field, duration, given, items, names},
};
use crate::jobs::Job;

pub fn claim(room: RoomId) -> Form {
    let fields = [
        Field::optional("Work", "such as gh:owner/repo#12"),
        Field::optional("Paths", "with commas between them"),
        Field::optional("For", "such as 30m; else until released"),
    ];
    let form = Form::new("Claim", fields, move |[work, paths, ttl]| {
        let room = room.to_string();
        let ttl = duration(ttl)?;
        let claim = Claim {
            room,
            work: given(work),
            paths: items(&paths),
            ttl,
            ..Claim::default()
        };
        Ok(Job::say(claim, |claimed| {
            format!("The members agreed: {} is yours.", claimed.claim.quoted())
        }))
    });
    form.saying("Name the work, the paths, or both.")
}

pub fn release(room: RoomId, claim: &ClaimView) -> Form {
    let work = claim.work.clone();
    let force = !claim.holder.is_self();
    // Taking work from its holder is the one way to two holders, so one key does not do it.
    let fields = [Field::required("Confirm", "type: force")];
    let release = move |force| {
        let release = Release {
            room: room.to_string(),
            work: work.clone(),
            force,
            ..Release::default()
        };
        Job::say(release, |released| {
            format!("Released {}.", released.quoted())
        })
    };
    if !force {
        return Form::new("Release", [], move |[]| Ok(release(false)))
            .saying(format!("Release {}?", claim.quoted()));
    }
    let form = Form::new("Release by force", fields, move |[answer]| {
        if answer != "force" {
            parlor_api::fail!(Usage, "Type `force` to go ahead, or press Esc.");
        }
        Ok(release(true))
    });
    form.saying(format!("{} is {}.", claim.quoted(), claim.standing()))
        .saying("Its holder may still be working on it.")
}

pub fn hand_off(room: RoomId, claim: &ClaimView, members: &[Member]) -> Form {
    let work = claim.work.clone();
    let fields = [
        Field::required("To", names(members)),
        Field::optional("Note", "what it should know"),
    ];
    let form = Form::new("Hand off", fields, move |[to, note]| {
        let handoff = Handoff {
            room: room.to_string(),
            work: work.clone(),
            to,
            note: given(note),
            ..Handoff::default()
        };
        Ok(Job::say(handoff, |handed| {
            format!(
                "{} is {}. {}",
                handed.claim.quoted(),
                handed.claim.standing(),
                handed.advice.unwrap_or_default()
            )
        }))
    });
    form.saying(claim.quoted())
}
