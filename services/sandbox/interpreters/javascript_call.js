// One call of `main`. The worker starts it, runs its timers, and asks for the report.

function shown(value) {
  if (typeof value !== "object" || value === null || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value, (_, part) => (part instanceof Map || part instanceof Set ? [...part] : part));
  } catch {
    return String(value); // it holds itself
  }
}

// No timer waits: they run in the order in which they fall due.
function installTimers() {
  const timers = new Map();
  let count = 0, elapsed = 0;
  globalThis.setTimeout = (action, delay, ...given) => {
    timers.set(++count, { id: count, due: elapsed + (+delay || 0), run: () => action(...given) });
    return count;
  };
  globalThis.clearTimeout = (id) => void timers.delete(id);
  return () => {
    if (!timers.size) return undefined;
    const next = timers.values().reduce((first, timer) => (timer.due < first.due ? timer : first));
    timers.delete(next.id);
    elapsed = next.due;
    return next.run;
  };
}

function prepare(text) {
  const { stringify } = JSON, request = JSON.parse(text), report = { output: "" };
  const given = (name) => () => {
    if (name in request) return request[name];
    report.wants ??= name;
    throw new Error(`wants the ${name}`);
  };
  const onRounded = (value) => { report.rounded ??= String(value); };
  let ending;
  const fail = (error) => {
    const line = /\bflow-code:(\d+)/.exec(error?.stack)?.[1];
    ending ??= { error: shown(error).slice(0, 2000), line: line && +line };
  };

  // These would tell the machine's time, or when garbage is collected.
  for (const name of ["Temporal", "Atomics", "SharedArrayBuffer", "WebAssembly", "WeakRef", "FinalizationRegistry"]) {
    delete globalThis[name];
  }
  installClock(given("clock"));
  installRandom(given("seed"));
  installLongNumbers(onRounded);
  installBase64();
  const nextTimer = installTimers();
  for (const name of ["log", "info", "warn", "error", "debug", "dir", "table"]) {
    console[name] = (...values) => {
      if (report.output.length >= request.max_printed) return;
      report.output = `${report.output}${values.map(shown).join(" ")}\n`.slice(0, request.max_printed);
    };
  }

  async function run() {
    const main = (0, eval)(`${request.code}\n;main\n//# sourceURL=flow-code`);
    const json = resultAsJson(await main(...JSON.parse(request.arguments).map(([value]) => value)), onRounded);
    ending ??= { json };
  }

  return {
    start: () => void run().catch(fail),
    runTimer() {
      const timer = ending ? undefined : nextTimer();
      try {
        timer?.();
      } catch (error) {
        fail(error);
      }
      return Boolean(timer);
    },
    report() {
      const never = { error: "main waits for a promise that nothing will settle." };
      return stringify({ ...report, output: report.output.toWellFormed(), ...(ending ?? never) });
    },
  };
}
