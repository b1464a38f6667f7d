//! The joiner's side of a join: showing a ticket, and catching up with the room.

use std::time::{Duration, Instant};

use parlor_api::{
    Code, Error, Result, fail,
    nodes::Configure,
    reasons::RoomReason,
    rooms::{Join, Joined},
    text::printable,
};
use parlor_sync::{Role, RoomId};

use super::{
    protocol::{Admission, JoinRequest, MAX_FRAME, PROTOCOL, Rejection},
    ticket::Ticket,
};
use crate::{
    claims,
    core::{Context, LocalRecord, Node, State},
    net::{OpenError, address, framing},
};

const REPORT_EVERY: Duration = Duration::from_millis(250);
const RETRY_AFTER: Duration = Duration::from_millis(200);
/// How long to wait for the issuer to store this node's address, so that it can hand that on.
const ADDRESS_TIME: Duration = Duration::from_secs(2);

type Answer = Result<Admission, Rejection>;

pub fn join(cx: &Context, Join { ticket, timeout }: Join) -> Result<Joined> {
    let ticket: Ticket = ticket.parse()?;
    if !is_full_member(&cx.node.lock(), ticket.room) {
        enter(cx, &ticket, timeout)?;
    }
    let mut state = cx.node.lock();
    claims::open_room(&cx.node, &mut state, ticket.room);
    let room = state.room(ticket.room)?;
    Ok(Joined {
        name: state.name(room),
        role: state.require(room, Role::Relay)?,
        gaps: state.gaps(room),
    })
}

/// A member whose room secret is missing or wrong gets it by showing a ticket again.
fn is_full_member(state: &State, id: RoomId) -> bool {
    let Some(room) = state.find_room(id) else {
        return false;
    };
    match room.role() {
        None => false,
        Some(Role::Relay) => true,
        Some(_) => state.room_secret(room).is_ok(),
    }
}

fn enter(cx: &Context, ticket: &Ticket, timeout: Duration) -> Result<()> {
    let node = &cx.node;
    if ticket.issuer == node.me {
        fail!(
            Usage,
            "this node issued that ticket itself. Ask another admin for one."
        );
    }
    node.runtime
        .block_on(listen_where_issuer_dials(node, ticket))?;
    let admission = node
        .runtime
        .block_on(request_admission(node, ticket, timeout))?;
    node.runtime
        .block_on(announce_where_issuer_dials(node, ticket));
    record_admission(node, ticket, admission)?;
    catch_up(cx, ticket.room, timeout)?;
    make_first_key(&mut node.lock(), ticket.room)?;
    cx.wait(ADDRESS_TIME, |state| {
        let room = state.find_room(ticket.room)?;
        let link = state.peers.link(room.id, &ticket.issuer)?;
        link.in_step(&room.replica, &state.rows(room)).then_some(())
    })?;
    Ok(())
}

/// Moves to the port at which the issuer dials this node, unless the operator has chosen one.
async fn listen_where_issuer_dials(node: &Node, ticket: &Ticket) -> Result<()> {
    let Some(at) = &ticket.at else {
        return Ok(());
    };
    if node.net.network().fixed_port.is_some() {
        return Ok(());
    }
    let addresses = address::parse(at, None)?;
    let port = addresses
        .iter()
        .find_map(address::parts)
        .map(|(_, port, _)| port);
    let change = Configure {
        port,
        announce: None,
    };
    // That port may be another machine's, which forwards it to the one that this node has.
    if let Err(error) = node.net.configure(change).await {
        tracing::warn!(%error, "cannot listen where the ticket's issuer dials");
    }
    Ok(())
}

/// A cloud machine does not know its public address, and the other members need it.
async fn announce_where_issuer_dials(node: &Node, ticket: &Ticket) {
    let mut announced = node.net.network().announce;
    let Some(at) = ticket.at.as_ref().filter(|at| !announced.contains(at)) else {
        return;
    };
    announced.push(at.clone());
    let change = Configure {
        port: None,
        announce: Some(announced),
    };
    if let Err(error) = node.net.configure(change).await {
        tracing::warn!(%error, "cannot announce where the ticket's issuer dials");
    }
}

async fn request_admission(node: &Node, ticket: &Ticket, timeout: Duration) -> Result<Admission> {
    let asking = ask_until_answered(node, ticket, timeout);
    let Ok(answer) = tokio::time::timeout(timeout, asking).await else {
        return Err(why_unanswered(node, ticket));
    };
    match answer? {
        Ok(admission) => Ok(admission),
        Err(rejection) => fail!(
            Forbidden,
            "cannot join: {rejection}. Ask an admin of the room for a new ticket."
        ),
    }
}

async fn ask_until_answered(node: &Node, ticket: &Ticket, timeout: Duration) -> Result<Answer> {
    let addresses = ticket.addresses_as_text();
    let request = JoinRequest {
        token: ticket.token,
        card: node.identity.card(),
    };
    loop {
        node.net.connect(ticket.issuer, &addresses, timeout).await;
        match node.net.open(ticket.issuer, PROTOCOL).await {
            Ok(mut stream) => {
                // If the write fails, so does the read.
                _ = framing::write(&mut stream, &request).await;
                if let Ok(answer) = framing::read(&mut stream, MAX_FRAME).await {
                    return Ok(answer);
                }
            }
            Err(error @ OpenError::Unsupported(_)) => {
                fail!(
                    Version,
                    "cannot ask the ticket's issuer: {error}. Upgrade the older of the two."
                )
            }
            Err(_) => {}
        }
        tokio::time::sleep(RETRY_AFTER).await;
    }
}

fn why_unanswered(node: &Node, ticket: &Ticket) -> Error {
    if node.clock.until(ticket.expires).is_zero() {
        return Code::Forbidden.error(format_args!(
            "cannot join: the ticket expired at {}. Ask an admin of the room for a new one.",
            ticket.expires
        ));
    }
    let Some(at) = &ticket.at else {
        let direct = ticket.addresses.iter().map(address::direct);
        let addresses = direct.map(|address| address.to_string()).collect();
        return RoomReason::IssuerUnreachable { addresses }.into();
    };
    Code::Timeout.error(format_args!(
        "the ticket's issuer has not reached this machine at {}, and this node listens on port {}. \
         The issuer's node must be running, and that address must lead here, over UDP or TCP; \
         then try again with the same ticket.",
        printable(at),
        node.net.network().port
    ))
}

fn record_admission(node: &Node, ticket: &Ticket, admission: Admission) -> Result<()> {
    // This node's first entry in the room says where it is, so it waits to know that.
    node.runtime.block_on(node.net.own_addresses());
    let mut state = node.lock();
    let own_addresses = node.net.addresses.borrow().clone();
    state.announce(own_addresses);
    let entered = LocalRecord::Entered {
        room: ticket.room,
        secret: admission
            .secret
            .map(|secret| state.seal_room_secret(ticket.room, &secret)),
        issuer: Some((
            ticket.issuer,
            ticket.addresses_as_text(),
            admission.assignment,
        )),
    };
    state.commit(vec![entered].into())
}

/// Waits for as long as entries keep arriving.
fn catch_up(cx: &Context, id: RoomId, patience: Duration) -> Result<()> {
    let caught_up = |state: &State| {
        let room = state.find_room(id)?;
        (room.joining.is_none() && !room.unsynced).then_some(())
    };
    let mut arrived = 0;
    let mut last_arrival = Instant::now();
    while cx.wait(REPORT_EVERY, caught_up)?.is_none() {
        let accepted = cx.node.lock().room(id)?.replica.accepted();
        if accepted > arrived {
            arrived = accepted;
            last_arrival = Instant::now();
        } else if last_arrival.elapsed() > patience {
            fail!(RoomReason::CatchUpStalled { room: id });
        }
        cx.progress::<Join>(arrived)?;
    }
    Ok(())
}

/// So that the first post is as quick as any.
fn make_first_key(state: &mut State, id: RoomId) -> Result<()> {
    if state.room(id)?.role() >= Some(Role::Member) {
        drop(state.sealer(id)?);
    }
    Ok(())
}
