// What the browser keeps across a reload. It may refuse or be full, and the chat works all the same.
function shelf(storage) {
  // A proxy may serve several flows from one host.
  const keyOf = (name) => `${location.pathname} ${name}`;
  const attempt = (work) => {
    try {
      return work(window[storage]);
    } catch {
      return null;
    }
  };
  return {
    get: (name) => attempt((store) => JSON.parse(store.getItem(keyOf(name)))),
    set: (name, value) => attempt((store) => store.setItem(keyOf(name), JSON.stringify(value))),
    drop: (start) => attempt((store) => Object.keys(store).forEach((key) => key.startsWith(keyOf(start)) && store.removeItem(key))),
  };
}

export const forTab = shelf("sessionStorage");
export const forGood = shelf("localStorage");
