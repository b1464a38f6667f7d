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
        let mut client = Self { server: Running::start(server), sent: 0 };
        let about = json!({ "name": "test", "version": "1" });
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
        self.write(json!({ "jsonrpc": "2.0", "id": self.sent, "method": method, "params": params }));
    }

    pub fn result(&self) -> Value {
        let reply = self.server.json();
        reply.get("result").unwrap_or_else(|| panic!("{reply}")).clone()
    }

    fn write(&mut self, message: Value) {
        self.server.child.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }
}
