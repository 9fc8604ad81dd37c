// Makes Jest, Vitest and Mocha run each test as often as bug_trials.cjs wants.
//
// Each function is called from the top of a test file. If a runner is too new or too old for it, no
// bug is judged here, and each gets a run of its own.
const AGAIN = new Error("Run this test again");

exports.jest = function ({ scope }, trials) {
  const key = Object.getOwnPropertySymbols(scope).find((it) => it.description === "JEST_STATE_SYMBOL");
  if (!key || !scope.beforeEach) return;
  scope[Symbol.for("RETRY_TIMES")] = trials.mostTries;

  scope.beforeEach(() => {
    const test = scope[key].currentlyRunningTest;
    if (test.concurrent) return;
    test.usualTimeout ??= { milliseconds: test.timeout };
    test.timeout = trials.begin(test, test.name) || test.usualTimeout.milliseconds;
  });
  scope.afterEach(() => {
    const test = scope[key].currentlyRunningTest;
    const thrown = test.errors.splice(0).map((error) => (Array.isArray(error) ? error[0] : error));
    const ofSnapshots = scope.expect.getState().suppressedErrors.splice(0);
    if (trials.end(test, [...thrown, ...ofSnapshots])) throw AGAIN;
    test.mode = "skip"; // if a later hook fails, Jest retries once more
  });
};

exports.vitest = function ({ scope, beforeEach, afterEach }, trials) {
  const config = scope.__vitest_worker__?.config;
  if (!config) return;
  config.retry = trials.mostTries;
  config.snapshotOptions.updateSnapshot = "none";

  beforeEach(({ task, skip }) => {
    task.result.errors = undefined; // those of earlier tries are kept there
    if (task.concurrent || task.fails) {
      if (task.result.retryCount) skip();
    } else if (trials.begin(task, task.name) === null) {
      skip();
    }
  });
  afterEach(({ task }) => {
    if (task.concurrent || task.fails) return;
    const errors = task.result.errors ?? [];
    task.result.errors = undefined;
    if (trials.end(task, errors)) throw AGAIN;
    task.result.state = "pass";
  });
};

// A hook that fails ends a whole suite in Mocha, so bugs are on only during the test itself.
exports.mocha = function ({ scope }, trials) {
  (scope.beforeEach ?? scope.setup)?.(function () {
    const prototype = Object.getPrototypeOf(this.currentTest);
    if (Object.hasOwn(prototype, "run")) return;
    const run = prototype.run;
    prototype.run = function (done) {
      const test = this.retriedTest?.() ?? this;
      test.usualTimeout ??= this.timeout();
      this.retries(trials.mostTries);
      this.timeout(trials.begin(test, this.fullTitle()) || test.usualTimeout);
      run.call(this, (error) => done(trials.end(test, error ? [error] : []) ? AGAIN : undefined));
    };
  });
};
