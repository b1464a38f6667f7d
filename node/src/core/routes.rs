use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use parlor_api::{
    Access, Call, Code, Explain, Result,
    calls::{CallSchema, ListCalls},
    fail,
    time::LONGEST,
    wire::Response,
};

use super::Context;

/// Takes the arguments as JSON, and gives the line to answer with.
pub type Route = Box<dyn Fn(&Context, &[u8]) -> Result<Vec<u8>> + Send + Sync>;

/// Which function answers which call.
#[derive(Default)]
pub struct Routes {
    by_name: HashMap<&'static str, Route>,
    /// Shared with the route that lists them. A schema is made only when it is asked for.
    schemas: Arc<Mutex<Vec<MakeSchema>>>,
}

type MakeSchema = fn() -> CallSchema;

impl Routes {
    /// `answer` runs on the connection's own thread, and may block.
    pub fn add<C: Call>(
        &mut self,
        answer: impl Fn(&Context, C) -> Result<C::Reply> + Send + Sync + 'static,
    ) {
        let route = move |cx: &Context, arguments: &[u8]| {
            if C::ACCESS == Access::Operator {
                cx.require_operator()?;
            }
            let call: C = serde_json::from_slice(arguments)
                .explain(Code::Usage, "the request is malformed")?;
            if (LONGEST..Duration::MAX).contains(&call.waits()) {
                fail!(
                    Usage,
                    "that is too long to wait. Give less than a hundred years."
                );
            }
            serde_json::to_vec(&Response::<_, ()>::Ok(answer(cx, call)?))
                .explain(Code::Failed, "cannot answer")
        };
        self.by_name.insert(C::NAME, Box::new(route));
        self.schemas.lock().push(CallSchema::of::<C>);
    }

    /// Answers [`ListCalls`], also with the routes that are added later.
    pub fn add_listing(&mut self) {
        let schemas = self.schemas.clone();
        self.add(move |_: &Context, ListCalls| {
            let mut calls: Vec<CallSchema> = schemas.lock().iter().map(|make| make()).collect();
            calls.sort_by(|a, b| a.name.cmp(&b.name));
            Ok(calls)
        });
    }

    pub fn find(&self, call: &str) -> Option<&Route> {
        self.by_name.get(call)
    }
}
