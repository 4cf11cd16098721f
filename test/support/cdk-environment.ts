// The unit tests' environment. Jest would run aws-cdk-lib and this library afresh for each file, which takes longer
// than most files' tests do. Here a worker loads them once, outside the sandbox, and share-cdk.ts hands them out.
import { AsyncLocalStorage } from 'node:async_hooks';
import { TestEnvironment } from 'jest-environment-node';

// CDK times its own work, and Node would keep every measurement for as long as the worker lives.
performance.measure = (() => {}) as unknown as typeof performance.measure;

// Jest makes one of these for each file and never disables it, so each promise would cost more with every file.
const storages = new Set<AsyncLocalStorage<unknown>>();
AsyncLocalStorage.prototype.run = new Proxy(AsyncLocalStorage.prototype.run, {
  apply: (run, storage, args) => storages.add(storage) && Reflect.apply(run, storage, args),
});

export default class CdkEnvironment extends TestEnvironment {
  private readonly outside = { console, env: process.env, exitCode: process.exitCode };

  public async setup(): Promise<void> {
    await super.setup();
    await import('tsx/cjs');
    this.global.requireOnce = require;

    // CDK reads variables, prints, and sets the exit code. A test must share all three with it.
    process.env = this.global.process.env;
    globalThis.console = this.global.console;
    Object.defineProperty(this.global.process, 'exitCode', {
      get: () => process.exitCode,
      set: (code) => (process.exitCode = code),
    });
  }

  public async teardown(): Promise<void> {
    process.env = this.outside.env;
    globalThis.console = this.outside.console;
    process.exitCode = this.outside.exitCode;
    for (const storage of storages) storage.disable();
    storages.clear();
    await super.teardown();
  }
}
