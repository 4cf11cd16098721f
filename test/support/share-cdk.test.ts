import { App } from 'aws-cdk-lib';

declare const requireOnce: (file: string) => { App: unknown };

// Were it not, every other test would still pass, and only take longer.
test("a test file's aws-cdk-lib is the worker's one copy", () => {
  expect(App).toBe(requireOnce(require.resolve('aws-cdk-lib')).App);
});
