use parlor_api::{
    NodeDir,
    agents::Provider,
    reasons::AgentReason::{self, *},
    text::listed,
};

const EXAMPLE_ADDRESS: &str = "http://127.0.0.1:8080/v1";

pub fn remedy(reason: &AgentReason, parlor: &str) -> Option<String> {
    Some(match reason {
        NoModelChosen { keys, harnesses } => choose_a_model(keys, harnesses),
        DefaultUnreadable { .. } => "Run `parlor agent default --clear`.".into(),
        NoModelName { provider } => format!("Name it with --llm-model, as {provider} calls it."),
        NoAddress => format!("Give it with --llm-base-url, such as {EXAMPLE_ADDRESS}."),
        BadAddress { .. } => format!("--llm-base-url takes an address such as {EXAMPLE_ADDRESS}."),
        SecretInAddress { variable } => format!("Put the key in {variable}."),
        NoKey { variable, .. } => format!("Set {variable} and run this again."),
        MalformedKey { variable } => format!("Set {variable} again."),
        HarnessMissing { .. } => "It is not on PATH. Install it, or use --llm-provider.".into(),
        HarnessHasOwnTools { .. } => {
            "--harness takes neither --allow-write, --allow-commands nor the role `overseer`."
                .into()
        }
        IntervalTooShort => "--every must be a second or more.".into(),
        IntervalNotProactive => "--every is for --exec-mode proactive.".into(),
        ReactiveHasNoTools => "Use --exec-mode autonomous.".into(),
        WorkspaceHoldsKeys { .. } => "Name a project's folder with --workspace.".into(),
        TrustRemoved {
            node,
            alias,
            fingerprint,
        } => {
            let parlor = NodeDir::command_for(node);
            format!("To give it again, run `{parlor} trust add {alias} {fingerprint}`.")
        }
        SenderNotTrusted {
            node,
            alias,
            fingerprint,
        } => {
            let parlor = NodeDir::command_for(node);
            format!("Run `{parlor} trust add {alias} {fingerprint}`.")
        }
        UnknownSender { .. } => "Give one of those to --accept-from.".into(),
        UnknownAgent { .. } => "For one on a node that is locked or detached, add --node.".into(),
        AgentNotInRoom { .. } | RoomNotJoined => "Add it with `agent join`.".into(),
        AlreadyRunning { .. } => "Follow it with `agent watch`.".into(),
        NotRunning { agent, .. } => format!("Start it again with `{parlor} agent resume {agent}`."),
        WasKilled => "Bring it back with `agent resume`.".into(),
        TooDeep { .. } | TooManyChildren { .. } => return None,
    })
}

fn choose_a_model(keys: &[(Provider, String)], harnesses: &[String]) -> String {
    let keys = keys
        .iter()
        .map(|(provider, variable)| format!("{variable} (--llm-provider {provider})"));
    let harnesses = harnesses
        .iter()
        .map(|harness| format!("{harness} (--harness {harness})"));
    format!(
        "Please say where the model is: --llm-provider ({}), --llm-base-url or --harness. Keys found: {}. \
         Harnesses found: {}. `parlor agent default` with the same options saves them for next time.",
        Provider::names(),
        listed(keys),
        listed(harnesses)
    )
}
