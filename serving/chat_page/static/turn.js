// One message and all that came of it.
import { button, element, once, prose } from "./dom.js";
import { feedbackBar } from "./feedback.js";
import { fileList, save } from "./files.js";
import { forTab } from "./kept.js";

const WORDS = { yes: "Yes", no: "No" };
const WAITS_FOR_OWNER = "This needs an answer from the people who run this chat. The reply will appear here.";
const unseen = (text) => element("span", { className: "unseen" }, text);
const mine = (text) => element("p", { className: "mine" }, text);

function partView(part) {
  if (part.kind === "answer") return mine(WORDS[part.text] ?? part.text);
  if (part.kind === "reply") return prose(element("div", { className: "reply prose" }), part.html);
  const draft = part.draft && element("blockquote", { className: "draft" }, part.draft);
  return element("div", { className: "asked" }, prose(element("div", { className: "prose" }), part.html), draft);
}

function sourcesView(sources) {
  const items = sources.map(({ name, excerpt, url }) => {
    const title = url ? element("a", { href: url, target: "_blank", rel: "noopener noreferrer nofollow" }, name) : element("b", {}, name);
    return element("li", {}, title, excerpt && prose(element("div", { className: "prose" }), excerpt));
  });
  const summary = element("summary", {}, sources.length === 1 ? "1 source" : `${sources.length} sources`);
  return element("details", { className: "sources" }, summary, element("ol", {}, ...items));
}

// Only a page that is not open to all gets these.
function detailsView(details) {
  const items = details.map((text) => element("li", {}, text));
  return element("details", { className: "technical" }, element("summary", {}, "Technical details"), element("ul", {}, ...items));
}

function resultsView(results) {
  return element("dl", { className: "results" }, ...results.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

export class TurnView {
  shownParts = [];
  parts = element("div", { className: "stack" });
  ending = element("div", { className: "stack" });

  constructor(turn, conversation) {
    this.conversation = conversation;
    this.path = `${conversation.path}/runs/${turn.run}`;
    const words = turn.message || (turn.files.length ? "" : Object.values(turn.inputs).join(" · "));
    const sent = element("div", { className: "sent" }, fileList(turn.files, this.path, "Attached files"), words && mine(words));
    this.element = element("article", { className: "turn stack", tabIndex: -1 }, unseen("You:"), sent, unseen("Reply:"), this.parts, this.ending);
    this.show(turn);
  }

  get spoken() {
    const latest = this.shownParts.slice(this.shownParts.findLastIndex(({ part }) => part.kind === "answer") + 1);
    const told = this.ending.querySelectorAll(".results, .warning, .pending, .error span, .question .prose");
    return [...latest.map(({ view }) => view), ...told].map((view) => view.textContent).join(" ");
  }

  show(turn) {
    const isAsBefore = turn.status === "running" && this.turn?.status === "running";
    this.turn = turn;
    this.element.dataset.status = turn.status;
    this.showParts(turn.parts);
    if (!isAsBefore) this.ending.replaceChildren(...this.endingOf(turn).filter(Boolean));
  }

  showParts(parts) {
    for (const { view } of this.shownParts.splice(parts.length)) view.remove();
    parts.forEach((part, index) => {
      const shown = this.shownParts[index];
      if (shown && JSON.stringify(shown.part) === JSON.stringify(part)) return;
      const grows = shown?.part.kind === "reply" && part.kind === "reply";
      const view = grows ? prose(shown.view, part.html) : partView(part);
      if (!shown) this.parts.append(view);
      else if (!grows) shown.view.replaceWith(view);
      this.shownParts[index] = { part, view };
    });
  }

  endingOf(turn) {
    if (turn.status === "running") return [element("p", { className: "working" }, "Working")];
    const { page } = this.conversation;
    const retry = once(button("Try again", () => this.conversation.retry(this), "retry"));
    const exporting = page.exports && button(`Save run ${turn.run.slice(0, 8)}`, () => save(`runs/${turn.run}/export`, `${turn.run.slice(0, 8)}.run.json`), "link run");
    return [
      turn.results.length && resultsView(turn.results),
      turn.made.length && element("div", { className: "made" }, fileList(turn.made, this.path, "Files of the reply")),
      ...turn.notices.map((text) => element("p", { className: "warning" }, unseen("Warning: "), text)),
      turn.sources.length && sourcesView(turn.sources),
      turn.question && this.questionView(turn),
      turn.waits_for_owner && element("p", { className: "pending" }, WAITS_FOR_OWNER),
      turn.error && element("div", { className: `error ${turn.status}` }, element("span", {}, turn.error), turn.can_retry && retry),
      turn.details.length && detailsView(turn.details),
      turn.status !== "waiting" && element("div", { className: "under" }, feedbackBar(turn.feedback, this.path, page.limits.comment), exporting),
    ];
  }

  // Each control holds the place of the question that it was drawn for.
  questionView({ question, run, at }) {
    const text = prose(element("div", { className: "prose", id: `question-${run}` }), question.html);
    const view = element("div", { className: "question", role: "group" }, text);
    view.setAttribute("aria-labelledby", text.id);
    const choice = (label, answer, className) => once(button(label, () => this.conversation.answer(this, { at, ...answer() }), className));
    let choices = question.choices.map((answer) => choice(WORDS[answer] ?? answer, () => ({ answer })));
    if (question.draft !== undefined) {
      const name = `unsent ${this.conversation.id} ${run} ${at}`;
      const draft = element("textarea", { className: "draft", rows: 4, value: question.draft });
      const untouched = draft.value; // with the box's own line endings
      draft.value = forTab.get(name) ?? untouched;
      draft.oninput = () => forTab.set(name, draft.value);
      view.append(element("label", {}, element("small", {}, "Draft. You can edit it before you approve."), draft));
      choices = [
        choice("Approve", () => ({ answer: "yes", draft: draft.value === untouched ? null : draft.value }), "primary"),
        choice("Reject", () => ({ answer: "no" })),
      ];
    }
    if (choices.length) view.append(element("div", { className: "actions" }, ...choices));
    return view;
  }
}
