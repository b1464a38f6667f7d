use std::{collections::HashMap, time::Duration};

use super::{
    Context,
    service::{self, Service},
};
use crate::{
    Code, Explain, Result,
    api::{Access, Call, wire::Response},
    clock::LONGEST,
    fail,
};

/// Takes the arguments as JSON, and gives the line to answer with.
type Route = Box<dyn Fn(&Context, &[u8]) -> Result<Vec<u8>> + Send + Sync>;

/// Which function answers which call.
#[derive(Default)]
pub struct Routes(HashMap<&'static str, Route>);

impl Routes {
    /// `answer` runs on the connection's own thread, and may block.
    pub fn add<C: Call>(&mut self, answer: impl Fn(&Context, C) -> Result<C::Reply> + Send + Sync + 'static) {
        let route = move |cx: &Context, arguments: &[u8]| {
            if C::ACCESS == Access::Operator {
                cx.require_operator()?;
            }
            let call: C =
                serde_json::from_slice(arguments).explain(Code::Usage, "the request is malformed")?;
            if (LONGEST..Duration::MAX).contains(&call.waits()) {
                fail!(Usage, "that is too long to wait. Give less than a hundred years.");
            }
            serde_json::to_vec(&Response::<_, ()>::Ok(answer(cx, call)?))
                .explain(Code::Failed, "cannot answer")
        };
        self.0.insert(C::NAME, Box::new(route));
    }

    pub(super) fn answer(&self, cx: &Context, call: &str, arguments: &[u8]) -> Result<Vec<u8>> {
        let Some(route) = self.0.get(call) else {
            let usual = || "Use the same version of Parlor throughout.".to_owned();
            let advice = service::current().map_or_else(usual, Service::advice);
            fail!(Version, "the daemon does not know the call {call:?}. {advice}")
        };
        route(cx, arguments)
    }
}
