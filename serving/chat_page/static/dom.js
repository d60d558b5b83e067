// Text is always set as text. Only `prose` takes HTML, and only what the server has rendered from Markdown.
export const $ = (id) => document.getElementById(id);

const ICONS = {
  menu: "M4 6h16M4 12h16M4 18h16",
  close: "M6 6l12 12M18 6L6 18",
  clip: "M17 8v8a5 5 0 0 1-10 0V6.5a3.5 3.5 0 0 1 7 0V16a2 2 0 0 1-4 0V8",
  bin: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  up: "M3 11h4v9H3zM7 11l4-8c2 0 3 1 2.5 3l-.5 3h6a2 2 0 0 1 2 2.5l-2 7a2 2 0 0 1-2 1.5H7",
  down: "M3 13h4V4H3zM7 13l4 8c2 0 3-1 2.5-3l-.5-3h6a2 2 0 0 0 2-2.5l-2-7A2 2 0 0 0 17 4H7",
};

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export function button(text, onclick, className = "") {
  return element("button", { type: "button", className, onclick }, text);
}

export function drawIcon(target, name) {
  target.innerHTML = `<svg viewBox="0 0 24 24" aria-hidden="true"><path d="${ICONS[name]}"/></svg>`;
  return target;
}

export function iconButton(name, label, onclick) {
  return drawIcon(element("button", { type: "button", className: "icon", ariaLabel: label, title: label, onclick }), name);
}

// What has not changed stays in place, so that a reader can select and copy while a reply grows.
export function prose(target, html) {
  const fresh = [...element("template", { innerHTML: html }).content.children];
  const shown = [...target.children];
  fresh.forEach((block, index) => {
    if (!shown[index]) target.append(block);
    else if (!shown[index].isEqualNode(block)) shown[index].replaceWith(block);
  });
  shown.slice(fresh.length).forEach((block) => block.remove());
  return target;
}

// For screen readers, which would stumble over a reply that is read out as it streams.
export function announce(text) {
  $("spoken").replaceChildren(element("p", {}, text));
}

export function notify(text, retry) {
  $("notice").replaceChildren(...(text ? [element("span", {}, text)] : []), ...(retry ? [once(button("Try again", retry))] : []));
}

// See gestures.js.
export function once(control) {
  control.dataset.once = "";
  return control;
}

export function confirmed(text) {
  const dialog = $("confirm");
  $("confirm-text").textContent = text;
  $("confirm-yes").onclick = () => dialog.close("yes");
  $("confirm-no").onclick = () => dialog.close();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

export async function copyCode(control) {
  const code = control.closest(".code").querySelector("code");
  try {
    await navigator.clipboard.writeText(code.textContent);
    control.textContent = "Copied";
  } catch {
    // A page on plain HTTP has no clipboard.
    getSelection().selectAllChildren(code);
    control.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  announce(control.textContent);
  setTimeout(() => (control.textContent = "Copy"), 2000);
}
