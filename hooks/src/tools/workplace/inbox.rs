//! The tool `inbox`.

use parlor_api::{
    Client, Result,
    tools::inbox::Inbox,
    workplace::{self, Needs},
};

use crate::tools::{Arguments, results};

const DEFAULT_LIMIT: usize = 50;

impl Arguments for Inbox {
    const NAME: &str = "inbox";
    const READ_ONLY: bool = true;

    fn run(self, client: &mut Client) -> Result<String> {
        let inbox = client.call(&workplace::Inbox {
            room: self.room,
            limit: self.limit.unwrap_or(DEFAULT_LIMIT),
        })?;
        let messages = inbox
            .messages
            .iter()
            .map(|item| (&item.message, remark(item.owed)));
        let mut text = results::rows(client, messages)?;
        if inbox.more {
            text += "There are more: raise `limit`.";
        }
        Ok(text)
    }
}

fn remark(needs: Needs) -> &'static str {
    match needs {
        Needs::Answer => " (you owe an answer)",
        Needs::Ack => " (you owe an acknowledgement)",
        Needs::Read => "",
    }
}
