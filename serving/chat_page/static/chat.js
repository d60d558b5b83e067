// Opens the page, and moves between conversations. The one on show is named in the address, so a reload keeps it.
import { Composer } from "./composer.js";
import { Conversation } from "./conversation.js";
import { $, announce, confirmed, copyCode, drawIcon, element, iconButton, notify, prose } from "./dom.js";
import { guardGestures } from "./gestures.js";
import { forGood, forTab } from "./kept.js";
import { followEnd } from "./scrolling.js";
import { call, useKey } from "./server.js";

let page, composer, conversation, listedAs;

const newId = () => [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

function startAnew({ replacing }) {
  history[replacing ? "replaceState" : "pushState"](null, "", `#${newId()}`);
  return turnToAddress();
}

async function turnToAddress() {
  if (!/^#[0-9a-f]{32}$/.test(location.hash)) return startAnew({ replacing: true });
  conversation?.close();
  const opened = (conversation = new Conversation(location.hash.slice(1), page, changed));
  notify();
  showSide(false);
  composer.turnTo(opened);
  try {
    await opened.opening;
    if (opened.isOpen) composer.begin();
  } catch (error) {
    opened.tell(error.message, turnToAddress);
  }
}

function changed() {
  composer.update();
  const state = [conversation.id, conversation.last?.run, conversation.last?.status].join();
  if (state !== listedAs) list();
  listedAs = state;
}

let listings = 0;
async function list() {
  const mine = ++listings;
  const found = await call("GET", "conversations").catch(() => null); // the conversation tells of a lost connection
  if (!found || mine !== listings) return;
  const focused = $("conversations").contains(document.activeElement) && document.activeElement.hash;
  $("conversations").replaceChildren(...found.map(entry));
  if (focused) $("conversations").querySelector(`a[href="${focused}"]`)?.focus();
}

function entry({ id, first_message, last_started_at, is_waiting }) {
  const title = first_message.trim() || "Untitled";
  const when = new Date(last_started_at * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const note = element("small", { className: is_waiting ? "waits" : "" }, is_waiting ? "Waits for an answer" : when);
  const link = element("a", { href: `#${id}`, ariaCurrent: id === conversation.id ? "page" : null, onclick: () => showSide(false) });
  link.append(element("span", {}, title), note);
  return element("li", {}, link, iconButton("bin", `Delete “${title.slice(0, 60)}”`, () => remove(id, title)));
}

async function remove(id, title) {
  if (!(await confirmed(`Delete “${title.slice(0, 60)}” for good? What the chat has remembered from it stays.`))) return;
  await deleting(() => call("DELETE", `conversations/${id}`), `unsent ${id}`, id === conversation.id);
}

async function forget() {
  if (!(await confirmed("Delete all your conversations for good, with your files and all that the chat remembers of you?"))) return;
  if (await deleting(() => call("POST", "forget"), "unsent", true)) forGood.set("name", ($("user").value = ""));
}

async function deleting(request, unsent, isOnShow) {
  if (isOnShow) conversation.close();
  try {
    await request();
  } catch (error) {
    await turnToAddress();
    notify(`That was not deleted. ${error.message}`);
    return false;
  }
  forTab.drop(unsent);
  composer.attachments.drop(unsent);
  announce("Deleted.");
  await (isOnShow ? startAnew({ replacing: true }) : list());
  return true;
}

// On a phone, the list takes the chat's place.
function showSide(shown) {
  if (document.body.classList.contains("listing") === shown) return;
  document.body.classList.toggle("listing", shown);
  $(shown ? "close-side" : "open-side").focus();
}

async function open({ withKey }) {
  try {
    page = await call("POST", "visit");
  } catch (error) {
    if (error.status !== 401) return notify(error.message, () => open({ withKey }));
    $("unlock").hidden = false;
    $("key").select();
    return notify(withKey ? "The key is wrong." : "");
  }
  document.title = $("name").textContent = page.name;
  prose($("greeting"), page.greeting);
  Object.assign($("user"), { maxLength: page.limits.name, value: forGood.get("name") ?? "" });
  $("unlock").hidden = true;
  for (const id of ["composer", "side", "open-side", "restart"]) $(id).hidden = false;
  composer = new Composer(page);
  onhashchange = turnToAddress;
  await turnToAddress();
}

for (const control of document.querySelectorAll("[data-icon]")) drawIcon(control, control.dataset.icon);
guardGestures();
followEnd();
$("log").addEventListener("click", ({ target }) => "copy" in target.dataset && copyCode(target));
$("user").oninput = () => forGood.set("name", $("user").value);
$("restart").onclick = () => startAnew({ replacing: !conversation.last });
$("forget").onclick = forget;
$("open-side").onclick = () => showSide(true);
$("close-side").onclick = () => showSide(false);
$("side").addEventListener("keydown", ({ key }) => key === "Escape" && showSide(false));
$("unlock").onsubmit = (event) => {
  event.preventDefault();
  useKey($("key").value.trim());
  open({ withKey: true });
};
open({ withKey: false });
