//! A model server on loopback that says what a script tells it to, in the dialect that it is asked in.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};

// The benchmarks take this file in by its path.
#[path = "rules.rs"]
pub mod rules;

/// What the server says that each request took.
pub const INPUT_TOKENS: u64 = 100;
pub const OUTPUT_TOKENS: u64 = 7;

#[derive(Clone)]
pub struct Request {
    /// How many came before it.
    pub number: usize,
    /// The request line and the headers, in lower case.
    pub head: String,
    pub body: Value,
}

pub enum Reply {
    /// Text, and tool calls with their arguments as they go on the wire.
    Says(String, Vec<(String, String)>),
    /// The stream ends after this text, without its last event.
    Cut(&'static str),
    Fails {
        status: u16,
        retry_after: Option<&'static str>,
        message: String,
    },
    /// An error with this status and body.
    Refuses(u16, Value),
    /// A stream of exactly these events.
    Streams(Vec<Value>),
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

pub fn say(text: impl Into<String>) -> Reply {
    Reply::Says(text.into(), Vec::new())
}

pub fn call(tool: &str, arguments: Value) -> Reply {
    calls([(tool, arguments)])
}

pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Reply {
    let calls = calls
        .into_iter()
        .map(|(tool, arguments)| (tool.to_owned(), arguments.to_string()));
    Reply::Says(String::new(), calls.collect())
}

impl Request {
    pub fn has(&self, text: &str) -> bool {
        self.body.to_string().contains(text)
    }

    pub fn path(&self) -> &str {
        self.head.split(' ').nth(1).unwrap_or_default()
    }

    /// Gemini has it in the path.
    pub fn model(&self) -> String {
        let in_path = || self.path().split_once("/models/")?.1.split(':').next();
        self.body["model"]
            .as_str()
            .or_else(in_path)
            .unwrap_or_default()
            .replace("%2d", "-")
    }

    /// The texts of the messages in this role, in OpenAI's dialect.
    pub fn texts(&self, role: &str) -> Vec<&str> {
        let messages = self.body["messages"].as_array().unwrap().iter();
        messages
            .filter(|message| message["role"] == role)
            .map(|message| message["content"].as_str().unwrap_or_default())
            .collect()
    }

    pub fn asked(&self) -> &str {
        self.texts("user").pop().unwrap()
    }

    /// The results of tools since the model was last spoken to.
    pub fn results(&self) -> Vec<&str> {
        let messages = self.body["messages"].as_array().unwrap();
        let turn = messages
            .rsplit(|message| message["role"] == "user")
            .next()
            .unwrap();
        turn.iter()
            .filter(|message| message["role"] == "tool")
            .map(|message| message["content"].as_str().unwrap())
            .collect()
    }

    pub fn is_from(&self, agent: &str) -> bool {
        self.texts("system")[0].starts_with(&format!("You are `{agent}`"))
    }

    pub fn tools(&self) -> Vec<&str> {
        self.body["tools"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|tool| tool["function"]["name"].as_str().unwrap())
            .collect()
    }
}

impl Server {
    pub fn start(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let script = Arc::new(script);
        let server = Self {
            url: format!("http://{}/v1", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = server.requests.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let script = script.clone();
                let requests = requests.clone();
                thread::spawn(move || serve(&stream, &*script, &requests));
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn last(&self) -> Request {
        self.requests().pop().unwrap()
    }
}

fn serve(
    mut stream: &TcpStream,
    script: &dyn Fn(&Request) -> Reply,
    requests: &Mutex<Vec<Request>>,
) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head)? > 2 {}
    let head = head.to_lowercase();
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let body = serde_json::from_reader(reader.take(length.unwrap_or(0)))?;
    let request = {
        let mut requests = requests.lock().unwrap();
        let request = Request {
            number: requests.len(),
            head,
            body,
        };
        requests.push(request.clone());
        request
    };
    let dialect = match request.head.lines().next().unwrap_or_default() {
        line if line.contains("/messages") => anthropic,
        line if line.contains(":streamgeneratecontent") => gemini,
        line if line.contains("/responses") => responses,
        _ => openai,
    };
    let events = match rules::refusal(&request).unwrap_or_else(|| script(&request)) {
        Reply::Says(text, calls) => dialect(&request, &text, &calls).concat(),
        Reply::Cut(text) => dialect(&request, text, &[])[0].clone(),
        Reply::Streams(events) => events.into_iter().map(event).collect(),
        Reply::Refuses(status, body) => {
            return stream.write_all(
                format!("HTTP/1.1 {status} No\r\nconnection: close\r\n\r\n{body}").as_bytes(),
            );
        }
        Reply::Fails {
            status,
            retry_after,
            message,
        } => {
            let retry = retry_after
                .map(|seconds| format!("retry-after: {seconds}\r\n"))
                .unwrap_or_default();
            let body = json!({ "error": { "message": message } });
            return stream.write_all(
                format!("HTTP/1.1 {status} No\r\n{retry}connection: close\r\n\r\n{body}")
                    .as_bytes(),
            );
        }
    };
    stream.write_all(
        format!("HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n{events}")
            .as_bytes(),
    )
}

fn event(data: Value) -> String {
    let name = data["type"]
        .as_str()
        .map(|name| format!("event: {name}\n"))
        .unwrap_or_default();
    format!("{name}data: {data}\n\n")
}

/// Each dialect gives the events up to the end of the text, and then the rest.
fn openai(request: &Request, text: &str, calls: &[(String, String)]) -> [String; 2] {
    let number = request.number;
    let delta = |delta: Value| event(json!({ "choices": [{ "delta": delta }] }));
    let call = |(index, (name, arguments)): (usize, &(String, String))| {
        let function = json!({ "name": name, "arguments": arguments });
        delta(
            json!({ "tool_calls": [{ "index": index, "id": format!("call{number}-{index}"), "function": function }] }),
        )
    };
    let usage = json!({ "prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS });
    let end = json!({ "choices": [{ "delta": {}, "finish_reason": "stop" }], "usage": usage, "x_groq": { "usage": usage } });
    [
        rules::reasoning_deltas(request)
            .into_iter()
            .chain([json!({ "content": text })])
            .map(delta)
            .collect(),
        calls.iter().enumerate().map(call).collect::<String>() + &event(end) + "data: [DONE]\n\n",
    ]
}

fn responses(request: &Request, text: &str, calls: &[(String, String)]) -> [String; 2] {
    let item = |(index, item): (usize, Value)| {
        event(json!({ "type": "response.output_item.done", "output_index": index, "item": item }))
    };
    let call = |(index, (name, arguments)): (usize, &(String, String))| {
        let id = format!("call{}-{index}", request.number);
        item((
            index + 2,
            json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments }),
        ))
    };
    let reasoning =
        json!({ "type": "reasoning", "encrypted_content": format!("sealed-{}", request.number) });
    let usage = json!({ "input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS });
    let response =
        json!({ "id": "r", "status": "completed", "model": request.model(), "usage": usage });
    [
        item((0, reasoning))
            + &event(json!({ "type": "response.output_text.delta", "delta": text })),
        calls.iter().enumerate().map(call).collect::<String>()
            + &event(json!({ "type": "response.completed", "response": response })),
    ]
}

fn anthropic(request: &Request, text: &str, calls: &[(String, String)]) -> [String; 2] {
    let number = request.number;
    let block = |block: Value, delta: Value| {
        event(json!({ "type": "content_block_start", "content_block": block }))
            + &event(json!({ "type": "content_block_delta", "delta": delta }))
            + &event(json!({ "type": "content_block_stop" }))
    };
    let call = |(name, arguments): &(String, String)| {
        block(
            json!({ "type": "tool_use", "id": format!("call{number}"), "name": name }),
            json!({ "partial_json": arguments }),
        )
    };
    let start = json!({ "type": "message_start", "message": { "usage": { "input_tokens": INPUT_TOKENS } } });
    let end = json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": { "output_tokens": OUTPUT_TOKENS } });
    let text = if text.is_empty() {
        String::new()
    } else {
        block(json!({ "type": "text" }), json!({ "text": text }))
    };
    let thinking = rules::signature(request).map(|signature| {
        block(
            json!({ "type": "thinking", "thinking": "let me see" }),
            json!({ "type": "signature_delta", "signature": signature }),
        )
    });
    [
        event(start) + &thinking.unwrap_or_default() + &text,
        calls.iter().map(call).collect::<String>()
            + &event(end)
            + &event(json!({ "type": "message_stop" })),
    ]
}

fn gemini(_request: &Request, text: &str, calls: &[(String, String)]) -> [String; 2] {
    let call = |(name, arguments): &(String, String)| json!({ "functionCall": { "name": name, "args": arguments.parse::<Value>().unwrap() } });
    let parts: Vec<Value> = calls
        .iter()
        .map(call)
        .chain([json!({ "text": "" })])
        .collect();
    let usage = json!({ "promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS });
    [
        event(json!({ "candidates": [{ "content": { "parts": [{ "text": text }] } }] })),
        event(
            json!({ "candidates": [{ "content": { "parts": parts }, "finishReason": "STOP" }], "usageMetadata": usage }),
        ),
    ]
}
