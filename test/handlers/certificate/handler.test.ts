// The bundle and the real SDK, against a mock of AWS.
import { generateKeyPairSync } from 'node:crypto';
import { issue, Issued } from './authority';
import { CERTIFICATE, MockAws, SECRET } from './mock-aws';
import { METRIC_DIMENSION, METRIC_NAME, METRIC_NAMESPACE } from '../../../src/certificates/alarms';
import { checkPair } from '../../../src/handlers/certificate/pair';
import { resourceRequest } from '../shared/bundle';

const [OLD, NEW] = [issue(20), issue(47)];
const OWN = { SOURCE: 'web-server' };
const json = ({ chain, key }: Pick<Issued, 'chain' | 'key'>) => JSON.stringify({ chain, key });

function expectNoKey(output: object, { key }: Issued) {
  // Parsers quote only a few characters of their input.
  const pieces = key.replace(/-.*-|\n/g, '').match(/.{8}/g)!;
  expect(pieces.filter((piece) => JSON.stringify(output).includes(piece))).toEqual([]);
}

describe('a deployment', () => {
  test('stores the whole chain and a plain key, and shows the key nowhere', async () => {
    const aws = new MockAws(NEW);
    const result = await aws.run(resourceRequest('Create'));
    expect(aws.stored).toMatchObject({ chain: NEW.chain, key: NEW.key });
    expect(result.replies).toEqual([
      {
        Status: 'SUCCESS',
        StackId: 'arn:stack',
        RequestId: 'request',
        LogicalResourceId: 'Resource',
        PhysicalResourceId: 'Resource',
      },
    ]);
    expectNoKey(result, NEW);
    expect(result.reports).toMatchObject([
      {
        _aws: {
          CloudWatchMetrics: [
            { Namespace: METRIC_NAMESPACE, Dimensions: [[METRIC_DIMENSION]], Metrics: [{ Name: METRIC_NAME }] },
          ],
        },
        [METRIC_DIMENSION]: SECRET,
        [METRIC_NAME]: 46,
      },
    ]);
  });

  // The SDK itself makes three tries.
  test.concurrent.each<[string, MockAws['faults']]>([
    ['IAM and ACM', { GetSecretValue: ['AccessDeniedException'], GetCertificate: ['RequestInProgressException'] }],
    ['throttling', { PutSecretValue: Array(3).fill('ThrottlingException') }],
    ["a fault of AWS's", { GetSecretValue: Array(3).fill('InternalServiceError') }],
    ['an export that ACM refuses once', { ExportCertificate: ['ValidationException'] }],
  ])('outlasts %s', async (_, faults) => {
    const aws = new MockAws(NEW);
    Object.assign(aws.faults, faults);
    const { replies } = await aws.run(resourceRequest('Create'), { TIMEOUT_MS: 180_000 });
    expect([replies[0].Status, aws.stored.key]).toEqual(['SUCCESS', NEW.key]);
  });

  test.concurrent('goes on replying while the URL answers 503', async () => {
    const aws = Object.assign(new MockAws(NEW), { replyFaults: [503, 503, 503] });
    expect((await aws.run(resourceRequest('Create'))).replies).toMatchObject([{ Status: 'SUCCESS' }]);
  });

  test('fails, rather than hangs, when they never come', async () => {
    const { replies } = await new MockAws().run(resourceRequest('Create'));
    expect(replies).toMatchObject([{ Status: 'FAILED', Reason: expect.stringContaining('RequestInProgress') }]);
  });

  test.concurrent('fails with the fix if the certificate cannot be exported', async () => {
    const aws = Object.assign(new MockAws(NEW), { exportable: false });
    const { replies } = await aws.run(resourceRequest('Create'), { TIMEOUT_MS: 180_000 });
    expect(replies).toMatchObject([{ Status: 'FAILED', Reason: expect.stringMatching(/123456789012.*allowExport/) }]);
  });

  test('asks the region that the certificate is in', async () => {
    const aws = new MockAws(NEW);
    await aws.run({}, { SOURCE: CERTIFICATE.replace('us-east-1', 'eu-west-1') });
    expect(aws.calls.map(({ action, region }) => `${action} ${region}`)).toEqual([
      'GetSecretValue us-east-1',
      'GetCertificate eu-west-1',
      'ExportCertificate eu-west-1',
      'GetSecretValue us-east-1',
      'PutSecretValue us-east-1',
    ]);
  });

  test.each([
    ['Delete', {}],
    ['Create', { WaitSeconds: '0.1' }],
  ])('%s with %j needs nothing of AWS', async (type, properties) => {
    const aws = new MockAws();
    const { replies } = await aws.run({ ...resourceRequest(type, properties), PhysicalResourceId: 'kept' });
    expect([replies, aws.calls]).toMatchObject([[{ Status: 'SUCCESS', PhysicalResourceId: 'kept' }], []]);
  });
});

describe('the schedule', () => {
  test('finds a renewal with no event, and exports once for each issue', async () => {
    const aws = new MockAws(OLD);
    expect((await aws.run({}, { RUNS: 2 })).days).toEqual([19, 19]);
    aws.issued = NEW;
    expect((await aws.run({}, { RUNS: 2 })).days).toEqual([46, 46]);
    expect(aws.stored.key).toBe(NEW.key);
    expect([aws.inputsOf('ExportCertificate').length, aws.inputsOf('PutSecretValue').length]).toEqual([2, 2]);
  });

  test("follows a user's secret, and takes RSA in PKCS#1 with Windows line ends", async () => {
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const rsa = issue(90, privateKey);
    const key = privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
    const aws = new MockAws();
    aws.secrets.set(OWN.SOURCE, json(OLD));
    await aws.run({}, OWN);
    aws.secrets.set(OWN.SOURCE, json({ chain: `subject=a comment\n${rsa.chain}`, key }).replace(/\\n/g, '\\r\\n'));
    await aws.run({}, OWN);
    expect(aws.stored).toMatchObject({ chain: rsa.chain, key: rsa.key });
  });

  test.each([
    ['plain PEM', NEW.key.slice(28), /not JSON/],
    ['broken JSON', json(NEW).replace(/"key":".{29}/, '"key":'), /not JSON/],
    ['other field names', JSON.stringify({ cert: NEW.chain, key: NEW.key }), /"chain" and "key"/],
    ['the fields swapped', json({ chain: NEW.key, key: NEW.chain }), /no PEM certificate/],
    ['a damaged chain', json({ ...NEW, chain: NEW.chain.replace('MII', '') }), /damaged/],
    ['a damaged key', json({ ...NEW, key: NEW.key.replace('MIG', '') }), /not a PEM private key/],
    ["another certificate's key", json({ ...OLD, key: NEW.key }), /does not belong/],
    ['the chain backwards', json({ ...NEW, chain: NEW.issuers + NEW.leaf }), /does not belong/],
    ['an Ed25519 key', json(issue(90, generateKeyPairSync('ed25519').privateKey)), /neither RSA/],
  ])('keeps and reports the last good pair when a secret has %s', async (_, text, reason) => {
    const aws = new MockAws();
    const good = JSON.stringify({ ...checkPair(OLD.chain, OLD.key), earlier: [] });
    aws.secrets.set(SECRET, good).set(OWN.SOURCE, text);
    const result = await aws.run({}, OWN);
    expect(result).toMatchObject({ failed: true, log: expect.stringMatching(reason), days: [19] });
    expect(aws.secrets.get(SECRET)).toBe(good);
    expectNoKey(result, NEW);
  });

  test.each([
    [21, /expired on/],
    [-1, /not valid before/],
  ])('refuses a 20-day certificate on day %d', (day, reason) => {
    const now = jest.spyOn(Date, 'now').mockReturnValue(Date.now() + day * 86_400_000);
    expect(() => checkPair(OLD.chain, OLD.key)).toThrow(reason);
    now.mockRestore();
  });
});
