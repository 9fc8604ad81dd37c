// Sets Node's clock ahead by $IMPROVE_CLOCK_AHEAD seconds, to find tests that will expire.
const vm = require("node:vm");

function setAhead(milliseconds) {
  const RealDate = Date;
  const realNow = Date.now;
  const now = () => realNow() + milliseconds;
  const LaterDate = new Proxy(RealDate, {
    apply: () => new RealDate(now()).toString(),
    construct: (target, given, newTarget) =>
      Reflect.construct(target, given.length ? given : [now()], newTarget),
  });
  RealDate.now = now;
  RealDate.prototype.constructor = LaterDate;
  globalThis.Date = LaterDate;
}

const ahead = Number(process.env.IMPROVE_CLOCK_AHEAD || 0) * 1000;
setAhead(ahead);

// Jest and jsdom run tests in a context of their own, which has its own Date.
const createContext = vm.createContext;
vm.createContext = (...given) => {
  const wasContext = typeof given[0] === "object" && vm.isContext(given[0]);
  const context = createContext(...given);
  if (!wasContext && vm.runInContext("typeof Date", context) === "function") {
    const isShared = vm.runInContext("Date", context) === Date;
    if (!isShared) vm.runInContext(`(${setAhead})(${ahead})`, context);
  }
  return context;
};
