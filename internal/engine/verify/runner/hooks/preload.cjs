// Records the results of node:test, Jest and Vitest. Node.js loads this file at startup, from NODE_OPTIONS.
// It observes the runners' result objects, because adding a reporter would replace those that the project configures.
'use strict';

const { appendFileSync } = require('node:fs');
const Module = require('node:module');
const path = require('node:path');
const { Readable } = require('node:stream');
const { isMainThread } = require('node:worker_threads');

const workspace = process.env.SANSHENG_WORKSPACE ?? '';

/** @typedef {(event: string, id?: string) => void} WriteEvent */

/**
 * Starts a report, and hides its variable from nested runners. In a nested runner, the result writes nothing.
 * @returns {WriteEvent}
 */
function openReport() {
  const prefix = process.env.SANSHENG_REPORT;
  if (!prefix) return () => {};
  delete process.env.SANSHENG_REPORT;
  const reportPath = `${prefix}-${process.pid}${process.hrtime.bigint()}.events`;
  /** @type {WriteEvent} */
  const write = (event, id = '') => {
    try {
      appendFileSync(reportPath, `${event}\t${id.replaceAll('\n', '\\n')}\n`);
    } catch {
      // The run then counts by its exit status.
    }
  };
  write('start');
  return write;
}

/**
 * @param {string} file
 * @param {string[]} names The suites and the test. Without them, the result is the file's ID.
 * @returns {string}
 */
function formatId(file, names = []) {
  const relativePath = path.relative(workspace, file);
  return names.length > 0 ? `${relativePath}::${names.join(' > ')}` : relativePath;
}

/**
 * @typedef {object} NodeTestEvent
 * @property {string} name
 * @property {number} nesting
 * @property {string} [file]
 * @property {boolean | string} [skip]
 * @property {boolean | string} [todo]
 * @property {boolean | string} [expectFailure]
 * @property {{type?: string, error?: {failureType?: string}}} [details]
 */

/**
 * Records the tests of this process, which runs one file: for `node --test`, or by itself.
 * @param {string} file
 */
function observeNodeTest(file) {
  const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
  let write = isChild ? openReport() : undefined;
  let hasStream = false;
  let hasResult = false;
  let hasFailure = false;
  let hasEmptyEventLoop = false;
  /** @type {string[]} */
  const names = [];

  /** @type {(event: NodeTestEvent, status: string) => void} */
  const recordResult = (event, status) => {
    hasResult = true;
    const isOwnFailure = status === 'failed' && event.details?.error?.failureType !== 'subtestsFailed';
    if (event.details?.type === 'suite' && !isOwnFailure) return;
    const isSkipped = event.skip || event.todo || (event.expectFailure && status === 'passed');
    hasFailure ||= status === 'failed' && !isSkipped;
    write?.(isSkipped ? 'skipped' : status, formatId(file, [...names.slice(0, event.nesting), event.name]));
  };

  /** @type {(exitCode: number) => void} */
  const recordExit = (exitCode) => {
    if (!write) return;
    if (exitCode !== 0 && !hasResult) write('load_error', formatId(file));
    else if (exitCode !== 0 && !hasFailure) write('other_failure');
    else if (!hasStream && hasEmptyEventLoop) write('passed', formatId(file)); // a script with plain assertions
    write('end');
  };

  const watchExit = () => {
    process.once('beforeExit', () => (hasEmptyEventLoop = true));
    process.once('exit', recordExit);
  };

  // node:test does not export its event stream, but its reporters subscribe to that stream before the first test.
  const { on } = Readable.prototype;
  /** @type {(this: Readable, ...parameters: any[]) => any} */
  function observeSubscription(...parameters) {
    if (!hasStream && this.constructor?.name === 'TestsStream') {
      hasStream = true;
      // A script that calls run() has its files run in child processes, which record their own results.
      this.once('test:enqueue', (/** @type {NodeTestEvent} */ event) => {
        if (write || (event.file && path.resolve(event.name) === event.file)) return;
        write = openReport();
        watchExit();
      });
      this.on('test:start', (/** @type {NodeTestEvent} */ event) => (names[event.nesting] = event.name));
      this.on('test:pass', (/** @type {NodeTestEvent} */ event) => recordResult(event, 'passed'));
      this.on('test:fail', (/** @type {NodeTestEvent} */ event) => recordResult(event, 'failed'));
    }
    return Reflect.apply(on, this, parameters);
  }
  Readable.prototype.on = observeSubscription;
  if (isChild) watchExit();
}

/**
 * @typedef {object} JestFileResult
 * @property {string} testFilePath
 * @property {unknown} [testExecError]
 * @property {{ancestorTitles: string[], title: string, status: string}[]} testResults
 */

/**
 * @param {WriteEvent} write
 * @param {JestFileResult} result
 */
function recordJestFile(write, result) {
  if (result.testExecError) write('load_error', formatId(result.testFilePath));
  for (const { ancestorTitles, title, status } of result.testResults) {
    write(status === 'passed' || status === 'failed' ? status : 'skipped', formatId(result.testFilePath, [...ancestorTitles, title]));
  }
}

function observeJest() {
  const loader = /** @type {{_load: (request: string, ...rest: unknown[]) => any}} */ (/** @type {unknown} */ (Module));
  const load = loader._load;
  loader._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    if (request !== '@jest/core' || typeof loaded?.runCLI !== 'function') return loaded;
    /** @type {(options: Record<string, unknown>, ...rest: unknown[]) => Promise<unknown>} */
    const runCLI = async (options, ...projects) => {
      if (options.listTests || options.showConfig || options.clearCache) return loaded.runCLI(options, ...projects);
      const write = openReport();
      const outcome = await loaded.runCLI(options, ...projects);
      try {
        for (const result of outcome.results.testResults) recordJestFile(write, result);
        write('end');
      } catch {
        write('discard'); // an unsupported version
      }
      return outcome;
    };
    return { ...loaded, runCLI };
  };
}

/**
 * @typedef {object} VitestTask
 * @property {string} name
 * @property {boolean} [fails]
 * @property {VitestTask[]} [tasks]
 * @property {{state: string, errors?: unknown[]}} [result]
 */

/**
 * @param {WriteEvent} write
 * @param {string} file
 * @param {VitestTask} task
 * @param {string[]} names
 */
function recordVitestTask(write, file, task, names) {
  const state = task.result?.state;
  if (!task.tasks) {
    write(state === 'fail' ? 'failed' : state === 'pass' && !task.fails ? 'passed' : 'skipped', formatId(file, names));
    return;
  }
  if (task.result?.errors?.length) write(names.length > 0 ? 'failed' : 'load_error', formatId(file, names));
  for (const child of task.tasks) recordVitestTask(write, file, child, [...names, child.name]);
}

/** @param {{prototype: {start?: (...parameters: unknown[]) => Promise<unknown>}}} vitestClass */
function patchVitestClass({ prototype }) {
  const { start } = prototype;
  if (!start) return;
  /** @this {{state: {getFiles(): (VitestTask & {filepath: string})[], getUnhandledErrors(): unknown[]}}} */
  prototype.start = async function (...parameters) {
    const write = openReport();
    try {
      return await start.apply(this, parameters);
    } finally {
      try {
        for (const file of this.state.getFiles()) recordVitestTask(write, file.filepath, file, []);
        if (this.state.getUnhandledErrors().length > 0) write('other_failure');
        write('end');
      } catch {
        write('discard'); // an unsupported version
      }
    }
  };
}

// Vitest does not export its main class, so a statement is appended to the module that declares the class.
function observeVitest() {
  Object.defineProperty(globalThis, Symbol.for('sansheng.vitest'), { value: patchVitestClass });
  const hooks = Module.registerHooks?.({
    load(url, context, loadNext) {
      const loaded = loadNext(url, context);
      if (!url.includes('/vitest/dist/') || loaded.format !== 'module' || !loaded.source) return loaded;
      const source = typeof loaded.source === 'string' ? loaded.source : new TextDecoder().decode(loaded.source);
      if (!/^(class Vitest|(var|let|const) Vitest = class( Vitest)?) \{/m.test(source)) return loaded;
      setImmediate(() => hooks.deregister());
      return { ...loaded, source: `${source}\n;globalThis[Symbol.for('sansheng.vitest')](Vitest);` };
    },
  });
}

if (isMainThread && process.env.SANSHENG_REPORT) {
  // The shim has removed itself from PATH, and npm's scripts need it.
  const shimDirectory = path.join(__dirname, 'shims/node');
  if (process.env.PATH && !process.env.PATH.includes(shimDirectory)) process.env.PATH = `${shimDirectory}:${process.env.PATH}`;
  const script = process.argv[1] ?? '';
  const isTestChild = Boolean(process.env.NODE_TEST_CONTEXT);
  if (!isTestChild && /\/vitest(\.mjs)?$/.test(script)) observeVitest();
  else if (!isTestChild && /\/jest(\.js)?$|\/react-scripts\/scripts\/test\.js$/.test(script)) observeJest();
  else observeNodeTest(script);
}
