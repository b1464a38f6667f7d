//! Which tasks wait for which.

use foldhash::HashSet;
use parlor_api::text;
use parlor_sync::TaskId;
use petgraph::{algo, graphmap::DiGraphMap};

use super::{room_tasks::RoomTasks, summary::TaskSummary};

impl RoomTasks<'_> {
    /// A dependency on a canceled task is never met.
    pub fn unmet_dependencies<'a>(&'a self, task: &'a TaskSummary) -> impl Iterator<Item = TaskId> {
        task.depends_on
            .iter()
            .copied()
            .filter(|id| self.end(*id).is_none_or(|end| end.canceled))
    }

    pub fn describe_unmet_dependencies(&self, task: &TaskSummary) -> Option<String> {
        let name = |id: TaskId| match self.end(id) {
            Some(_) => format!("{id} (canceled)"),
            None => id.to_string(),
        };
        let unmet: Vec<String> = self.unmet_dependencies(task).map(name).collect();
        if unmet.is_empty() {
            None
        } else if self.is_in_cycle(task) {
            Some(format!(
                "a cycle of dependencies, through {}",
                text::listed(unmet)
            ))
        } else {
            Some(format!("waits for {}", text::listed(unmet)))
        }
    }

    /// Whether making `task` depend on `on` would close a cycle.
    pub fn would_make_cycle(&self, task: TaskId, on: TaskId) -> bool {
        if task == on {
            return true;
        }
        // The first test spares most calls the building of the graph.
        self.index.depended_on.contains(&task)
            && algo::has_path_connecting(&self.graph(), on, task, None)
    }

    fn is_in_cycle(&self, task: &TaskSummary) -> bool {
        if task.depends_on.contains(&task.id) {
            return true;
        }
        self.index.depended_on.contains(&task.id)
            && self
                .in_cycles
                .get_or_init(|| self.find_cycles())
                .contains(&task.id)
    }

    fn find_cycles(&self) -> HashSet<TaskId> {
        let components = algo::kosaraju_scc(&self.graph());
        components
            .into_iter()
            .filter(|tasks| tasks.len() > 1)
            .flatten()
            .collect()
    }

    /// An edge leads from each open task to each that it depends on.
    fn graph(&self) -> DiGraphMap<TaskId, ()> {
        self.open()
            .flat_map(|task| task.depends_on.iter().map(|on| (task.id, *on)))
            .collect()
    }
}
