// One gesture is one action. A second click lands on whatever the first has put in its place. So after any control
// marked `data-once`, all of those rest for a moment, and the spot that was clicked rests for longer, unless the
// pointer moves away or something is typed. A double tap has no click count to go by.
const REST_MILLISECONDS = 500;
const SPOT_MILLISECONDS = 1500;
const SPOT_PIXELS = 16;
let resting, spot;

export const isResting = () => Boolean(resting);

function show() {
  document.body.classList.toggle("resting", Boolean(resting || spot));
}

export function rest() {
  clearTimeout(resting);
  resting = setTimeout(() => {
    resting = null;
    show();
  }, REST_MILLISECONDS);
  show();
}

function restSpot(event) {
  clearTimeout(spot?.timer);
  spot = event && { x: event.clientX, y: event.clientY, timer: setTimeout(() => restSpot(null), SPOT_MILLISECONDS) };
  show();
}

const isOnSpot = ({ clientX, clientY }) => Boolean(spot) && Math.hypot(clientX - spot.x, clientY - spot.y) < SPOT_PIXELS;

export function guardGestures() {
  const swallow = (event) => {
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", (event) => {
    const control = event.target.closest("button");
    const isByPointer = event.detail > 0;
    if (isByPointer && isOnSpot(event)) return swallow(event);
    if (!control) return;
    if (event.detail > 1 || ("once" in control.dataset && isResting())) return swallow(event);
    if (!("once" in control.dataset)) return;
    rest();
    if (isByPointer) restSpot(event);
  }, true);
  addEventListener("pointermove", (event) => spot && !isOnSpot(event) && restSpot(null), true);
  addEventListener("input", () => restSpot(null), true);
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter" && !event.shiftKey) swallow(event);
  }, true);
}
