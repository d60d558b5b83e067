// All text is set with textContent, so nothing that a user or a model writes is read as HTML.
const $ = (id) => document.getElementById(id);
let key = "", flow, lastRun, waitingRun, running;

function element(tag, parent, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function show(className, textContent = "") {
  const line = element("p", $("log"), { className, textContent });
  line.scrollIntoView();
  return line;
}

async function call(path, body, signal) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const response = await fetch(path, { method: body ? "POST" : "GET", body: body && JSON.stringify(body), headers, signal });
  if (response.ok) return response;
  if (response.status === 401) [$("unlock").hidden, $("composer").hidden] = [false, true];
  const refusal = await response.json().catch(() => null);
  throw new Error(refusal?.error?.message ?? `The server answered ${response.status}.`);
}

async function* events(response) {
  let rest = "";
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let piece; !(piece = await reader.read()).done; ) {
    const frames = (rest + piece.value).split("\n\n");
    rest = frames.pop();
    for (const frame of frames) {
      const match = frame.match(/^event: (.*)\ndata: (.*)$/);
      if (match) yield [match[1], JSON.parse(match[2])];
    }
  }
}

function offer(texts) {
  $("offers").replaceChildren();
  for (const text of texts) element("button", $("offers"), { type: "button", textContent: text, onclick: () => send(text) });
}

function addField(name, schema, required) {
  const label = element("label", $("fields"), { textContent: name });
  const choices = schema.enum ?? (schema.type === "boolean" ? [true, false] : null);
  const box = element(choices ? "select" : "input", label, { name, required });
  if (choices) for (const choice of ["", ...choices]) element("option", box, { textContent: choice });
  else if (["integer", "number"].includes(schema.type)) Object.assign(box, { type: "number", step: schema.type === "number" ? "any" : 1 });
  if ("default" in schema) box.value = typeof schema.default === "object" ? JSON.stringify(schema.default) : schema.default;
}

function inputs() {
  const filled = [...$("fields").querySelectorAll("[name]")].filter((box) => box.value !== "");
  return Object.fromEntries(filled.map(({ name, value }) => {
    // The server reads text as the field's type, but for JSON, where text is a value too.
    const isJson = !flow.inputs.properties[name].type && /^\s*[[{]/.test(value);
    return [name, isJson ? JSON.parse(value) : value];
  }));
}

function attached(file) {
  return new Promise((resolve, reject) => Object.assign(new FileReader(), {
    onload: ({ target }) => resolve({ name: file.name, content: target.result.split(",")[1] ?? "" }),
    onerror: () => reject(new Error(`${file.name} cannot be read.`)),
  }).readAsDataURL(file));
}

async function started(message, signal) {
  if (waitingRun) return call(`runs/${waitingRun}/answer`, { answer: message, stream: true }, signal);
  const files = await Promise.all([...$("files").files].map(attached));
  return call("runs", { message, inputs: inputs(), user: $("user").value, after: lastRun, files, stream: true }, signal);
}

async function download(run) {
  const href = URL.createObjectURL(await (await call(`runs/${run}/export`)).blob());
  Object.assign(document.createElement("a"), { href, download: `${run.slice(0, 8)}.run.json` }).click();
}

function ended(run) {
  const results = Object.values(run.results);
  if (results.length > 1 || results.some((result) => result !== run.output)) show("flow", JSON.stringify(run.results, null, 2));
  if (run.error) show("error", [run.error.block, run.error.message].filter(Boolean).join(": "));
  if (run.status === "done") lastRun = run.run;
  if (run.status === "waiting") {
    waitingRun = run.run;
    if (run.questions[0].draft) show("question", run.questions[0].draft);
    show("question", run.questions[0].text);
    offer(run.questions[0].choices);
  }
  element("button", $("log"), {
    className: "run", textContent: `run ${run.run.slice(0, 8)}`, title: "Save this run, to open it in the editor",
    onclick: () => download(run.run).catch((error) => show("error", error.message)),
  }).scrollIntoView();
}

async function send(message) {
  if (running || !$("composer").reportValidity()) return;
  const controller = (running = new AbortController());
  [$("send").hidden, $("stop").hidden, $("message").value] = [true, false, ""];
  if (message) show("user", message);
  const reply = show("flow");
  let accepted = false, whole = false;
  try {
    const response = await started(message, controller.signal);
    [accepted, waitingRun, $("files").value] = [true, undefined, ""];
    offer([]);
    for await (const [kind, data] of events(response)) {
      if (kind === "step_started") reply.dataset.doing = data.block;
      if (kind === "text") reply.append(data.text), reply.scrollIntoView(false);
      if (kind === "ended") ended(data), (whole = true);
    }
    if (!whole) throw new Error("The connection closed before the run ended.");
  } catch (error) {
    if (reply.isConnected) show("error", controller.signal.aborted ? "Stopped." : error.message);
    if (!accepted) $("message").value ||= message;
  } finally {
    if (!reply.textContent) reply.remove();
    [running, $("send").hidden, $("stop").hidden] = [undefined, false, true];
    $("message").focus();
  }
}

function restart() {
  running?.abort();
  lastRun = waitingRun = undefined;
  $("log").replaceChildren();
  if (flow?.opening_statement) show("flow", flow.opening_statement);
  offer(flow?.suggestions ?? []);
}

async function open() {
  flow = await (await call("flow")).json();
  document.title = $("name").textContent = flow.name;
  [$("unlock").hidden, $("composer").hidden] = [true, false];
  $("fields").replaceChildren();
  for (const [name, schema] of Object.entries(flow.inputs.properties)) addField(name, schema, flow.inputs.required.includes(name));
  restart();
  $("message").focus();
}

$("composer").onsubmit = (event) => {
  event.preventDefault();
  if ($("message").value.trim() || (!waitingRun && ($("fields").children.length || $("files").files.length))) send($("message").value);
};
$("message").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("composer").requestSubmit();
};
$("unlock").onsubmit = (event) => {
  event.preventDefault();
  key = $("key").value.trim();
  open().catch((error) => show("error", error.message));
};
$("stop").onclick = () => running?.abort();
$("restart").onclick = $("user").onchange = restart;
open().catch((error) => $("unlock").hidden && show("error", error.message));
