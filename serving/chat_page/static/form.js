// The flow's fields. Values go as they were typed, and the server reads them as their types.
import { $, element, notify } from "./dom.js";
import { accepting } from "./files.js";

const WORDS = { true: "Yes", false: "No" };
const FORMS = { list: 'A list, such as ["a", "b"]', time: "A duration, such as 90s" };
const NUMBERS = { integer: /^[-+]?\d+$/, number: /^[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?$/i };
// It is a thousand and more to some, and a little over one to others.
const AMBIGUOUS = /^[-+]?[1-9]\d{0,2},\d{3}$/;

function boxFor(field) {
  if (field.type === "file") return element("input", { type: "file", multiple: field.several, accept: accepting(field.kinds) });
  const choices = field.type === "boolean" && !field.choices.length ? ["true", "false"] : field.choices;
  if (choices.length) {
    const options = choices.map((value) => element("option", { value }, (field.type === "boolean" && WORDS[value]) || value));
    return element("select", {}, !field.default && element("option", { value: "" }, "Choose…"), ...options);
  }
  // A box of the type "number" would drop a comma unsaid. And a phone's keys for numbers have no minus sign.
  if (field.type in NUMBERS) return element("input", { autocomplete: "off" });
  return element("textarea", { rows: 1, placeholder: FORMS[field.type] ?? "" });
}

function numberFault({ label, type }, text) {
  if (!NUMBERS[type].test(text)) return `${label} must be a ${type === "integer" ? "whole number, such as 1200" : "number, such as 1200.50"}.`;
  return AMBIGUOUS.test(text) ? `${label} could mean two numbers. Write ${text.replace(",", "")} or ${text.replace(",", ".")}.` : "";
}

function mark(row, fault) {
  row.fault.textContent = fault;
  row.box.ariaInvalid = Boolean(fault);
}

export class Form {
  // A file field keeps its file for the whole conversation, so it is not asked for again.
  hasEarlierFiles = false;

  constructor(fields, attachments, onChange) {
    this.attachments = attachments;
    this.rows = fields.map((field) => {
      const id = `field-${field.name}`;
      const box = Object.assign(boxFor(field), { id, required: field.required });
      const help = element("small", { id: `help-${id}` }, field.help);
      const fault = element("small", { id: `fault-${id}`, className: "fault" });
      const label = element("label", { htmlFor: id }, field.label, field.required && element("small", {}, " (required)"));
      const row = { field, box, help, fault, whole: element("div", {}, label, box, help, fault) };
      box.setAttribute("aria-describedby", `${help.id} ${fault.id}`);
      box.oninput = () => {
        if (row.fault.textContent) notify();
        mark(row, "");
        if (field.type === "file") attachments.takeFrom(box, field);
        this.summarise();
        onChange();
      };
      return row;
    });
    $("fields").replaceChildren(...this.rows.map((row) => row.whole));
    $("form").hidden = !fields.length;
    // By focus and not by filling, so that it never folds under the hands of one who is still typing.
    $("message").onfocus = () => this.rows.some((row) => this.faultOf(row)) || this.fold();
  }

  get values() {
    return Object.fromEntries(this.rows.map((row) => [row.field.name, this.valueOf(row)]));
  }

  valueOf({ field, box }) {
    if (field.type === "file") return this.attachments.files.filter((file) => file.field === field).map((file) => file.name).join();
    const isSound = field.type in NUMBERS && !numberFault(field, box.value.trim());
    return isSound ? box.value.trim().replace(",", ".") : box.value;
  }

  faultOf(row) {
    const { field } = row;
    const text = this.valueOf(row).trim();
    if (text) return field.type in NUMBERS ? numberFault(field, text) : "";
    // The flow gives a file from the paper clip to a field that has none.
    const mayBeFilled = field.type === "file" && (this.hasEarlierFiles || this.attachments.files.some((file) => !file.field));
    return field.required && !mayBeFilled ? `${field.label} is missing.` : "";
  }

  fill(values, { open }) {
    for (const row of this.rows) {
      if (row.field.type !== "file") row.box.value = values?.[row.field.name] ?? row.field.default;
      mark(row, "");
    }
    $("form").open = (open && this.rows.length > 0) || this.rows.some((row) => this.faultOf(row));
    this.summarise();
  }

  fold() {
    $("form").open = false;
  }

  // Tells each fault at its field, and goes to the first.
  check() {
    for (const row of this.rows) mark(row, this.faultOf(row));
    const faulty = this.rows.filter((row) => row.fault.textContent);
    if (faulty.length) {
      $("form").open = true;
      faulty[0].box.focus();
      faulty[0].whole.scrollIntoView({ block: "nearest" });
    }
    return faulty.map((row) => row.fault.textContent).join(" ");
  }

  summarise() {
    const shown = (row) => `${row.field.label}: ${row.box.selectedOptions?.[0].text ?? this.valueOf(row)}`;
    $("filled").textContent = this.rows.filter((row) => this.valueOf(row)).map(shown).join(" · ");
    for (const row of this.rows.filter(({ field }) => field.type === "file")) row.help.textContent = this.valueOf(row);
  }
}
