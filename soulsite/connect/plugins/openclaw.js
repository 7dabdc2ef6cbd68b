// Soulsite's plugin for OpenClaw. A turn that cannot be delivered waits in a private file.
import { randomUUID } from "node:crypto";
import { readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const MILLISECONDS = 2000, MAX_TEXT_CHARS = 250_000, MAX_WAITING_CHARS = 5_000_000, BATCH = 20;

const read = (path) => { try { return readFileSync(path, "utf8"); } catch { return ""; } };
const textOf = ({ content }) =>
  typeof content === "string" ? content : (content ?? []).flatMap((part) => part.text ?? []).join("\n");

function register(api) {
  const { folder } = api.pluginConfig, file = join(folder, "waiting.jsonl");
  const link = JSON.parse(read(join(folder, "link.json")));
  const waiting = () => read(file).split("\n").filter(Boolean);
  // OpenClaw may load a plugin once for each hook.
  const underWay = (globalThis[Symbol.for("soulsite.turns")] ??= new Map());

  const post = (route, body) =>
    fetch(`${link.url}/turns/${route}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${link.token}`, "Content-Type": "application/json", "X-Soulsite-Client": "openclaw" },
      body: JSON.stringify(body),
      redirect: "error",
      signal: AbortSignal.timeout(MILLISECONDS),
    }).then((reply) => (reply.ok ? reply.json() : null)).catch(() => null);

  function keep(lines) {
    while (lines.join("\n").length > MAX_WAITING_CHARS) lines.shift();
    if (!lines.length) return rmSync(file, { force: true });
    writeFileSync(`${file}.new`, lines.join("\n"), { mode: 0o600 });
    renameSync(`${file}.new`, file);
  }

  async function sendWaiting() {
    for (let sent; (sent = waiting().slice(0, BATCH)).length; ) {
      if (!(await post("after", { turns: sent.map((line) => JSON.parse(line)) }))) return false;
      keep(waiting().filter((line) => !sent.includes(line)));
    }
    return true;
  }

  api.on("before_prompt_build", async (event, context) => {
    const key = context.sessionKey ?? "", origin = context.inputProvenance?.kind ?? "external_user";
    if ((context.trigger ?? "user") !== "user" || origin !== "external_user" || /:subagent:/.test(key)) return;
    // OpenClaw's main session is its owner's. Any other sender has memories of their own.
    const group = /:(group|channel):/.test(key), sender = `${context.channel}:${context.senderId}`;
    const isOwner = link.me.includes(sender) || !(group || /:(direct|dm):/.test(key));
    const turn = {
      chat: `openclaw/${context.sessionId}`,
      person: isOwner ? "me" : sender.slice(0, 200),
      group,
      user: (event.currentUserMessage ?? event.prompt).slice(0, MAX_TEXT_CHARS),
      at: new Date(),
      id: (event.currentUserMessageId ?? context.runId ?? randomUUID()).slice(-150),
    };
    underWay.set(context.sessionId, turn);
    const instructions = read(join(context.workspaceDir ?? folder, "SOUL.md"));
    const told = (await sendWaiting()) && (await post("before", { ...turn, instructions }));
    return { prependContext: told?.memory || undefined, prependSystemContext: told?.soul || undefined };
  });

  api.on("agent_end", async (event, context) => {
    const turn = underWay.get(context.sessionId);
    if (!underWay.delete(context.sessionId)) return;
    const since = event.messages.slice(event.messages.findLastIndex((one) => one.role === "user") + 1);
    const said = event.success ? since.filter((one) => one.role === "assistant").map(textOf) : [];
    const assistant = said.filter(Boolean).join("\n\n").slice(0, MAX_TEXT_CHARS);
    keep([...waiting(), JSON.stringify({ ...turn, assistant })]);
    await sendWaiting();
  });
}

export default { id: "soulsite", name: "Soulsite", description: "Memory from a Soulsite server.", register };
