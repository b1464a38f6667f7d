//! The list of all calls, with their JSON Schemas.

use schemars::{JsonSchema, Schema, schema_for};
use serde::{Deserialize, Serialize};

use crate::{Access, Call, call};

/// Every call that the node answers, by name. The list is made from its routes, so none can be missing.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ListCalls;
call!(ListCalls, "api/calls", Anyone => Vec<CallSchema>);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CallSchema {
    pub name: String,
    pub operator_only: bool,
    pub arguments: Schema,
    pub reply: Schema,
    pub progress: Schema,
}

impl CallSchema {
    pub fn of<C: Call>() -> Self {
        Self {
            name: C::NAME.to_owned(),
            operator_only: C::ACCESS == Access::Operator,
            arguments: schema_for!(C),
            reply: schema_for!(C::Reply),
            progress: schema_for!(C::Progress),
        }
    }
}
