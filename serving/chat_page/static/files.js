// Files: those chosen for the next message, and those that a turn brought or made.
import { $, announce, button, element, iconButton, notify } from "./dom.js";
import { Refusal, fetchFile } from "./server.js";

// Not SVG, which is a document.
const PICTURE = /\.(png|jpe?g|gif|webp|bmp|avif)$/i;

function sizeText(bytes) {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 1e6 ? `${Math.round(bytes / 1000)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

function chip(file, name, content) {
  const item = element("li", {}, name, element("small", {}, file.refused ?? sizeText(file.size)));
  if (PICTURE.test(file.name) && !file.refused) {
    const show = (blob) => {
      const picture = element("img", { alt: "", src: URL.createObjectURL(blob) });
      picture.decode().then(() => item.prepend(picture), () => {}).finally(() => URL.revokeObjectURL(picture.src));
    };
    content().then(show, () => {});
  }
  return item;
}

// What a file dialog offers, for kinds of file and for endings. A document may have any ending.
export function accepting(kinds) {
  return kinds.includes("document") ? "" : kinds.map((kind) => (kind.startsWith(".") ? kind : `${kind}/*`)).join();
}

export async function save(path, download) {
  try {
    const href = URL.createObjectURL(await fetchFile(path));
    element("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    notify(error.message);
  }
}

export function fileList(files, runPath, ariaLabel) {
  const items = files.map((file) => {
    const path = `chat/${runPath}/files/${file.sha256}`;
    return chip(file, button(file.name, () => save(path, file.name), "link"), () => fetchFile(path));
  });
  return element("ul", { className: "files", ariaLabel }, ...items);
}

export function encoded(file) {
  return new Promise((resolve, reject) => Object.assign(new FileReader(), {
    onload: ({ target }) => resolve({ name: file.name, content: target.result.split(";base64,")[1] ?? "" }),
    onerror: () => reject(new Refusal(`${file.name} cannot be read. Remove it, and attach it again.`, 400)),
  }).readAsDataURL(file));
}

// Two files of one name could not be told apart in a reply, and a field lists its files with commas between them.
function nameAmong(taken, name, field) {
  const [, stem, ending] = (field ? name.replaceAll(",", " ") : name).match(/^(.*?)(\.[^.]*)?$/s);
  let free = stem + (ending ?? "");
  for (let number = 2; taken.includes(free); number++) free = `${stem} (${number})${ending ?? ""}`;
  return free;
}

// Each is a File, with the `field` that it was chosen for, if any.
export class Attachments {
  // By the name of a conversation's unsent message.
  chosen = new Map();

  constructor({ limits, file_kinds: kinds }, onChange) {
    // They travel in base64, beside the message.
    this.maxBytes = limits.bytes * 0.74;
    Object.assign(this, { maxFiles: limits.files, takesFiles: kinds.length > 0, onChange });
    $("attach").hidden = !this.takesFiles;
    $("files").accept = accepting(kinds);
    $("attach").onclick = () => $("files").click();
    $("files").onchange = () => this.takeFrom($("files"));
    $("message").onpaste = ({ clipboardData }) => clipboardData.getData("text") || this.add([...clipboardData.files]);
    // Left alone, the browser would leave the chat to show a dropped file.
    document.ondragover = document.ondrop = (event) => {
      if (!event.dataTransfer.types.includes("Files") || event.target.matches?.("input[type=file]")) return;
      event.preventDefault();
      if (event.type === "drop") this.add([...event.dataTransfer.files]);
    };
  }

  get files() {
    return this.chosen.get(this.name) ?? [];
  }

  set files(files) {
    this.chosen.set(this.name, files);
    this.draw();
    this.onChange();
  }

  turnTo(name) {
    this.name = name;
    this.draw();
  }

  drop(start) {
    for (const name of this.chosen.keys()) if (name.startsWith(start)) this.chosen.delete(name);
  }

  takeFrom(input, field) {
    if (field && !field.several && input.files.length) this.remove(this.files.filter((file) => file.field === field));
    this.add([...input.files], field);
    input.value = "";
  }

  add(files, field) {
    if (!this.takesFiles) return files.length && notify("This chat takes no files.");
    const remarks = [];
    for (const file of files) {
      const others = this.files;
      if (others.length >= this.maxFiles) remarks.push(`${file.name} was left out: a message has at most ${this.maxFiles} files.`);
      else if (others.reduce((sum, other) => sum + other.size, file.size) > this.maxBytes) {
        remarks.push(`${file.name} was left out: a message's files can have ${sizeText(this.maxBytes)} in all.`);
      } else {
        const name = nameAmong(others.map((other) => other.name), file.name, field);
        this.files = [...others, Object.assign(new File([file], name, { type: file.type }), { field })];
        announce(`Attached ${name}`);
      }
    }
    notify(remarks.slice(0, 3).join(" "));
  }

  remove(files) {
    this.files = this.files.filter((file) => !files.includes(file));
  }

  draw() {
    $("chosen").replaceChildren(...this.files.map((file) => {
      const item = chip(file, element("span", {}, file.field ? `${file.field.label}: ${file.name}` : file.name), async () => file);
      item.append(iconButton("close", `Remove ${file.name}`, () => {
        this.remove([file]);
        $("attach").focus();
      }));
      return item;
    }));
  }
}
