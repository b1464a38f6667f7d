//! Claiming, renewing and releasing.

use std::time::{Duration, Instant};

use itertools::Itertools;
use parlor_api::{
    Result,
    claims::{Claim, ClaimView, Claimed, Release, Renew},
    fail,
    repository::Repository,
    text::{listed, quote_within},
    time::Time,
};
use parlor_crypto::Hash;
use parlor_sync::{
    EntryId, Role,
    claims::{Adopt, Answer, Holder, MAX_PATHS, Millis, Op, Outcome, Refusal, Value},
};

use super::{
    ClaimsState, aliases, ask::Asker, board::Viewer, boot_clock, handoff, matching, names,
    paths::Located, references::Title, stakes, timeline::Entry,
};
use crate::core::{Context, State};

const MAX_WORK: usize = 1024;
const MAX_WORKTREES: usize = 16;
const SHORTEST_TTL: Duration = Duration::from_millis(100);

/// What is asked for, with its words still in the clear.
pub struct Wish<'a> {
    pub name: Hash,
    pub work: &'a str,
    pub paths: &'a [Located],
    pub ttl: Option<Duration>,
    pub adopt: bool,
    pub task_after: Option<Option<EntryId>>,
}

pub fn claim(
    cx: &Context,
    Claim {
        room,
        work,
        paths,
        ttl,
        adopt,
        attempt,
    }: Claim,
) -> Result<Claimed> {
    let (asker, first) = Asker::begin(cx, &room, &attempt, ("claim", &work, &paths, ttl, adopt))?;
    if let Some(first) = first {
        return still_held(&asker, first);
    }
    if paths.len() > MAX_PATHS {
        fail!(
            TooLarge,
            "a claim can have {MAX_PATHS} paths. Claim a folder above them."
        );
    }
    let locate = |typed: &String| {
        cx.node
            .feature::<ClaimsState>()
            .repositories
            .locate(&cx.caller, typed)
    };
    let paths: Vec<Located> = paths.iter().map(locate).try_collect()?;
    let paths = paths
        .into_iter()
        .unique_by(|path| path.on_disk.clone())
        .collect_vec();
    // Read before the claim is looked for, so that a task which is finished in between is refused.
    let finished = asker.decided()?.last_finished();
    let Title {
        name,
        work,
        is_task,
    } = match (work.as_deref().map(str::trim), paths.first()) {
        (Some(work), _) if work.is_empty() || work.len() > MAX_WORK => {
            fail!(
                Usage,
                "--work takes 1 to {MAX_WORK} bytes, such as `gh:owner/repo#12`."
            )
        }
        (Some(work), _) => asker.title_of_work(work, adopt)?,
        (None, Some(first)) => asker.title_of_path(first)?,
        (None, None) => fail!(
            Usage,
            "say what to claim, with --work REF, --path PATH or both."
        ),
    };
    let wish = Wish {
        name,
        work: &work,
        paths: &paths,
        ttl,
        adopt,
        task_after: is_task.then_some(finished),
    };
    take(&asker, &wish)?.map_err(|refusal| asker.refusal(Outcome::Refused(refusal), name, &work))
}

pub fn length(ttl: Option<Duration>) -> Result<Option<Millis>> {
    if ttl.is_some_and(|ttl| ttl < SHORTEST_TTL) {
        fail!(
            Usage,
            "--ttl must be at least 100ms. Leave it out for a claim that does not expire."
        );
    }
    Ok(ttl.map(boot_clock::millis))
}

pub fn take(asker: &Asker, wish: &Wish) -> Result<Result<Claimed, Refusal>> {
    let started = Instant::now();
    loop {
        let before = asker.decided()?;
        let answer = asker.ask(request(asker, wish, &before)?)?;
        // The answer has brought the claim that was not examined.
        if answer.outcome != Outcome::Refused(Refusal::Unexamined) {
            return granted(asker, answer, &before);
        }
        if started.elapsed() >= asker.timeout {
            return Err(asker.unconfirmed(&[]));
        }
    }
}

fn request(asker: &Asker, wish: &Wish, decided: &Value) -> Result<Op> {
    let names = &asker.names;
    let is_work = names.work(wish.work) == wish.name;
    let aliases = match decided.claim(wish.name) {
        _ if is_work => names.work_aliases(wish.work),
        // Its words may be sealed against this node.
        Some(standing) => standing.label.aliases().to_vec(),
        None => aliases::of_name(wish.name),
    };
    let worktrees = worktrees(asker, wish, decided);

    let mut state = asker.cx.node.lock();
    let labeller = names::labeller(&mut state, asker.room)?;
    let mut want = labeller.want(
        names,
        wish.name,
        wish.work,
        &aliases,
        wish.paths,
        length(wish.ttl)?,
    );
    let work = is_work.then_some(wish.work);
    want.examined = Some(matching::examine(
        &state,
        state.room(asker.room)?,
        names,
        decided,
        work,
        wish.paths,
    ));
    want.task_after = wish.task_after;
    let label = names::SessionLabel {
        id: asker.session.id.clone(),
        name: asker.session_name.clone(),
    };
    let session = labeller.session(&state, &label, worktrees);
    let adopt = if wish.adopt {
        adoptable(asker, &state)?
    } else {
        Adopt::Nobody
    };
    Ok(Op::Claim {
        want,
        session,
        adopt,
    })
}

/// Where the session works on the claim, for the guard.
fn worktrees(asker: &Asker, wish: &Wish, decided: &Value) -> Vec<Hash> {
    let here = asker
        .cx
        .caller
        .folder
        .as_deref()
        .and_then(Repository::around)
        .map(|repository| repository.root);
    let roots = wish
        .paths
        .iter()
        .filter_map(|path| path.worktree.as_ref())
        .chain(&here);
    let earlier = decided
        .claim(wish.name)
        .filter(|own| asker.holds(own))
        .map(|own| names::worktrees(own));
    let worktrees = roots
        .map(|root| asker.names.worktree(root))
        .chain(earlier.unwrap_or_default());
    worktrees.unique().take(MAX_WORKTREES).collect()
}

/// The operator may take work from any session of the node, and an agent only from one that is not at it.
fn adoptable(asker: &Asker, state: &State) -> Result<Adopt> {
    if !asker.cx.caller.agent {
        return Ok(Adopt::Anybody);
    }
    let viewer = Viewer::new(&asker.cx.node, state, asker.room)?;
    let own = viewer
        .decided
        .claims()
        .filter(|claim| claim.node == state.me);
    let idle = own.filter(|claim| viewer.idle(claim).is_some());
    Ok(Adopt::Sessions(
        idle.filter_map(|claim| Some(claim.session()?.id))
            .unique()
            .collect(),
    ))
}

pub fn renew(
    cx: &Context,
    Renew {
        room,
        work,
        ttl,
        attempt,
    }: Renew,
) -> Result<Claimed> {
    let (asker, first) = Asker::begin(cx, &room, &attempt, ("renew", &work, ttl))?;
    if let Some(first) = first {
        return still_held(&asker, first);
    }
    let (ttl, name, before) = (length(ttl)?, asker.find(&work)?, asker.decided()?);
    let answer = asker.ask(Op::Renew {
        name,
        session: asker.session_id,
        ttl,
    })?;
    granted(&asker, answer, &before)?
        .map_err(|refusal| asker.refusal(Outcome::Refused(refusal), name, &work))
}

fn granted(asker: &Asker, answer: Answer, before: &Value) -> Result<Result<Claimed, Refusal>> {
    let (holding, already) = match (answer.outcome, answer.holding) {
        (Outcome::Granted { already, .. }, Some(holding)) => (holding, already),
        (Outcome::Refused(refusal), _) => return Ok(Err(refusal)),
        (other, _) => return Err(asker.refusal(other, Hash::default(), "")),
    };
    let (claim, decided, mut state) = (&holding.claim, asker.decided()?, asker.cx.node.lock());
    // The answer can be late, as after sleep, and by then another may have been given the claim.
    let now = boot_clock::now();
    if !holding.is_live(now) {
        fail!(
            Timeout,
            "not confirmed: by when the claim was agreed, its time had run out. Run the same command again, \
             with a longer --ttl if this keeps happening."
        );
    }
    let expires = holding
        .until
        .map(|until| Time::now().plus(Duration::from_millis(until - now)));
    let claimed = Claimed {
        claim: ClaimView {
            expires,
            ..asker.view(&state, claim)?
        },
        already,
    };
    let mut notes = vec![stakes::confirmed(&state, asker, claim, holding.until)];
    // A claim that took effect unconfirmed is news when it is first confirmed.
    if !already || !stakes::is_confirmed(&state, asker, claim)? {
        // Adopting, or taking up a handoff, also brings along whatever of this node's overlaps it.
        let others = before
            .claims()
            .filter(|old| old.node == state.me && !asker.holds(old) && old.name != claim.name);
        let along = others.filter_map(|old| decided.claim(old.name).filter(|new| asker.holds(new)));
        notes.extend(along.map(|new| {
            stakes::confirmed(
                &state,
                asker,
                new,
                holding.until.filter(|_| new.lease.is_some()),
            )
        }));
        let verb = match before
            .claim(claim.name)
            .filter(|old| old.node == state.me && !asker.holds(old))
        {
            Some(old) if matches!(old.holder, Holder::Reserved { .. }) => "took up",
            Some(old)
                if asker
                    .view(&state, old)?
                    .expires
                    .is_none_or(|end| !end.remaining().is_zero()) =>
            {
                "adopted"
            }
            _ => "claimed",
        };
        let view = &claimed.claim;
        let paths = (view.paths.len() > usize::from(view.paths.contains(&view.work)))
            .then(|| format!(" (paths: {})", listed(view.paths.iter().cloned())));
        let text = format!("{verb} {}{}", view.work, paths.unwrap_or_default());
        Entry::new(asker, "claim", view, text).queue(&asker.cx.node);
    }
    asker.conclude(&mut state, notes, &claimed);
    Ok(Ok(claimed))
}

/// Exit 0 must mean that the session holds the claim, so a repeat gives the first result only while it does.
fn still_held(asker: &Asker, first: Claimed) -> Result<Claimed> {
    asker.ask(Op::Read)?;
    let decided = asker.decided()?;
    let held = decided
        .claims()
        .any(|claim| asker.holds(claim) && claim.token.0 == first.claim.token);
    if !held
        || first
            .claim
            .expires
            .is_some_and(|end| end.remaining().is_zero())
    {
        let work = quote_within(&first.claim.work, 200).0;
        fail!(
            Refused,
            "the claim on {work} that this --op got has since ended or changed. Claim it with a new id."
        );
    }
    Ok(first)
}

pub fn release(
    cx: &Context,
    Release {
        room,
        work,
        force,
        attempt,
    }: Release,
) -> Result<ClaimView> {
    if force {
        cx.require_operator()?;
        Asker::new(cx, &room, Role::Admin, attempt.timeout())?;
    }
    let (asker, first) = Asker::begin(cx, &room, &attempt, ("release", &work, force))?;
    first.map_or_else(|| let_go(&asker, asker.find(&work)?, &work, force), Ok)
}

pub fn let_go(asker: &Asker, name: Hash, work: &str, force: bool) -> Result<ClaimView> {
    stakes::give_up(asker, name);
    let claim = match asker
        .ask(Op::Release {
            name,
            session: asker.session_id,
            force,
        })?
        .outcome
    {
        Outcome::Released(claim) => claim,
        other => return Err(asker.refusal(other, name, work)),
    };
    let mut state = asker.cx.node.lock();
    let view = asker.view(&state, &claim)?;
    let mut entry = Entry::new(asker, "release", &view, format!("released {}", view.work));
    if claim.holder == (Holder::Reserved { by: state.me }) {
        entry = Entry::new(
            asker,
            "release",
            &view,
            format!("withdrew the handoff of {}", view.work),
        )
        .to(claim.node, None);
    } else if !asker.holds(&claim) {
        entry = Entry::new(
            asker,
            "release",
            &view,
            format!("released {} by force", view.work),
        );
    }
    entry.queue(&asker.cx.node);
    asker.conclude(&mut state, vec![handoff::forget(asker.room, name)], &view);
    Ok(view)
}
