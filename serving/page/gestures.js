// One gesture is one action. The second half of a double click lands on whatever the first has put in its place,
// so after any control marked `data-once`, all of them rest for a moment. A double tap has no click count to go by.
const REST_MILLISECONDS = 500;
let resting;

export const isResting = () => document.body.classList.contains("resting");

export function rest() {
  document.body.classList.add("resting");
  clearTimeout(resting);
  resting = setTimeout(() => document.body.classList.remove("resting"), REST_MILLISECONDS);
}

export function guardGestures() {
  const swallow = (event) => {
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", (event) => {
    const control = event.target.closest("button");
    if (!control) return;
    if (event.detail > 1) swallow(event);
    else if ("once" in control.dataset) isResting() ? swallow(event) : rest();
  }, true);
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter" && !event.shiftKey) swallow(event);
  }, true);
}
