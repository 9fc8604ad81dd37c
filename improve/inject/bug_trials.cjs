// Runs a test again for each planted bug that it reaches, within one run of the test runner.
//
// The runner's own retries do that, so that its hooks run each time. A bug that cannot be judged in
// this way is noted as `outside`, and then gets a run of its own.
const { readFileSync } = require("node:fs");
const { Worker } = require("node:worker_threads");

const LOG = `${__dirname}/bugs.log`;
const MOST_CRASHES = 3; // of one bug, before no more tests are asked to catch it
const MOST_CHANCES = 10; // for a test that has caught nothing, on bugs that others have caught
const AN_ASSERTION = /Assertion|TestingLibrary|^\S* (?:\x1b\S*?m)?expect\(|Snapshot|promise resolved/;
const ONLY_A_CRASH = /not\W+(?:\w+m\W*)*toThrow|to not throw|unwanted (?:exception|rejection)/;
const A_TYPE = /^"?(?:string|number|boolean|object|function|undefined|bigint|symbol)"?$/;
const OF_A_TYPE = /toBe(?:Defined|InstanceOf)|to (?:be (?:defined|type of|an? (?:instance of |\w+$))|exist)/;

const now = Date.now;
const plan = JSON.parse(process.env.IMPROVE_BUG_PLAN);
const counts = { caught: new Map(), crashed: new Map() };
const trials = new WeakMap();

function count(fate, bug) {
  counts[fate]?.set(bug, (counts[fate].get(bug) ?? 0) + 1);
}

// Other test files have run in other processes.
function readLog() {
  Object.values(counts).forEach((byBug) => byBug.clear());
  for (const line of readFileSync(LOG, "utf8").split("\n")) {
    const [event, number] = line.split(" ");
    if (event === "hung") counts.crashed.set(Number(number), Infinity);
    else count(event, Number(number));
  }
}

function isWorthTrying(bug, wantsACatch) {
  const crashes = counts.crashed.get(bug) ?? 0;
  if (now() > plan.until || crashes >= (plan.for_credit ? MOST_CRASHES : 1)) return false;
  return !counts.caught.has(bug) || (plan.for_credit && wantsACatch);
}

function isFailedAssertion(error) {
  const text = `${error?.name} ${error?.message}`;
  const firstFrame = /^\s+at (?!.*(?:node:|node_modules)).*/m.exec(error?.stack ?? "")?.[0] ?? "";
  const isOfTheSource = plan.files.some((path) => firstFrame.includes(`/${path}:`));
  const isAssertion = AN_ASSERTION.test(text) || Boolean(error?.matcherResult);
  return isAssertion && !isOfTheSource && !ONLY_A_CRASH.test(text) && !onlyChecksAType(error);
}

function onlyChecksAType(error) {
  const { actual, expected } = error.matcherResult ?? error;
  const areTypes = [actual, expected].every((it) => typeof it === "string" && A_TYPE.test(it));
  return areTypes || OF_A_TYPE.test(String(error.message).split("\n")[0]);
}

// Yields the bug for each try of one test, and is given what came of that try. 0 is no bug.
function* tries(name, note, giveUp) {
  const first = yield 0;
  if (first.errors.length) return giveUp(first.reached);
  if (!first.reached.some((bug) => isWorthTrying(bug, true))) return;
  const second = yield 0;
  if (second.errors.length) return giveUp(first.reached);
  giveUp(first.reached.filter((bug) => !second.reached.includes(bug))); // a cache, perhaps

  let chances = MOST_CHANCES;
  for (const [index, bug] of second.reached.entries()) {
    if (!isWorthTrying(bug, chances > 0)) continue;
    const { errors } = yield bug;
    // If it now fails with no bug, the failure may be what an earlier bug left behind.
    if (errors.length && (yield 0).errors.length) return giveUp(second.reached.slice(index));
    const fate = errors.some(isFailedAssertion) ? "caught" : errors.length ? "crashed" : "missed";
    note(fate, bug, name);
    count(fate, bug);
    chances = fate === "caught" ? 0 : chances - 1;
  }
}

// A loop with no planted code in it cannot be stopped from within, so a thread ends the process.
const WATCHDOG = `
  const { workerData: shared } = require("node:worker_threads");
  setInterval(() => {
    if (!shared[0] || Date.now() < shared[1]) return;
    require("node:fs").appendFileSync(${JSON.stringify(LOG)}, "hung " + shared[0] + "\\n");
    process.kill(process.pid, "SIGKILL");
  }, 200);`;
let watched = null; // the bug that is on, and when to give up on it

function watch(bug, until, note) {
  if (!watched && !bug) return;
  if (!watched) {
    watched = new Float64Array(new SharedArrayBuffer(16));
    new Worker(WATCHDOG, { eval: true, workerData: watched, env: {}, execArgv: [] }).unref();
    process.on("exit", () => watched[0] && note("hung", watched[0]));
  }
  watched.set([0, until]);
  watched[0] = bug;
}

module.exports = function trialsIn(state, note, file) {
  const giveUp = (bugs) => bugs.forEach((bug) => note("outside", bug, file));
  readLog();

  function turnOn(bug, limit) {
    const reached = [...state.reached].sort((a, b) => a - b);
    Object.assign(state, { active: bug, reached: new Set(), until: now() + limit });
    watch(bug, state.until + 6000, note); // the runner's own time limit comes first
    return reached;
  }

  return {
    mostTries: 2 * plan.bugs + 2,

    // Gives the milliseconds that this try may take, 0 for the usual, or null if it is not wanted.
    begin(test, name) {
      if (!trials.has(test)) {
        const steps = tries(name, note, giveUp);
        trials.set(test, { steps, next: steps.next(), longest: 0 });
      }
      const trial = trials.get(test);
      if (trial.next.done) return null;
      const limit = trial.next.value ? 250 + 5 * trial.longest : 0;
      giveUp(turnOn(trial.next.value, limit || Infinity));
      trial.began = now();
      return limit;
    },

    // Says whether the test is to run again.
    end(test, errors) {
      const trial = trials.get(test);
      if (!trial || trial.next.done) return false;
      if (!trial.next.value) trial.longest = Math.max(trial.longest, now() - trial.began);
      trial.next = trial.steps.next({ errors, reached: turnOn(0, Infinity) });
      return !trial.next.done;
    },
  };
};
