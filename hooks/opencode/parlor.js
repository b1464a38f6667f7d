// Brings Parlor's rooms into OpenCode 1 and 2, by turning their events into calls of `parlor agent hook`.
// `parlor agent setup` wrote this file, and overwrites it.

import { execFile } from "node:child_process";

/** @type {{program: string, node: string, env: Record<string, string>}} */
const PARLOR = { program: "parlor", node: "opencode", env: {} };
const PATIENCE_MS = 5000;

/**
 * @typedef {"UserPromptSubmit" | "PostToolUse" | "Stop" | "SessionEnd"} EventName
 * @typedef {{parentID?: string}} SessionInfo
 * @typedef {{sessionID: string}} InSession
 * @typedef {{type: string, text?: string, id?: string, sessionID?: string, messageID?: string, synthetic?: boolean}} Part
 */

/**
 * Never throws, since that would fail the user's turn.
 * @param {object} event
 * @returns {Promise<string | undefined>} what the model is to be told
 */
function runHook(event) {
  return new Promise((resolve) => {
    const words = ["agent", "hook", "opencode", "--node", PARLOR.node];
    const options = { env: { ...process.env, ...PARLOR.env }, timeout: PATIENCE_MS };
    const hook = execFile(PARLOR.program, words, options, (_error, printed) => {
      try {
        const output = JSON.parse(printed);
        resolve(output.reason ?? output.hookSpecificOutput.additionalContext);
      } catch {
        resolve(undefined);
      }
    });
    hook.stdin?.on("error", () => {}).end(JSON.stringify(event));
  }).catch(() => undefined);
}

/**
 * A subagent has a session of its own, and acts as the one that started it.
 * @param {string} cwd
 * @param {(id: string) => Promise<SessionInfo | undefined>} describe
 */
function sessions(cwd, describe) {
  /** @type {Map<string, string>} */
  const roots = new Map();
  /** @type {(id: string) => Promise<string>} */
  const rootOf = async (id) => {
    const known = roots.get(id);
    if (known) return known;
    const parent = (await describe(id).catch(() => undefined))?.parentID;
    const root = parent ? await rootOf(parent) : id;
    roots.set(id, root);
    return root;
  };
  /** @type {(name: EventName, id: string, prompt?: string) => Promise<string | undefined>} */
  const fire = async (name, id, prompt) => {
    const root = await rootOf(id);
    return runHook({ hook_event_name: name, session_id: root, agent_id: root === id ? undefined : id, cwd, prompt });
  };
  return { rootOf, fire };
}

/**
 * OpenCode 1.
 * @param {{directory: string, client: {session: {
 *   get(request: {path: {id: string}}): Promise<{data?: SessionInfo}>,
 *   prompt(request: {path: {id: string}, body: object}): Promise<unknown>,
 * }}}} input
 */
async function server({ directory, client }) {
  const { rootOf, fire } = sessions(directory, async (id) => (await client.session.get({ path: { id } })).data);
  /** What the user chose for each session's turn, which a message of ours must not reset. @type {Map<string, object>} */
  const choices = new Map();
  return {
    /** @type {(input: InSession & {variant?: string}, output: {message: {id: string, agent?: string, model?: object}, parts: Part[]}) => Promise<void>} */
    "chat.message": async ({ sessionID, variant }, { message, parts }) => {
      choices.set(sessionID, { agent: message.agent, model: message.model, variant });
      const text = await fire("UserPromptSubmit", sessionID, parts[0]?.text);
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}p`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text });
    },
    /** @type {(input: InSession & {tool: string}, output: {args: Record<string, unknown>}) => Promise<void>} */
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (tool.startsWith("parlor_")) args.parlor_session = await rootOf(sessionID);
    },
    /** @type {(input: InSession, output?: {output?: string, content?: Part[]}) => Promise<void>} */
    "tool.execute.after": async ({ sessionID }, output) => {
      const text = output && (await fire("PostToolUse", sessionID));
      if (!text) return;
      if (output.content) output.content.push({ type: "text", text });
      else output.output = `${output.output ?? ""}\n\n${text}`;
    },
    // The last moment at which a message still joins the turn: `opencode run` exits once the session is idle.
    /** @type {(input: InSession) => Promise<void>} */
    "experimental.text.complete": async ({ sessionID }) => {
      const text = await fire("Stop", sessionID);
      const body = { ...choices.get(sessionID), noReply: true, parts: [{ type: "text", text }] };
      if (text) await client.session.prompt({ path: { id: sessionID }, body }).catch(() => {});
    },
    /** @type {(input: Partial<InSession>, output: {env: Record<string, string>}) => Promise<void>} */
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = await rootOf(sessionID);
    },
    /** @type {(input: {event: {type: string, properties: {info: SessionInfo & {id: string}}}}) => Promise<void>} */
    event: async ({ event }) => {
      if (event.type === "session.deleted" && !event.properties.info.parentID) {
        await fire("SessionEnd", event.properties.info.id);
      }
    },
  };
}

/**
 * OpenCode 2.
 * @typedef {(name: string, act: (event: InSession & {prompt?: {text: string}}) => Promise<void>) => Promise<unknown>} Hook
 * @param {{location: {directory: string}, tool: {hook: Hook}, session: {
 *   hook: Hook,
 *   get(request: InSession): Promise<SessionInfo>,
 *   synthetic(request: InSession & {text: string, resume: boolean}): Promise<unknown>,
 * }}} context
 */
async function setup({ location, session, tool }) {
  const { fire } = sessions(location.directory, (sessionID) => session.get({ sessionID }));
  /** @type {(name: EventName) => Parameters<Hook>[1]} */
  const deliver = (name) => async (event) => {
    const text = await fire(name, event.sessionID, event.prompt?.text);
    // It only ever joins a turn: the background server would also start one in a session that nobody has open.
    if (text) await session.synthetic({ sessionID: event.sessionID, text, resume: false }).catch(() => {});
  };
  await session.hook("prompt", deliver("UserPromptSubmit"));
  await tool.hook("execute.after", deliver("PostToolUse"));
  await session.hook("experimental.idle", deliver("Stop"));
}

export default { id: "parlor", server, setup };
