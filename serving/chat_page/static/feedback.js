// Thumbs and a comment. A thumb is stored at once, since many never write a word.
import { announce, button, element, iconButton, notify } from "./dom.js";
import { call } from "./server.js";

const PROMPTS = { up: "What was good? (optional)", down: "What was wrong? (optional)" };

export function feedbackBar(stored, runPath, maxLength) {
  const thumbs = { up: iconButton("up", "Good answer", () => rate("up")), down: iconButton("down", "Bad answer", () => rate("down")) };
  const note = element("span", { className: "note" });
  const comment = element("textarea", { rows: 2, maxLength });
  const actions = element("div", { className: "actions" }, element("button", { className: "primary" }, "Send comment"), button("Close", close), button("Take the mark back", takeBack, "link"));
  const form = element("form", { className: "comment", hidden: true, onsubmit: send }, comment, actions);

  function draw() {
    for (const [rating, thumb] of Object.entries(thumbs)) thumb.ariaPressed = stored?.rating === rating;
    note.textContent = stored?.comment ? `You wrote: ${stored.comment}` : "";
  }

  async function store(feedback) {
    try {
      await call("POST", `${runPath}/feedback`, feedback ?? { rating: null });
    } catch (error) {
      notify(`Your feedback was not saved. ${error.message}`);
      return false;
    }
    notify();
    announce(feedback ? "Thank you. Your feedback is saved." : "Your feedback is taken back.");
    stored = feedback;
    draw();
    return true;
  }

  async function rate(rating) {
    if (stored?.rating !== rating && !(await store({ rating, comment: stored?.comment ?? "" }))) return;
    comment.value ||= stored.comment;
    form.hidden = false;
    comment.placeholder = comment.ariaLabel = PROMPTS[rating];
    comment.focus();
  }

  async function takeBack() {
    const thumb = thumbs[stored.rating];
    if (!(await store(null))) return;
    comment.value = "";
    form.hidden = true;
    thumb.focus();
  }

  async function send(event) {
    event.preventDefault();
    if (await store({ rating: stored.rating, comment: comment.value.trim() })) close();
  }

  function close() {
    form.hidden = true;
    thumbs[stored.rating].focus();
  }

  draw();
  return element("div", { className: "feedback" }, thumbs.up, thumbs.down, note, form);
}
