// Fails a test file that calls process.exit(0) under `node --test`.
//
// Node reports such a file as passing, and leaves out the tests that had not finished.
const { writeSync } = require("node:fs");
const { basename } = require("node:path");
const { isMainThread } = require("node:worker_threads");

const isTestFile = isMainThread && process.env.NODE_TEST_CONTEXT !== undefined;
// With this flag Node itself calls process.exit() after the last test.
const isForcedToExit = process.execArgv.includes("--test-force-exit");

if (isTestFile) {
  // A process that a test forks gets these options, and may exit as it likes.
  process.execArgv = process.execArgv.filter((option) => !option.endsWith(basename(__filename)));
}

if (isTestFile && !isForcedToExit) {
  let ranToTheEnd = false;
  process.once("beforeExit", () => {
    ranToTheEnd = true;
  });
  process.on("exit", (code) => {
    // A plain script has no tests to leave out. Its exit code is its result.
    const hasTests = process.moduleLoadList.includes("NativeModule test");
    if (code === 0 && hasTests && !ranToTheEnd) {
      process.exitCode = 1;
      writeSync(2, "process.exit() ended this file before the test runner did\n");
    }
  });
}
