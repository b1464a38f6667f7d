use parlor_api::reasons::WorkReason;

pub fn remedy(reason: &WorkReason, parlor: &str) -> Option<String> {
    Some(match reason {
        WorkReason::NoSuchTask { room, .. } => {
            format!("`{parlor} room task list {}` lists them.", room.short())
        }
        WorkReason::NoTaskReady { open: 0, .. } | WorkReason::Overlap { .. } => return None,
        WorkReason::NoTaskReady { room, .. } => {
            format!(
                "`{parlor} room task list {}` says what each waits for.",
                room.short()
            )
        }
        WorkReason::TaskNotReady { .. } => "Take another with `task next`.".to_owned(),
        WorkReason::TaskReserved {
            for_this_node: true,
            ..
        } => "Take it with `task claim`.".to_owned(),
        WorkReason::TaskReserved { .. } => "Take another.".to_owned(),
        WorkReason::TaskInProgress {
            by_this_node: true, ..
        } => "Take it over with `task claim --adopt`.".to_owned(),
        WorkReason::TaskInProgress { .. } => "Ask its holder, or take another.".to_owned(),
        WorkReason::EmptyNote => "To remove a note, use `room note remove`.".to_owned(),
        WorkReason::NoteUnreadable { room, .. } => {
            format!(
                "`{parlor} room roster {}` says whose trust is missing.",
                room.short()
            )
        }
        WorkReason::IncompleteQuestion => "Give --to for whom to ask.".to_owned(),
        WorkReason::NoAnswer {
            room,
            id,
            trust_advice,
            ..
        } => {
            let read = format!("{parlor} room read {} --thread {id}", room.short());
            let mut remedy = format!("The question stays open: `{read}` shows a later answer.");
            for advice in trust_advice {
                remedy += &format!(" {advice}");
            }
            remedy
        }
    })
}
