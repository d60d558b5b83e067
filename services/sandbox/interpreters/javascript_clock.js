// Date, Intl and Math.random, made to read the step's clock, time zone and random seed and not the machine's.

function installClock(clock) {
  const Native = Date, dates = Native.prototype, { getTime, setTime, getTimezoneOffset } = dates;
  const now = () => Math.floor(clock().seconds * 1000);
  const offset = () => clock().offset * 1000;
  const zone = () => (offset() < 0 ? "-" : "+") + new Native(Math.abs(offset())).toISOString().slice(11, 16);
  // A date whose UTC fields read as this one's local fields.
  const wall = (date) => new Native(getTime.call(date) + offset());

  for (const field of ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds", "Milliseconds"]) {
    dates["get" + field] = function () { return wall(this)["getUTC" + field](); };
    if (field === "Day") continue;
    dates["set" + field] = function (...values) {
      return setTime.call(this, wall(this)["setUTC" + field](...values) - offset());
    };
  }
  dates.getTimezoneOffset = () => 0 - offset() / 60000;
  dates.toDateString = function () {
    return wall(this).toUTCString().replace(/^(\w+), (\d+) (\w+) (\S+).*/, "$1 $3 $2 $4");
  };
  dates.toTimeString = function () {
    return isNaN(this) ? "Invalid Date" : wall(this).toUTCString().slice(-12) + zone().replace(":", "");
  };
  dates.toString = function () {
    return isNaN(this) ? "Invalid Date" : `${this.toDateString()} ${this.toTimeString()}`;
  };

  const zoned = (options) => ({ ...options, timeZone: options?.timeZone ?? zone() });
  for (const name of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
    const native = dates[name];
    dates[name] = function (locale, options) { return native.call(this, locale ?? "en-US", zoned(options)); };
  }
  for (const numbers of [Number.prototype, BigInt.prototype]) {
    const native = numbers.toLocaleString;
    numbers.toLocaleString = function (locale, options) { return native.call(this, locale ?? "en-US", options); };
  }
  const Format = Intl.DateTimeFormat;
  const makeFormat = (_, [locale, options]) => {
    const made = new Format(locale ?? "en-US", zoned(options));
    for (const name of ["format", "formatToParts"]) {
      const native = made[name].bind(made);
      Object.defineProperty(made, name, { value: (date = now()) => native(date) });
    }
    return made;
  };
  Intl.DateTimeFormat = new Proxy(Format, { construct: makeFormat, apply: (_, __, given) => makeFormat(_, given) });

  const nativeParse = Native.parse;
  const absolute = /^\d{4}(-\d\d){0,2}$|\dZ\b|\b(Z|UTC?|GMT|[ECMP][SD]T)\b|:\d\d(\.\d+)?\s*([AP]M\s*)?[+-]\d/i;
  Native.now = now;
  Native.parse = (text) => {
    const time = nativeParse(text);
    if (isNaN(time) || absolute.test(text)) return time;
    return time - getTimezoneOffset.call(new Native(time)) * 60000 - offset();
  };
  const timeOf = (given) => {
    if (given.length !== 1) return given.length ? Native.UTC(...given) - offset() : now();
    return typeof given[0] === "string" ? Native.parse(given[0]) : given[0];
  };
  globalThis.Date = dates.constructor = new Proxy(Native, {
    construct: (_, given, target) => Reflect.construct(Native, [timeOf(given)], target),
    apply: () => new Native(now()).toString(),
  });
}

function installRandom(seed) {
  let state;
  // SplitMix64
  Math.random = () => {
    state = BigInt.asUintN(64, (state ?? BigInt(Math.floor(seed() * 2 ** 53))) + 0x9e3779b97f4a7c15n);
    let bits = BigInt.asUintN(64, (state ^ (state >> 30n)) * 0xbf58476d1ce4e5b9n);
    bits = BigInt.asUintN(64, (bits ^ (bits >> 27n)) * 0x94d049bb133111ebn);
    return Number((bits ^ (bits >> 31n)) >> 11n) / 2 ** 53;
  };
}
