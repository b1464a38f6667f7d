//! Who may do what to a task. Each check fails with the code `Refused`.

use parlor_api::{Result, fail, reasons::WorkReason};
use parlor_sync::Role;

use super::{room_tasks::RoomTasks, summary::TaskSummary};

impl RoomTasks<'_> {
    pub fn require_open(&self, task: &TaskSummary) -> Result<()> {
        let Some(end) = self.end(task.id) else {
            return Ok(());
        };
        fail!(
            Refused,
            "task {} was {} by {}, which is final. Add a new task for what is left.",
            task.id,
            self.state_of(task),
            self.state.who(end.by)
        )
    }

    pub fn require_unclaimed(&self, task: &TaskSummary) -> Result<()> {
        let Some(claim) = self.claim(task) else {
            return Ok(());
        };
        let claim = self.claims.view(claim);
        let standing = claim.standing();
        let by_this_node = claim.holder.is_self();
        if self.handed_to(task).is_some() {
            fail!(WorkReason::TaskReserved {
                task: task.id,
                standing,
                for_this_node: by_this_node
            });
        }
        fail!(WorkReason::TaskInProgress {
            task: task.id,
            standing,
            by_this_node
        })
    }

    /// A task that nobody holds is for its assignee to decide on, or for its author or an admin.
    pub fn require_authority(&self, task: &TaskSummary) -> Result<()> {
        self.require_unclaimed(task)?;
        if let Some(assignee) = self.assignee(task)
            && assignee != self.state.me
            && !self.is_author_or_admin(task)
        {
            fail!(
                Refused,
                "task {} is assigned to {}. Ask that member, the task's author or an admin.",
                task.id,
                self.state.who(assignee)
            );
        }
        Ok(())
    }

    /// Whether its claim is free is for the register to say.
    pub fn require_startable(&self, task: &TaskSummary) -> Result<()> {
        self.require_open(task)?;
        if let Some(obstacle) = self.obstacle(task) {
            fail!(WorkReason::TaskNotReady {
                task: task.id,
                obstacle
            });
        }
        // A handoff outranks the assignee. Another's claim does not: it may have ended unheard of.
        let is_claimed_here = self
            .claim(task)
            .is_some_and(|claim| claim.node == self.state.me);
        if let Some(assignee) = self.assignee(task)
            && assignee != self.state.me
            && !is_claimed_here
        {
            self.require_unclaimed(task)?;
            fail!(
                Refused,
                "task {} is assigned to {}. Have it assigned to you, or take another.",
                task.id,
                self.state.who(assignee)
            );
        }
        Ok(())
    }

    pub fn require_abandonable(&self, task: &TaskSummary, session: &str) -> Result<()> {
        self.require_open(task)?;
        if self.is_held_by(task, session) {
            return Ok(());
        }
        self.require_unclaimed(task)?;
        if !self.is_assigned_here(task) {
            fail!(
                Refused,
                "task {} is neither started by this session nor assigned to this node, so there is \
                 nothing to give up.",
                task.id
            );
        }
        Ok(())
    }

    pub fn require_completable(&self, task: &TaskSummary, session: &str) -> Result<()> {
        self.require_open(task)?;
        if self.is_held_by(task, session) {
            return Ok(());
        }
        self.require_unclaimed(task)?;
        fail!(
            Refused,
            "task {} is {}, and not started by this session. Claim it first.",
            task.id,
            self.state_of(task)
        )
    }

    pub fn require_cancelable(&self, task: &TaskSummary, session: &str) -> Result<()> {
        self.require_open(task)?;
        if self.is_held_by(task, session) || self.is_author_or_admin(task) {
            return Ok(());
        }
        self.require_unclaimed(task)?;
        if !self.is_assigned_here(task) {
            fail!(
                Refused,
                "task {} is not this node's to cancel. Ask its author or an admin.",
                task.id
            );
        }
        Ok(())
    }

    fn is_author_or_admin(&self, task: &TaskSummary) -> bool {
        task.creator == self.state.me || self.room.role() >= Some(Role::Admin)
    }
}
