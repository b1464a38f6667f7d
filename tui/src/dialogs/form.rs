//! A few questions, whose answers make a job. If the job fails, the form is still there with the reason.

use std::time::Duration;

use parlor_api::{Code, Explain, Result, rooms::Member, text::listed, time::parse_duration};

use crate::{
    editor::Editor,
    jobs::{Job, JobId},
    styling::{PLAIN, Row, row},
};

type Submit = Box<dyn Fn(&[Field]) -> Result<Job>>;

pub struct Form {
    pub title: &'static str,
    pub intro: Vec<Row>,
    pub fields: Vec<Field>,
    /// The one that is being filled in.
    pub field: usize,
    pub error: Option<String>,
    /// While its job runs.
    pub job: Option<JobId>,
    submit: Submit,
}

pub struct Field {
    pub label: &'static str,
    /// Shown while it is empty.
    pub hint: String,
    pub editor: Editor,
    required: bool,
}

impl Form {
    /// `submit` gets the answers, trimmed, in the order of the fields.
    pub fn new<const N: usize>(
        title: &'static str,
        fields: [Field; N],
        submit: impl Fn([String; N]) -> Result<Job> + 'static,
    ) -> Self {
        let submit = move |fields: &[Field]| {
            submit(std::array::from_fn(|at| fields[at].answer().to_owned()))
        };
        Self {
            title,
            intro: Vec::new(),
            fields: fields.into(),
            field: 0,
            error: None,
            job: None,
            submit: Box::new(submit),
        }
    }

    /// Adds a paragraph above the fields.
    pub fn saying(self, text: impl AsRef<str>) -> Self {
        self.showing(row(text, PLAIN))
    }

    pub fn showing(mut self, row: Row) -> Self {
        self.intro.push(row);
        self
    }

    pub fn editor(&mut self) -> Option<&mut Editor> {
        if self.job.is_some() {
            return None;
        }
        Some(&mut self.fields.get_mut(self.field)?.editor)
    }

    /// `None` while it is busy, or if it has only moved to a field that needs an answer.
    pub fn submit(&mut self) -> Option<Result<Job>> {
        self.error = None;
        match self
            .fields
            .iter()
            .position(|field| field.required && field.answer().is_empty())
        {
            _ if self.job.is_some() => None,
            Some(empty) if empty == self.field => Some(Err(
                Code::Usage.error(format_args!("{} is needed.", self.fields[empty].label))
            )),
            Some(empty) => {
                self.field = empty;
                None
            }
            None => Some((self.submit)(&self.fields)),
        }
    }

    pub fn refused(self, cause: String) -> Self {
        Self {
            error: Some(cause),
            job: None,
            ..self
        }
    }
}

impl Field {
    pub fn optional(label: &'static str, hint: impl Into<String>) -> Self {
        Self {
            label,
            hint: hint.into(),
            editor: Editor::default(),
            required: false,
        }
    }

    pub fn required(label: &'static str, hint: impl Into<String>) -> Self {
        Self {
            required: true,
            ..Self::optional(label, hint)
        }
    }

    pub fn holding(self, text: impl Into<String>) -> Self {
        Self {
            editor: Editor::new(text),
            ..self
        }
    }

    fn answer(&self) -> &str {
        self.editor.text().trim()
    }
}

pub fn given(answer: String) -> Option<String> {
    Some(answer).filter(|answer| !answer.is_empty())
}

/// The items of an answer with commas in it.
pub fn items(answer: &str) -> Vec<String> {
    answer
        .split(',')
        .filter_map(|item| given(item.trim().to_owned()))
        .collect()
}

pub fn duration(answer: String) -> Result<Option<Duration>> {
    let parsed = given(answer)
        .map(|answer| parse_duration(&answer))
        .transpose();
    parsed.explain(Code::Usage, "that is not a length of time")
}

/// The hint of a field that takes a member.
pub fn names(members: &[Member]) -> String {
    listed(members.iter().filter_map(|member| member.who.alias.clone()))
}
