// The message, its files and the form. They stay in place until the server has taken them, so nothing is retyped.
import { $, button, notify, once } from "./dom.js";
import { Attachments, encoded } from "./files.js";
import { Form } from "./form.js";
import { isResting, rest } from "./gestures.js";
import { forTab } from "./kept.js";

const box = $("message");
// There, Enter makes a new line, and the focus brings up a keyboard that hides half of the chat.
const isTouch = () => matchMedia("(pointer: coarse)").matches;

export class Composer {
  constructor(page) {
    this.page = page;
    this.attachments = new Attachments(page, () => {
      this.form.summarise();
      this.edited();
    });
    this.form = new Form(page.fields, this.attachments, () => this.edited());
    $("offers").replaceChildren(...page.suggestions.map((text) => once(button(text, () => this.suggest(text)))));
    $("composer").onsubmit = (event) => {
      event.preventDefault();
      this.submit();
    };
    $("stop").onclick = () => this.conversation.stop();
    box.oninput = () => this.edited();
    box.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229 || isTouch()) return;
      event.preventDefault();
      if (box.value.trim() || !isResting()) this.submit();
    };
  }

  get unsentName() {
    return `unsent ${this.conversation.id} message`;
  }

  turnTo(conversation) {
    this.conversation = conversation;
    this.attachments.turnTo(this.unsentName);
    box.value = forTab.get(this.unsentName)?.message ?? "";
    this.form.fill(forTab.get(this.unsentName)?.inputs, { open: false });
    this.update();
  }

  // Once the conversation is loaded.
  begin() {
    const { last } = this.conversation;
    const unsent = forTab.get(this.unsentName);
    this.form.fill(unsent?.inputs ?? last?.inputs, { open: !last });
    if (unsent?.files?.length && !this.attachments.files.length) {
      notify(`A reload does not keep files that were not sent. Please attach again: ${unsent.files.join(", ")}.`);
      this.edited();
    }
    if (!$("form").open && !isTouch() && document.activeElement !== $("user")) box.focus();
  }

  edited() {
    const files = this.attachments.files.map((file) => file.name);
    forTab.set(this.unsentName, { message: box.value, inputs: this.form.values, files });
  }

  update() {
    const { last, views, isLoaded, isCalling } = this.conversation;
    this.form.hasEarlierFiles = views.some(({ turn }) => turn.status === "done" && turn.files.length);
    const [isRunning, question] = [last?.status === "running", last?.question];
    const mustChoose = Boolean(question?.choices.length);
    const focused = document.activeElement;
    this.isReady = isLoaded && !isCalling && !isRunning && !mustChoose;
    box.placeholder = mustChoose ? "Answer above first" : question ? "Your answer" : "Message";
    $("send").ariaDisabled = !this.isReady;
    $("send").hidden = isRunning;
    $("stop").hidden = !isRunning;
    $("attach").disabled = Boolean(question);
    $("offers").hidden = !isLoaded || Boolean(last);
    if (focused.hidden) (isTouch() ? $("scroller") : box).focus();
  }

  suggest(text) {
    const wasTyping = box.value.trim();
    if (!wasTyping) box.value = text;
    this.submit(text);
    if (!isTouch() && !$("form").open) box.focus();
  }

  async submit(message = box.value) {
    const { conversation, unsentName } = this;
    if (!conversation.isLoaded) await conversation.opening.catch(() => {});
    if (!conversation.isOpen) return;
    const question = conversation.last?.question;
    if (question?.choices.length) return notify("Please answer the question above first, with its buttons.");
    if (!this.isReady) return;
    const files = question ? [] : this.attachments.files;
    const faults = question ? "" : this.form.check();
    if (faults) return notify(faults);
    const takesFormAlone = !question && this.page.fields.length && (!conversation.last || !this.page.reads_message);
    if (!message.trim() && !files.length && !takesFormAlone) return box.focus();
    rest();
    const inputs = this.form.values;
    const isTyped = message === box.value;
    const again = () => this.submit(isTyped ? box.value : message);
    const prepare = async () => ({ name: $("user").value, inputs, files: await Promise.all(files.map(encoded)) });
    const taken = question
      ? await conversation.answer(conversation.views.at(-1), { at: conversation.last.at, answer: message }, again)
      : await conversation.send(message, prepare, again);
    if (!taken) return;
    forTab.drop(unsentName);
    if (conversation !== this.conversation) return this.attachments.drop(unsentName);
    if (box.value.startsWith(message)) box.value = box.value.slice(message.length);
    this.attachments.remove(files);
    this.form.fold();
    this.edited();
  }
}
