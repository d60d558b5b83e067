// Calls the server. Whatever goes wrong comes out as a Refusal, in words for a reader.
import { forTab } from "./kept.js";

// The server sends something every 15 seconds.
const SILENCE_MILLISECONDS = 40_000;
const UNREACHABLE = "The server cannot be reached. Check your connection.";
const PLAINLY = { 413: "That is too large to send.", too_many_runs: "The server is busy. Please try again in a moment." };
let key = forTab.get("key") ?? "";

export class Refusal extends Error {
  // With no status, the server was not reached.
  constructor(message, status = 0, code = "") {
    super(message);
    Object.assign(this, { status, code });
  }

  get mayPass() {
    return [0, 429, 503].includes(this.status) && this.code !== "daily_limit";
  }
}

export function useKey(given) {
  forTab.set("key", (key = given));
}

function unreachable() {
  throw new Refusal(UNREACHABLE);
}

async function request(method, path, body, signal) {
  if (!/^[ -~]*$/.test(key)) throw new Refusal("The key is wrong.", 401);
  const headers = { "X-Chat-Page": "1", ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { method, headers, signal, body: body && JSON.stringify(body) }).catch(unreachable);
  if (response.ok) return response;
  const { status } = response;
  const { message: told, code } = (await response.json().catch(() => null))?.error ?? {};
  if (!told && status >= 500) unreachable(); // a proxy, whose server is away
  throw new Refusal(PLAINLY[status] ?? PLAINLY[code] ?? told ?? `The server refused that (${status}).`, status, code);
}

export async function call(method, path, body) {
  return (await request(method, `chat/${path}`, body)).json().catch(unreachable);
}

export async function fetchFile(path) {
  return (await request("GET", path)).blob().catch(unreachable);
}

export async function* events(path, signal) {
  const silence = new AbortController();
  const patiently = (promise) => {
    const timer = setTimeout(() => silence.abort(), SILENCE_MILLISECONDS);
    return promise.finally(() => clearTimeout(timer));
  };
  const response = await patiently(request("GET", `chat/${path}`, undefined, AbortSignal.any([signal, silence.signal])));
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece; !(piece = await patiently(reader.read()).catch(unreachable)).done; ) {
    const frames = (rest + piece.value).split("\n\n");
    rest = frames.pop();
    for (const frame of frames) if (frame.startsWith("data: ")) yield JSON.parse(frame.slice(6));
  }
}
