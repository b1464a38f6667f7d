//! Judges a run by what the commands returned, and nothing else.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::Instant,
};

use parlor_crypto::Hash;

/// A node's name and a session's id.
pub type Session = (String, String);

#[derive(Clone)]
pub struct Post {
    pub id: String,
    pub text: String,
    pub by: Session,
    pub to: Option<Session>,
}

/// From the return of a claim until its holder stopped counting on it.
#[derive(Clone)]
pub struct Hold {
    pub item: String,
    pub by: Session,
    pub token: u64,
    pub from: Instant,
    pub until: Instant,
}

#[derive(Clone, Default)]
pub struct Record {
    /// Those that returned 0.
    pub posts: Vec<Post>,
    /// The id of each message that a session's hook printed.
    pub heard: HashSet<(Session, String)>,
    pub holds: Vec<Hold>,
    pub completed: Vec<(String, Instant)>,
    /// The hash of what was sent, and of what arrived.
    pub files: Vec<(Hash, Hash)>,
    /// What each remaining member reads at the end: ids and texts.
    pub timelines: BTreeMap<String, Vec<(String, String)>>,
}

impl Record {
    /// Every broken promise. A member that was removed is outside them.
    pub fn faults(&self) -> Vec<String> {
        let remains = |session: &Session| self.timelines.contains_key(&session.0);
        let posts = || self.posts.iter().filter(|post| remains(&post.by));
        let mut faults = Vec::new();
        let mut rule = |broken: bool, fault: &dyn Fn() -> String| faults.extend(broken.then(fault));

        // What the removed member wrote can be read only by those whom it trusted in time.
        let own = |timeline: &'_ [(String, String)]| -> Vec<String> {
            let ours: HashSet<&str> = posts().map(|post| post.id.as_str()).collect();
            timeline
                .iter()
                .filter(|(id, _)| ours.contains(id.as_str()))
                .map(|(id, _)| id.clone())
                .collect()
        };
        let first = self.timelines.values().next().map(|timeline| own(timeline));
        for (node, timeline) in &self.timelines {
            let mut copies = HashMap::<&str, Vec<&str>>::new();
            timeline
                .iter()
                .for_each(|(id, text)| copies.entry(text).or_default().push(id));
            for post in posts() {
                let found = copies.get(post.text.as_str()).cloned().unwrap_or_default();
                rule(found != [&post.id], &|| {
                    format!("not exactly once: {node} has {:?} as {found:?}", post.text)
                });
            }
            rule(Some(own(timeline)) != first, &|| {
                format!("another order on {node}")
            });
        }
        for (post, to) in posts().filter_map(|post| Some((post, post.to.clone().filter(remains)?)))
        {
            rule(
                !self.heard.contains(&(to.clone(), post.id.clone())),
                &|| format!("missed: {to:?} never heard {:?}", post.text),
            );
        }

        let mut by_item = BTreeMap::<&str, Vec<&Hold>>::new();
        self.holds
            .iter()
            .filter(|hold| remains(&hold.by) && hold.from < hold.until)
            .for_each(|hold| by_item.entry(&hold.item).or_default().push(hold));
        for (item, holds) in &mut by_item {
            holds.sort_by_key(|hold| hold.from);
            for (earlier, later) in holds
                .iter()
                .zip(&holds[1..])
                .filter(|(earlier, later)| earlier.by != later.by)
            {
                rule(later.from < earlier.until, &|| {
                    format!("two holders of {item}: {:?} and {:?}", earlier.by, later.by)
                });
                rule(later.token <= earlier.token, &|| {
                    format!("the token of {item} did not grow")
                });
            }
        }
        let mut seen = HashSet::new();
        for (task, when) in &self.completed {
            let again = by_item
                .get(task.as_str())
                .is_some_and(|holds| holds.iter().any(|hold| hold.from > *when));
            rule(!seen.insert(task) || again, &|| {
                format!("done again: {task}")
            });
        }
        for (sent, got) in &self.files {
            rule(sent != got, &|| format!("wrong file: {got} for {sent}"));
        }
        faults
    }

    /// Spoils a sound record in each way that matters, and sees the checker say so.
    pub fn show_that_planted_faults_are_caught(&self) {
        let remains = |session: &Session| self.timelines.contains_key(&session.0);
        let post = self
            .posts
            .iter()
            .find(|post| remains(&post.by) && post.to.as_ref().is_some_and(remains))
            .unwrap();
        let hold = self
            .holds
            .iter()
            .find(|hold| remains(&hold.by) && hold.from < hold.until)
            .unwrap();
        let plant = |fault: &str, spoil: &dyn Fn(&mut Record)| {
            let mut record = self.clone();
            spoil(&mut record);
            assert!(
                record.faults().iter().any(|found| found.starts_with(fault)),
                "the checker missed a planted fault: {fault}"
            );
        };
        plant("not exactly once", &|record| {
            record
                .timelines
                .values_mut()
                .last()
                .unwrap()
                .retain(|(id, _)| *id != post.id)
        });
        plant("not exactly once", &|record| {
            record
                .timelines
                .values_mut()
                .last()
                .unwrap()
                .push((String::new(), post.text.clone()))
        });
        plant("another order", &|record| {
            record.timelines.values_mut().last().unwrap().reverse()
        });
        plant("missed", &|record| {
            record.heard.retain(|(_, id)| *id != post.id)
        });
        plant("two holders", &|record| {
            record.holds.push(Hold {
                by: (hold.by.0.clone(), String::new()),
                ..hold.clone()
            })
        });
        plant("done again", &|record| {
            record.completed.push(record.completed[0].clone())
        });
        plant("wrong file", &|record| record.files[0].1 = Hash::default());
    }
}
