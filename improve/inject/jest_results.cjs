// A Jest reporter that writes the names of the tests that passed and failed to a file.
const { writeFileSync } = require("node:fs");

module.exports = class {
  onRunComplete(_, run) {
    const tests = run.testResults.flatMap((file) => file.testResults);
    const titles = (status) => tests.filter((it) => it.status === status).map((it) => it.title);
    const results = { passed: titles("passed"), failed: titles("failed") };
    writeFileSync(`${process.env.IMPROVE_REPORTS}/results.json`, JSON.stringify(results));
  }
};
