// The switch that planted code asks whether its bug is on. improve's bugs/log.py reads the log.
const { openSync, readFileSync, writeSync } = require("node:fs");

const DEEPEST = 3;
const MOST_ITEMS = 50; // of a container, that are looked at to see whether it can be made wrong
const now = Date.now; // a test may replace it
const log = openSync(`${__dirname}/bugs.log`, "a");
const noted = new Set();

// bug_trials.cjs changes this between the tries of a test.
const state = {
  active: Number(readFileSync(`${__dirname}/active-bug`, "utf8")),
  reached: new Set(),
  until: Infinity,
};
let calls = 0;

function note(event, number, rest = "") {
  writeSync(log, `${event} ${number} ${rest.replace(/\s+/g, " ")}\n`);
}

function noteOnce(event, number) {
  const key = `${event} ${number}`;
  if (!noted.has(key)) note(event, number);
  noted.add(key);
}

function reach(number) {
  if (state.reached.has(number)) return;
  state.reached.add(number);
  noteOnce("reached", number);
}

function stopIfHanging() {
  calls += 1;
  if (calls % 1024 === 0 && now() > state.until) throw new Error("The planted bug hangs the test");
}

function isContainer(value) {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  // Jest has an Object of its own, so the two cannot be compared.
  return Array.isArray(value) || prototype === null || Object.getPrototypeOf(prototype) === null;
}

// A getter is not run, since that may have an effect.
function storedAt(container, key) {
  return Object.getOwnPropertyDescriptor(container, key)?.value;
}

function canChange(value, depth) {
  if (["boolean", "number", "bigint", "string"].includes(typeof value)) return true;
  if (!depth || !isContainer(value)) return false;
  const keys = Object.keys(Array.isArray(value) ? value.slice(0, MOST_ITEMS) : value);
  return keys.slice(0, MOST_ITEMS).some((key) => canChange(storedAt(value, key), depth - 1));
}

// Gives a different value of the same type, and so of the same length for a container.
function other(value, depth) {
  if (typeof value === "boolean") return !value;
  if (typeof value === "number") return Number.isFinite(value) ? value + 1 : 0;
  if (typeof value === "bigint") return value + 1n;
  if (typeof value === "string") return `${value}x`;
  if (!canChange(value, depth)) return value;
  if (Array.isArray(value)) return value.map((item) => other(item, depth - 1));
  const properties = Object.getOwnPropertyDescriptors(value);
  for (const property of Object.values(properties)) {
    if ("value" in property) property.value = other(property.value, depth - 1);
  }
  return Object.create(Object.getPrototypeOf(value), properties);
}

// Jest gives each test file a copy of `process`, so only functions are put there.
process.improveBugs = module.exports = {
  on(number) {
    if (state.active) stopIfHanging();
    else reach(number);
    return number === state.active;
  },
  wrong(number, value) {
    if (state.active) stopIfHanging();
    else if (state.reached.has(number) || canChange(value, DEEPEST)) reach(number);
    else noteOnce("inert", number);
    return number === state.active ? other(value, DEEPEST) : value;
  },
  loaded: (number) => noteOnce("loaded", number),
  watch(runner, file, hooks) {
    if (runner === "mocha") {
      // A test that a bug has failed may leave a server open, and Mocha would wait for it.
      const afterAll = hooks.scope.after ?? hooks.scope.suiteTeardown;
      afterAll?.(() => void setTimeout(() => process.exit(), 2000).unref());
    }
    if (!process.env.IMPROVE_BUG_PLAN) return;
    require("./bug_runners.cjs")[runner](hooks, require("./bug_trials.cjs")(state, note, file));
  },
};
