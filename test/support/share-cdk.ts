// Answers every import of aws-cdk-lib and of this library with the worker's one copy. See cdk-environment.ts.
import * as fs from 'node:fs';
import * as path from 'node:path';
import { exports as entryPoints } from 'aws-cdk-lib/package.json';

declare const requireOnce: (file: string) => unknown;

// The test helpers call jest's own functions, which exist only in the sandbox.
const modules = Object.keys(entryPoints).filter((entry) => /^\.(\/[\w-]+)?$/.test(entry));
const cdk = ['constructs', ...modules.map((entry) => entry.replace('.', 'aws-cdk-lib'))];

// The programs stay in the sandbox, where tests fake their clocks and sockets.
const SOURCE = path.join(__dirname, '../../src');
const library = fs
  .readdirSync(SOURCE, { recursive: true, encoding: 'utf8' })
  .filter((file) => /^(?!cli|dev|handlers|probe).*\.ts$/.test(file))
  .map((file) => path.join(SOURCE, file));

// Each of these has OpenSSL make its authorities as it loads.
const fixtures = ['../probe/certificates', '../handlers/certificate/authority'];

// A file that needs copies of its own names the environment `node` in its first comment.
if ('requireOnce' in globalThis) {
  // Only in the sandbox do these packages' own imports of aws-cdk-lib follow CDK_MODULES.
  const onCdk = process.env.CDK_MODULES ? [] : [...library, 'cdk-nag'];
  for (const name of [...cdk, ...fixtures, ...onCdk]) jest.doMock(name, () => requireOnce(require.resolve(name)));
}
