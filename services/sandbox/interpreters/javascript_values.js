// Values on their way in and out. A whole number that a Number cannot hold is a BigInt.

const isRounded = (value) => Number.isInteger(value) && !Number.isSafeInteger(value);

function installLongNumbers(onRounded) {
  const { parse, stringify, rawJSON } = JSON;
  JSON.parse = (text, reviver) => {
    if (!/\d{16}/.test(text)) return parse(text, reviver);
    return parse(text, function (key, value, context) {
      const whole = isRounded(value) && /^-?\d+$/.test(context.source) ? BigInt(context.source) : value;
      return typeof reviver === "function" ? reviver.call(this, key, whole, context) : whole;
    });
  };
  JSON.stringify = (root, replacer, space) => {
    if (Array.isArray(replacer)) return stringify(root, replacer, space);
    return stringify(root, function (key, given) {
      const value = typeof replacer === "function" ? replacer.call(this, key, given) : given;
      return typeof value === "bigint" ? rawJSON(String(value)) : value;
    }, space);
  };
  const watch = {
    apply(convert, _, given) {
      const value = convert(...given);
      if (isRounded(value) && typeof given[0] !== "number") onRounded(value);
      return value;
    },
  };
  for (const name of ["parseInt", "parseFloat"]) Number[name] = globalThis[name] = new Proxy(Number[name], watch);
  globalThis.Number = Number.prototype.constructor = new Proxy(Number, watch);
}

// JSON.stringify would turn these into null or {}, or leave them out.
function resultAsJson(result, onRounded) {
  return JSON.stringify(result ?? null, (key, value) => {
    const kind = Object.prototype.toString.call(value).slice(8, -1);
    if (kind === "Number" ? !Number.isFinite(value) : /Function|Symbol|Map|Set|Promise|Iterator|Generator/.test(kind)) {
      const what = kind === "Number" ? value : `a ${kind}`;
      throw new TypeError(`the result holds ${what}${key ? ` at '${key}'` : ""}, which JSON cannot hold`);
    }
    if (isRounded(value)) onRounded(value);
    return value;
  });
}

function installBase64() {
  globalThis.btoa = (text) => {
    if (/[^\0-\xff]/.test(text)) throw new TypeError("btoa takes only Latin-1 characters");
    return Uint8Array.from(String(text), (letter) => letter.charCodeAt(0)).toBase64();
  };
  globalThis.atob = (text) => Array.from(Uint8Array.fromBase64(text), (byte) => String.fromCharCode(byte)).join("");
}
