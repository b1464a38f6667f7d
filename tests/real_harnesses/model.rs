//! A model's HTTP API, whose every answer the test gives.

use std::{
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use serde_json::Value;
use tiny_http::{Header, Response, Server};

use crate::dialects::{self, Answer};

pub struct Model {
    pub url: String,
    requests: Receiver<Request>,
}

/// One step of an agent's turn. The harness waits until it is answered.
pub struct Request {
    pub body: Value,
    http: tiny_http::Request,
}

impl Model {
    /// What a harness asks on the side, such as a title, offers no tools and is answered here.
    pub fn start() -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let (url, (sender, requests)) =
            (format!("http://{}", server.server_addr()), mpsc::channel());
        thread::spawn(move || {
            for mut http in server.incoming_requests() {
                let request = Request {
                    body: serde_json::from_reader(http.as_reader()).unwrap_or_default(),
                    http,
                };
                if request.is_step() {
                    _ = sender.send(request)
                } else {
                    request.say("Noted.")
                }
            }
        });
        Self { url, requests }
    }

    pub fn request_within(&self, limit: Duration) -> Option<Request> {
        self.requests.recv_timeout(limit).ok()
    }
}

impl Request {
    fn is_step(&self) -> bool {
        let offers_tools = self.body["tools"]
            .as_array()
            .is_some_and(|tools| !tools.is_empty());
        offers_tools && !self.http.url().to_lowercase().contains("count")
    }

    /// All that the model is told, without the definitions of its tools.
    pub fn conversation(&self) -> String {
        ["messages", "input", "contents"]
            .iter()
            .filter_map(|key| self.body.get(key))
            .map(Value::to_string)
            .collect()
    }

    /// Checks how often the conversation has `text`.
    #[track_caller]
    pub fn holds(self, times: usize, text: &str) -> Self {
        let conversation = self.conversation();
        let end = &conversation
            [conversation.floor_char_boundary(conversation.len().saturating_sub(2500))..];
        assert_eq!(
            conversation.matches(text).count(),
            times,
            "{text:?} in ...{end}"
        );
        self
    }

    pub fn say(self, text: &str) {
        self.answer(Answer::Text(text));
    }

    pub fn answer(self, answer: Answer) {
        let response = match dialects::encode(self.http.url(), &self.body, &answer) {
            Some((kind, body)) => Response::from_string(body)
                .with_header(Header::from_bytes("content-type", kind).unwrap()),
            None => Response::from_string("").with_status_code(404),
        };
        _ = self.http.respond(response);
    }
}
