#!/usr/bin/env python3
"""Breaks each safety rule of the claims register in a copy of the source, and shows which checks fail.

Usage: sync/tests/claims/break_each_rule.py [WORD]   (only the faults whose name contains WORD)
Exits 1 if a fault goes unnoticed, or no longer applies to the source.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

# name, file in sync/src/claims, the rule as written, the rule broken
FAULTS = [
    ("a lost store still counts as its voter", "prepare.rs",
     "self.promises.contains_key(voter)", "self.has_heard(voter.node)",
     "accept.rs", "*known == voter) {\n            proposal.accepted.insert(voter);",
     "known.node == voter.node) {\n proposal.accepted.extend(proposal.value.voters.all().filter(|v| v.node == voter.node));"),
    ("ballots have no boot id", "prepare.rs", "boot: self.boot }", "boot: 0 }"),
    ("a lower ballot is accepted", "votes.rs", "delta.version.ballot < self.promised ||", ""),
    ("an accept is not a promise", "votes.rs", "self.promised = self.promised.max(value.version.ballot);", "",
     "votes.rs", "if delta.version > self.newest.version {", "if delta.version != self.newest.version {",
     "votes.rs", "if value.version > self.newest.version {",
     "if value.version > self.newest.version || matches!(record.change, Change::Accepted(_)) {"),
    ("values are ordered by sequence first", "ballot.rs",
     "pub(super) ballot: Ballot,\n    /// Counts from 1 under each ballot.\n    pub(super) sequence: u64,",
     "pub(super) sequence: u64, pub(super) ballot: Ballot,"),
    ("a promise is not synced", "votes.rs", "Change::Promised(_) | Change::Accepted(_))", "Change::Accepted(_))"),
    ("an accept is not synced", "votes.rs", "Change::Promised(_) | Change::Accepted(_))", "Change::Promised(_))"),
    ("prepare counts the remembered voters", "prepare.rs",
     "if !voters.is_quorum(", "if !self.votes.newest.voters.is_quorum("),
    ("a joint value needs only the old voters", "voters.rs",
     "self.sets().all(|set| is_majority(set, &agrees))", "is_majority(&self.current, &agrees)"),
    ("answers come from undecided values", "waiting.rs",
     "let decided = self.votes.decided.clone();", "let decided = self.votes.newest.clone();"),
    ("a refusal comes from a stale value", "waiting.rs", "&& decided.voters.is_quorum(had_nothing_newer)", ""),
    ("values keep no operation ids", "waiting.rs", "(Some(earlier), _) => Some(earlier.clone()),",
     "(Some(_), op) => rules::apply(value, &self.roster, self.me.node, waiting.id, op),",
     "waiting.rs", "waiting.outcome_in(last_batch).cloned()",
     "waiting.outcome_in(last_batch.filter(|v| **v == decided.version)).cloned()"),
    ("voters change without a joint value", "prepare.rs",
     "let next = Some(next).filter(|next| *next != voters.current);",
     "let voters = &Voters { current: next, ..voters.clone() }; let next = None;"),
    ("joint is entered before the new voters answer", "prepare.rs",
     "change.voters.clone().filter(answered)", "change.voters.clone()"),
    ("joint is left under any ballot", "prepare.rs", "value.voters = voters;",
     ("value.voters = voters; if prepare.highest.voters.next.is_some() "
     "{ value.voters.current = value.voters.next.take().unwrap(); }")),
    ("force starts no epoch", "prepare.rs", "if forced {", "if false {"),
    ("a ballot is kept without a decision", "accept.rs",
     "&& self.proposed == decided.version\n            && self.proposed == self.votes.newest.version", ""),
    ("a kept ballot skips judging an expiry", "accept.rs", "!self.must_check_expiry && !self.upkeep", "!self.upkeep",
     "accept.rs", "&& !self.votes.sees_lease_over(now)", ""),
    ("renewing does not stamp the lease", "rules.rs", "Lease { length, stamp: self.stamp }",
     "Lease { length, stamp: claim.lease.map_or(self.stamp, |lease| lease.stamp) }"),
    ("timers trust the clock across a reboot", "votes.rs",
     "votes.clock.id != clock_id || votes.time(now) < last", "false"),
    ("timers start again when a value is rewritten", "timers.rs",
     "at.saturating_sub_unsigned(*age).min(*started)", "at"),
    ("one voter's age ends a lease", "voters.rs", "ages.get(set.len() / 2)", "ages.first()"),
    ("leases end with no allowance for drift", "claim.rs",
     ".saturating_add(self.length / 500).saturating_add(50)", ""),
    ("a holder counts from the answer", "waiting.rs",
     "self.asked.saturating_add(lease.length)", "self.deadline.saturating_add(lease.length)"),
    ("a holder holds until its release is answered", "waiting.rs", "self.holdings.shorten(&early_end);", ""),
    ("a grant ignores the release that overtook it", "waiting.rs", "if related {", "if false {"),
    ("a grant ignores an earlier release that is still open", "waiting.rs", "waiting.overtaken_by.extend(&open);", ""),
    ("any round is believed", "register.rs", "round <= furthest &&", ""),
    ("a task is claimed without reading the chain", "rules.rs", "if read == head {", "if true {"),
    ("a folder does not cover its files", "claim.rs", " || other.ancestors.contains(&self.item)", ""),
    ("work is compared only as spelled", "claim.rs", "|| may_overlap(self.label.aliases(), label.aliases())", ""),
    ("paths are compared only as spelled", "claim.rs", "|| may_overlap(self.label.aliases(), other.label.aliases())", ""),
    ("a claim without aliases need not be read", "rules.rs", "self.check_examined(want, session)?;", ""),
]

ROOT = Path(__file__).resolve().parents[3]
COPY = ROOT / "target" / "broken-rules" / "source"
CARGO = shlex.split(os.environ.get("CARGO", "cargo"))


def any_layout(code: str) -> re.Pattern[str]:
    """Matches the code however rustfmt has broken it into lines."""
    tokens = re.findall(r"\w+|\S", code)
    return re.compile(r"\s*".join(r",?\s*}" if token == "}" else re.escape(token) for token in tokens))


def failures() -> list[str]:
    """The names of the tests that fail in the copy."""
    build = subprocess.run([*CARGO, "test", "-p", "parlor-sync", "--test", "claims", "--no-run"],
                           check=False, cwd=COPY, capture_output=True, text=True,
                           env={**os.environ, "CARGO_TARGET_DIR": str(COPY.parent / "target")})
    built = re.search(r"Executable .* \((.*)\)", build.stderr)
    if build.returncode or not built:
        sys.exit(build.stderr)
    binary = COPY / built[1]
    # Some faults keep two proposers busy for ever, so that a search never ends.
    with subprocess.Popen([binary], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as tests:
        try:
            output, _ = tests.communicate(timeout=60)
        except subprocess.TimeoutExpired:
            tests.kill()
            output, _ = tests.communicate()
    return re.findall(r"^test (\S+) \.\.\. FAILED", output, re.MULTILINE)


def main() -> None:
    shutil.rmtree(COPY, ignore_errors=True)
    shutil.copytree(ROOT, COPY, ignore=shutil.ignore_patterns("target", ".git"), copy_function=shutil.copyfile)
    if failed := failures():
        sys.exit(f"these fail with nothing broken: {failed}")
    unnoticed = 0
    for name, *edits in FAULTS:
        if sys.argv[1:] and sys.argv[1] not in name:
            continue
        files = [Path("sync/src/claims", file) for file in edits[::3]]
        for file, rule, broken in zip(files, edits[1::3], edits[2::3]):
            source = (COPY / file).read_text()
            pattern = any_layout(rule)
            if len(pattern.findall(source)) != 1:
                sys.exit(f"{name}: {file} does not hold this exactly once: {rule}")
            (COPY / file).write_text(pattern.sub(broken.replace("\\", r"\\"), source))
        failed = failures()
        groups = sorted({test.split("::")[0] for test in failed})
        print(f"{name}: {'caught by ' + ', '.join(groups) if failed else 'NOT NOTICED'}", flush=True)
        unnoticed += not failed
        for file in files:
            shutil.copyfile(ROOT / file, COPY / file)
    sys.exit(1 if unnoticed else 0)


if __name__ == "__main__":
    main()
