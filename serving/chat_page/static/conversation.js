// The conversation on show. The server holds it; this asks, and draws what it is told.
import { $, announce, notify } from "./dom.js";
import { forTab } from "./kept.js";
import { keepingPlace, toEnd } from "./scrolling.js";
import { Refusal, call, events } from "./server.js";
import { TurnView } from "./turn.js";

const RECONNECT_MILLISECONDS = 1500;
const OWNER_MILLISECONDS = 3000;
const LOST = "The connection was lost. Trying to reconnect…";

export class Conversation {
  views = [];
  // Nothing can be sent until its turns are known, nor while a request is out.
  isLoaded = false;
  isCalling = false;
  closing = new AbortController();
  watching = new AbortController();

  constructor(id, page, onChange) {
    Object.assign(this, { id, page, path: `conversations/${id}` });
    this.changed = () => this.isOpen && onChange();
    $("turns").replaceChildren();
    $("earlier").hidden = true;
    $("earlier").onclick = () => this.loadEarlier();
    this.opening = this.load();
    this.awaitOwner();
  }

  get isOpen() {
    return !this.closing.signal.aborted;
  }

  get last() {
    return this.views.at(-1)?.turn;
  }

  close() {
    this.closing.abort();
  }

  tell(text, retry) {
    if (this.isOpen) notify(text, retry);
  }

  async load() {
    const { turns, has_earlier } = await call("GET", this.path);
    if (!this.isOpen) return;
    this.watching.abort();
    this.views = turns.map((turn) => new TurnView(turn, this));
    $("turns").replaceChildren(...this.views.map((view) => view.element));
    $("earlier").hidden = !has_earlier;
    this.isLoaded = true;
    this.changed();
    toEnd();
    if (this.last?.status === "running") this.watch(this.views.at(-1));
  }

  async loadEarlier() {
    const [first] = this.views;
    try {
      const { turns, has_earlier } = await call("GET", `${this.path}?before=${first.turn.run}`);
      if (!this.isOpen || first !== this.views[0]) return; // a second click, or the turns were loaded anew
      const views = turns.map((turn) => new TurnView(turn, this));
      this.views.unshift(...views);
      if (!has_earlier) first.element.focus({ preventScroll: true });
      keepingPlace(first.element, () => {
        $("turns").prepend(...views.map((view) => view.element));
        $("earlier").hidden = !has_earlier;
      });
    } catch (error) {
      this.tell(error.message, error.mayPass && (() => this.loadEarlier()));
    }
  }

  // The owner answers in another program, so the server is asked from time to time.
  async awaitOwner() {
    while (this.isOpen) {
      await new Promise((resolve) => setTimeout(resolve, OWNER_MILLISECONDS));
      for (const view of this.views.filter(({ turn }) => turn.waits_for_owner && !document.hidden)) {
        const turn = await call("GET", view.path).catch(() => view.turn); // the next try may get through
        if (!this.isOpen || turn.status === "running" || turn.at === view.turn.at) continue;
        view.show(turn);
        announce(view.spoken);
        this.changed();
      }
    }
  }

  // Each of these says whether the server has taken it.
  async send(message, prepare, again) {
    const after = this.last?.run ?? null;
    const sending = async () => call("POST", this.path, { after, message, ...(await prepare()) });
    // A first try may have arrived, though its answer did not.
    const next = () => this.views[this.views.findIndex(({ turn }) => turn.run === after) + 1];
    return this.act(sending, again, () => next()?.turn.message === message);
  }

  async answer(view, body, again = () => this.answer(view, body)) {
    this.leaveControlsOf(view);
    const taken = await this.act(() => call("POST", `${view.path}/answer`, body), again);
    if (taken) forTab.drop(`unsent ${this.id} ${view.turn.run}`);
    return taken;
  }

  retry(view) {
    this.leaveControlsOf(view);
    return this.act(() => call("POST", `${view.path}/retry`), () => this.retry(view));
  }

  stop() {
    call("POST", `${this.path}/stop`).catch((error) => this.tell(error.message));
  }

  // The focus must not be lost with them, nor pass to the next question's.
  leaveControlsOf(view) {
    if (view.element.contains(document.activeElement)) view.element.focus({ preventScroll: true });
  }

  async act(request, again, hasArrived = () => false) {
    if (this.isCalling) return false;
    this.isCalling = true;
    this.tell();
    this.changed();
    try {
      this.take(await request());
      return true;
    } catch (error) {
      if (error.status === 409 || error.status === 404) await this.load().catch(() => {});
      if (hasArrived()) return true;
      this.tell(error.message, error.mayPass && again);
      return false;
    } finally {
      this.isCalling = false;
      this.changed();
    }
  }

  take(turn) {
    if (!this.isOpen) return;
    let view = this.views.find((each) => each.turn.run === turn.run);
    if (view) view.show(turn);
    else {
      this.views.push((view = new TurnView(turn, this)));
      $("turns").append(view.element);
    }
    toEnd();
    if (turn.status === "running") this.watch(view);
    else announce(view.spoken);
  }

  async watch(view) {
    this.watching = new AbortController();
    const signal = AbortSignal.any([this.closing.signal, this.watching.signal]);
    announce("Working");
    for (let isLost = false; view.turn.status === "running"; ) {
      try {
        for await (const turn of events(`${view.path}/events`, signal)) {
          if (signal.aborted) return;
          if (isLost) this.tell();
          isLost = false;
          view.show(turn);
        }
      } catch (error) {
        if (signal.aborted) return;
        if (!(error instanceof Refusal)) throw error;
        if (!error.mayPass) return this.load().catch(() => {}).then(() => this.tell(error.message));
        if (!isLost) this.tell(LOST);
        isLost = true;
      }
      if (view.turn.status === "running") await new Promise((resolve) => setTimeout(resolve, RECONNECT_MILLISECONDS));
    }
    announce(view.spoken);
    this.changed();
  }
}
