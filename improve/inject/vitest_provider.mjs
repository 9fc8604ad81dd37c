// Vitest's coverage provider, loaded from where improve supplied it.
//
// Naming that package as a custom provider is not enough. It reports itself as "v8" or "istanbul",
// and Vitest's workers then look for it in the project. So this keeps the options that named it.
import { fileURLToPath, pathToFileURL } from "node:url";

const folder =
  process.env.IMPROVE_TOOL_VITEST_COVERAGE_V8 ?? process.env.IMPROVE_TOOL_VITEST_COVERAGE_ISTANBUL;
const { default: supplied } = await import(pathToFileURL(`${folder}/dist/index.js`).href);

async function getProvider() {
  const provider = await supplied.getProvider();
  const resolveOptions = provider.resolveOptions.bind(provider);
  provider.resolveOptions = () => ({
    ...resolveOptions(),
    provider: "custom",
    customProviderModule: fileURLToPath(import.meta.url),
  });
  return provider;
}

// This file may be loaded again for each test file, so all state stays with the supplied module.
export default {
  getProvider,
  startCoverage: (options) => supplied.startCoverage?.(options),
  takeCoverage: (options) => supplied.takeCoverage?.(options),
  stopCoverage: (options) => supplied.stopCoverage?.(options),
};
