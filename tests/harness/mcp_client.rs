//! As much of an MCP client as the tests and the benchmark need.

use std::{io::Write, process::Command};

use serde_json::{Value, json};

use crate::support::Running;

pub struct Mcp {
    server: Running,
    sent: u64,
}

impl Mcp {
    pub fn start(server: &mut Command) -> Self {
        Self::start_as("test", server)
    }

    /// `name` is what the client calls itself.
    pub fn start_as(name: &str, server: &mut Command) -> Self {
        let mut client = Self {
            server: Running::start(server),
            sent: 0,
        };
        let about = json!({ "name": name, "version": "1" });
        client.request(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about }),
        );
        client.write(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        client
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        self.result()
    }

    pub fn send(&mut self, method: &str, params: Value) {
        self.sent += 1;
        self.write(
            json!({ "jsonrpc": "2.0", "id": self.sent, "method": method, "params": params }),
        );
    }

    pub fn cancel_last(&mut self) {
        let params = json!({ "requestId": self.sent });
        self.write(
            json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params }),
        );
    }

    /// The next reply or notification.
    pub fn message(&self) -> Value {
        self.server.json()
    }

    pub fn result(&self) -> Value {
        let mut reply = self.message();
        while reply.get("method").is_some() {
            reply = self.message();
        }
        reply
            .get("result")
            .unwrap_or_else(|| panic!("{reply}"))
            .clone()
    }

    fn write(&mut self, message: Value) {
        self.server
            .child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{message}\n").as_bytes())
            .unwrap();
    }
}
