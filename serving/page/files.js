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

export class Attachments {
  files = [];

  constructor(limits) {
    // They travel in base64, beside the message.
    this.maxBytes = limits.bytes * 0.74;
    this.maxFiles = limits.files;
    $("attach").onclick = () => $("files").click();
    $("files").onchange = () => {
      this.add([...$("files").files]);
      $("files").value = "";
    };
    $("message").onpaste = ({ clipboardData }) => clipboardData.getData("text") || this.add([...clipboardData.files]);
    // Left alone, the browser would leave the chat to show a dropped file.
    document.ondragover = document.ondrop = (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      if (event.type === "drop") this.add([...event.dataTransfer.files]);
    };
  }

  add(files) {
    const faults = [];
    for (const file of files) {
      const others = this.files.filter((other) => other.name !== file.name);
      if (others.length >= this.maxFiles) faults.push(`${file.name} was left out: a message has at most ${this.maxFiles} files.`);
      else if (others.reduce((sum, other) => sum + other.size, file.size) > this.maxBytes) {
        faults.push(`${file.name} was left out: a message's files can have ${sizeText(this.maxBytes)} in all.`);
      } else {
        this.files = [...others, file];
        announce(`Attached ${file.name}`);
      }
    }
    notify(faults.slice(0, 3).join(" "));
    this.draw();
  }

  remove(files) {
    this.files = this.files.filter((file) => !files.includes(file));
    this.draw();
  }

  draw() {
    $("chosen").replaceChildren(...this.files.map((file) => {
      const item = chip(file, element("span", {}, file.name), async () => file);
      item.append(iconButton("close", `Remove ${file.name}`, () => {
        this.remove([file]);
        $("attach").focus();
      }));
      return item;
    }));
  }
}
