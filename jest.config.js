const path = require('node:path');

// CDK_MODULES names a node_modules folder with another version of aws-cdk-lib to test against.
const otherCdk = process.env.CDK_MODULES
  ? { '^((?:aws-cdk-lib|constructs)(?:/.*)?)$': path.resolve(process.env.CDK_MODULES, '$1') }
  : {};

// aws-cdk-lib's validator costs time in every synth. A test that is about it turns it on.
process.env.CDK_VALIDATION = 'false';

// These never touch aws-cdk-lib, so a second version has nothing to show there.
const WITHOUT_CDK = [
  '/test/(cli|handlers|probe|quic)/',
  '/test/aws/(?!stacks)',
  '/test/checks/(?!http3-checks|across-stacks)',
  '/(bpf|kubernetes-yaml).test',
];

// In jest's sandbox, each use of a global goes through a proxy. These are handed to every module as variables instead.
// A module that declares one of them with `const` would not load, which rules out Buffer.
const HOT_GLOBALS = 'Array BigInt Boolean Infinity JSON Map Math Number Object Promise Set String Uint8Array';

const common = {
  testEnvironment: 'node',
  roots: ['<rootDir>/test'],
  setupFilesAfterEnv: ['<rootDir>/test/support/clean-up.ts'],
  transform: { '\\.[jt]s$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
  // These packages are ES modules alone.
  transformIgnorePatterns: ['/node_modules/(?!@exodus/|@noble/|@peculiar/|asn1js/|pvtsutils/|pvutils/)', '/assets/'],
  moduleNameMapper: { '^cdk-http3-nlb$': '<rootDir>/src', ...otherCdk },
};

module.exports = {
  // Two workers are twice as fast on two cores, where jest would use one.
  maxWorkers: 2,
  workerIdleMemoryLimit: '2GB',
  // Jest kills a worker that takes half a second to exit, and blames a leak. A busy machine can take longer than that.
  workerGracefulExitTimeout: 30_000,
  // A guard against hangs. No test measures speed.
  testTimeout: 600_000,
  projects: [
    {
      ...common,
      displayName: 'unit',
      testMatch: ['**/*.test.ts'],
      testPathIgnorePatterns: ['/test/e2e/', ...(process.env.CDK_MODULES ? WITHOUT_CDK : [])],
      testEnvironment: '<rootDir>/test/support/cdk-environment.ts',
      sandboxInjectedGlobals: HOT_GLOBALS.split(' '),
      // Not in setupFiles, which jest runs before the environment is set up.
      setupFilesAfterEnv: ['<rootDir>/test/support/share-cdk.ts', ...common.setupFilesAfterEnv],
    },
    { ...common, displayName: 'e2e', testMatch: ['**/test/e2e/**/*.test.ts'] },
  ],
};
