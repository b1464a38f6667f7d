// Wakes the session on screen in OpenCode 1's terminal interface, which alone knows which one that is.
// `parlor agent setup` wrote this file, and overwrites it.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

/** @type {{program: string, node: string, env: Record<string, string>}} */
const PARLOR = { program: "parlor", node: "opencode", env: {} };
const LOOK_EVERY_MS = 250;

/**
 * @typedef {{role: string, agent?: string, model?: object}} Message
 * @param {{
 *   route: {current: {name: string, params?: {sessionID?: string}}},
 *   state: {session: {messages(id: string): Message[]}},
 *   client: {session: {promptAsync(request: object): Promise<unknown>}},
 *   lifecycle: {onDispose(act: () => void): void},
 * }} api
 */
async function tui({ route, state, client, lifecycle }) {
  const onScreen = () => (route.current.name === "session" ? route.current.params?.sessionID : undefined);

  /** @param {string} sessionID */
  const listen = (sessionID) => {
    const words = ["agent", "listen", "opencode", "--node", PARLOR.node, "--session", sessionID];
    const child = spawn(PARLOR.program, words, { env: { ...process.env, ...PARLOR.env }, stdio: ["pipe", "pipe", "ignore"] });
    child.on("error", () => {});
    createInterface({ input: child.stdout }).on("line", (text) => {
      if (onScreen() !== sessionID) return;
      // The turn keeps the user's last choice of agent and model, such as a plan that may not edit.
      const { agent, model } = state.session.messages(sessionID).findLast(({ role }) => role === "user") ?? {};
      client.session.promptAsync({ sessionID, agent, model, parts: [{ type: "text", text }] }).catch(() => {});
    });
    return { sessionID, child };
  };

  /** @type {ReturnType<typeof listen> | undefined} */
  let listener;
  const timer = setInterval(() => {
    const shown = onScreen();
    if (shown === listener?.sessionID) return;
    listener?.child.kill();
    listener = shown ? listen(shown) : undefined;
  }, LOOK_EVERY_MS);
  lifecycle.onDispose(() => {
    clearInterval(timer);
    listener?.child.kill();
  });
}

export default { id: "parlor-wake", tui };
