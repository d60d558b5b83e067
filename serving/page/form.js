// The flow's fields. Values go as they were typed, and the server reads them as their types.
import { $, element, notify } from "./dom.js";

const WORDS = { true: "Yes", false: "No" };
const FORMS = { list: 'A list, such as ["a", "b"]', time: "A duration, such as 90s" };

function boxFor(field) {
  const choices = field.type === "boolean" && !field.choices.length ? ["true", "false"] : field.choices;
  if (choices.length) {
    const options = choices.map((value) => element("option", { value }, (field.type === "boolean" && WORDS[value]) || value));
    return element("select", {}, !field.default && element("option", { value: "" }, "Choose…"), ...options);
  }
  if (field.type === "integer" || field.type === "number") {
    return element("input", { type: "number", step: field.type === "number" ? "any" : 1 });
  }
  return element("textarea", { rows: 1, placeholder: FORMS[field.type] ?? "" });
}

function faultOf({ field, box }) {
  if (box.validity.badInput || box.validity.stepMismatch) {
    return `${field.label} must be a ${field.type === "integer" ? "whole number" : "number"}.`;
  }
  return field.required && !box.value.trim() ? `${field.label} is missing.` : "";
}

function mark(row, fault) {
  row.fault.textContent = fault;
  row.box.ariaInvalid = Boolean(fault);
}

export class Form {
  constructor(fields, onChange) {
    this.rows = fields.map((field) => {
      const id = `field-${field.name}`;
      const box = Object.assign(boxFor(field), { id, required: field.required });
      const help = element("small", { id: `help-${id}` }, field.help);
      const fault = element("small", { id: `fault-${id}`, className: "fault" });
      const label = element("label", { htmlFor: id }, field.label, field.required && element("small", {}, " (required)"));
      const row = { field, box, fault, whole: element("div", {}, label, box, help, fault) };
      box.setAttribute("aria-describedby", `${help.id} ${fault.id}`);
      box.oninput = () => {
        if (row.fault.textContent) notify();
        mark(row, "");
        this.summarise();
        onChange();
      };
      return row;
    });
    $("fields").replaceChildren(...this.rows.map((row) => row.whole));
    $("form").hidden = !fields.length;
    // By focus and not by filling, so that it never folds under the hands of one who is still typing.
    $("message").onfocus = () => this.rows.some(faultOf) || this.fold();
  }

  get values() {
    return Object.fromEntries(this.rows.map(({ field, box }) => [field.name, box.value]));
  }

  fill(values, { open }) {
    for (const row of this.rows) {
      row.box.value = values?.[row.field.name] ?? row.field.default;
      mark(row, "");
    }
    $("form").open = (open && this.rows.length > 0) || this.rows.some(faultOf);
    this.summarise();
  }

  fold() {
    $("form").open = false;
  }

  // Tells each fault at its field, and goes to the first.
  check() {
    for (const row of this.rows) mark(row, faultOf(row));
    const first = this.rows.find(faultOf);
    if (first) {
      $("form").open = true;
      first.box.focus();
      first.whole.scrollIntoView({ block: "nearest" });
    }
    return this.rows.map(faultOf).filter(Boolean).join(" ");
  }

  summarise() {
    const shown = ({ field, box }) => `${field.label}: ${box.selectedOptions?.[0].text ?? box.value}`;
    $("filled").textContent = this.rows.filter(({ box }) => box.value).map(shown).join(" · ");
  }
}
