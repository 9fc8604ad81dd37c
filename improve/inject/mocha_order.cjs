// Root hooks for Mocha, which has no option to change the order of tests, and times none in TAP.
const seed = Number(process.env.IMPROVE_TEST_ORDER || 0);

// Seed 1 reverses a list. A higher one also turns it, so that each test comes first at some seed.
function reorder(suite) {
  for (const list of [suite.tests, suite.suites]) {
    list.reverse();
    list.push(...list.splice(0, (seed - 1) % (list.length || 1)));
  }
  suite.suites.forEach(reorder);
}

exports.mochaHooks = {
  beforeAll() {
    if (seed) reorder(this.test.parent);
  },
  afterEach() {
    const { duration = 0 } = this.currentTest;
    const name = this.currentTest.fullTitle().replace(/#/g, "");
    if (duration >= 1000) console.log(`${duration / 1000}s call ${name}`);
  },
};
