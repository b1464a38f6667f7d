//! The joiner's side: redeeming a ticket, and catching up with the room.

use std::time::{Duration, Instant};

use parlor_api::{
    Result, fail,
    nodes::Configure,
    rooms::{Join, Joined},
    text,
};
use parlor_sync::{Role, RoomId};

use super::ticket::{Admission, Application, MAX_EXCHANGE, PROTOCOL, Rejection, Ticket};
use crate::{
    claims::ClaimsState,
    core::{Context, LocalRecord, Node, State},
    net::{OpenError, address, framing},
};

const REPORT_EVERY: Duration = Duration::from_millis(250);
/// How long to wait for the issuer to store this node's address, so that it can hand that on.
const HANDSHAKE: Duration = Duration::from_secs(2);

pub fn join(cx: &Context, Join { ticket, timeout }: Join) -> Result<Joined> {
    let (node, ticket) = (&cx.node, ticket.parse::<Ticket>()?);
    let id = ticket.room;
    if !is_full_member(&node.lock(), id) {
        if ticket.issuer == node.me {
            fail!(
                Usage,
                "this node issued that ticket itself. Ask another admin for one."
            );
        }
        let addresses: Vec<String> = ticket.addresses.iter().map(ToString::to_string).collect();
        let Admission { assignment, secret } = node.runtime.block_on(async {
            listen_at(node, &ticket).await?;
            let admission = apply(node, &ticket, &addresses, timeout).await?;
            announce_at(node, &ticket).await;
            Result::<_>::Ok(admission)
        })?;
        node.runtime.block_on(node.net.own_addresses());
        let mut state = node.lock();
        let own = node.net.addresses.borrow().clone();
        state.announce(own);
        let secret = secret.map(|secret| state.seal_room_secret(id, &secret));
        state.commit(
            vec![LocalRecord::Entered {
                room: id,
                secret,
                issuer: Some((ticket.issuer, addresses, assignment)),
            }]
            .into(),
        )?;
        drop(state);
        catch_up(cx, id, timeout)?;
        let mut state = node.lock();
        if state.room(id)?.role() >= Some(Role::Member) {
            drop(state.sealer(id)?);
        }
        drop(state);
        cx.wait(HANDSHAKE, |state| {
            let (room, link) = state
                .find_room(id)
                .zip(state.peers.link(id, &ticket.issuer))?;
            link.in_step(&room.replica, &state.rows(room)).then_some(())
        })?;
    }
    let mut state = node.lock();
    node.feature::<ClaimsState>().follow_or_warn(&mut state, id);
    let room = state.room(id)?;
    Ok(Joined {
        name: state.name(room),
        role: state.require(room, Role::Relay)?,
        gaps: state.gaps(room),
    })
}

/// A member whose room secret is missing or wrong gets it by redeeming a ticket again.
fn is_full_member(state: &State, id: RoomId) -> bool {
    state.find_room(id).is_some_and(|room| {
        room.role()
            .is_some_and(|role| role == Role::Relay || state.room_secret(room).is_ok())
    })
}

/// Moves to the port at which the issuer dials this node, unless the operator has chosen one.
async fn listen_at(node: &Node, ticket: &Ticket) -> Result<()> {
    let Some(at) = ticket
        .at
        .as_ref()
        .filter(|_| node.net.network().fixed_port.is_none())
    else {
        return Ok(());
    };
    let port = address::parse(at, None)?
        .iter()
        .find_map(|found| Some(address::parts(found)?.1));
    // That port may be another machine's, which forwards it to the one that this node has.
    if let Err(error) = node
        .net
        .configure(Configure {
            port,
            announce: None,
        })
        .await
    {
        tracing::warn!(%error, "cannot listen where the ticket's issuer dials");
    }
    Ok(())
}

/// A cloud machine does not know its public address, and the other members need it.
async fn announce_at(node: &Node, ticket: &Ticket) {
    let mut announce = node.net.network().announce;
    if let Some(at) = ticket.at.as_ref().filter(|at| !announce.contains(at)) {
        announce.push(at.clone());
        if let Err(error) = node
            .net
            .configure(Configure {
                port: None,
                announce: Some(announce),
            })
            .await
        {
            tracing::warn!(%error, "cannot announce where the ticket's issuer dials");
        }
    }
}

fn unanswered(node: &Node, ticket: &Ticket) -> String {
    let text = match &ticket.at {
        Some(at) => format!(
            "the ticket's issuer has not reached this machine at {at}, and this node listens on port {}. The \
             issuer's node must be running, and that address must lead here, over UDP or TCP",
            node.net.network().port
        ),
        None => format!(
            "the ticket's issuer does not answer at {}. Its node must be running and reachable from here (if it \
             is behind NAT and this machine is not, ask for a ticket made with `--at HOST:PORT`)",
            text::listed(
                ticket
                    .addresses
                    .iter()
                    .map(|found| address::direct(found).to_string())
            )
        ),
    };
    text::printable(&text).to_string()
}

async fn apply(
    node: &Node,
    ticket: &Ticket,
    addresses: &[String],
    timeout: Duration,
) -> Result<Admission> {
    let application = Application {
        token: ticket.token,
        card: node.identity.card(),
    };
    let attempts = async {
        loop {
            node.net.connect(ticket.issuer, addresses, timeout).await;
            match node.net.open(ticket.issuer, PROTOCOL).await {
                Err(error @ OpenError::Unsupported(_)) => {
                    fail!(
                        Version,
                        "cannot ask the ticket's issuer: {error}. Upgrade the older of the two."
                    )
                }
                Err(_) => {}
                Ok(mut stream) => {
                    _ = framing::write(&mut stream, &application).await;
                    if let Ok(verdict) =
                        framing::read::<Result<Admission, Rejection>>(&mut stream, MAX_EXCHANGE)
                            .await
                    {
                        return Ok(verdict);
                    }
                }
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    match tokio::time::timeout(timeout, attempts).await {
        Ok(Ok(Ok(admission))) => Ok(admission),
        Ok(Ok(Err(rejection))) => {
            fail!(
                Forbidden,
                "cannot join: {rejection}. Ask an admin of the room for a new ticket."
            )
        }
        Ok(Err(error)) => Err(error),
        Err(_) if ticket.expires.remaining().is_zero() => {
            fail!(
                Forbidden,
                "cannot join: the ticket expired at {}. Ask an admin of the room for a new one.",
                ticket.expires
            )
        }
        Err(_) => fail!(
            Timeout,
            "{}; then try again with the same ticket.",
            unanswered(node, ticket)
        ),
    }
}

/// Waits for as long as entries keep arriving.
fn catch_up(cx: &Context, id: RoomId, patience: Duration) -> Result<()> {
    let done = |state: &State| {
        state
            .find_room(id)
            .is_some_and(|room| room.joining.is_none() && !room.unsynced)
    };
    let (mut arrived, mut since) = (0, Instant::now());
    while cx
        .wait(REPORT_EVERY, |state| done(state).then_some(()))?
        .is_none()
    {
        let now = cx.node.lock().room(id)?.replica.accepted();
        if now > arrived {
            (arrived, since) = (now, Instant::now());
        } else if since.elapsed() > patience {
            let (parlor, id) = (cx.node.dir.command(), id.short());
            fail!(
                Timeout,
                "admitted, but the room has stopped arriving. It goes on by itself: see `{parlor} room status {id}`."
            );
        }
        cx.progress::<Join>(arrived)?;
    }
    Ok(())
}
