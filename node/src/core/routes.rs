use std::{collections::HashMap, time::Duration};

use parlor_api::{Access, Call, Code, Explain, Result, fail, time::LONGEST, wire::Response};

use super::Context;

/// Takes the arguments as JSON, and gives the line to answer with.
pub type Route = Box<dyn Fn(&Context, &[u8]) -> Result<Vec<u8>> + Send + Sync>;

/// Which function answers which call.
#[derive(Default)]
pub struct Routes(HashMap<&'static str, Route>);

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
        self.0.insert(C::NAME, Box::new(route));
    }

    pub fn find(&self, call: &str) -> Option<&Route> {
        self.0.get(call)
    }
}
