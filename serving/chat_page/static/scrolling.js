// The log follows its end, until the reader scrolls up.
import { $ } from "./dom.js";

const scroller = $("scroller");
let following = true;
let lastTop = 0;

function look() {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 4;
  following = atEnd || (following && scroller.scrollTop >= lastTop);
  lastTop = scroller.scrollTop;
  $("latest").hidden = following;
}

export function toEnd() {
  scroller.scrollTop = scroller.scrollHeight;
  look();
}

// Adds to the log above an element, which stays where it is on the screen.
export function keepingPlace(element, change) {
  const { top } = element.getBoundingClientRect();
  following = false;
  change();
  scroller.scrollTop += element.getBoundingClientRect().top - top;
}

export function followEnd() {
  const resized = new ResizeObserver(() => {
    look();
    if (following) toEnd();
  });
  resized.observe(scroller);
  resized.observe($("log"));
  scroller.onscroll = look;
  // Opening the sources must not carry off what was just clicked.
  scroller.addEventListener("click", (event) => event.target.closest("summary") && (following = false));
  $("latest").onclick = () => {
    toEnd();
    scroller.focus();
  };
}
