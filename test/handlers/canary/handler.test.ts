// The bundled handler, with the environment and the alarms of a synthesized canary, against a site on loopback.
import { execFile } from 'node:child_process';
import * as path from 'node:path';
import { promisify } from 'node:util';
import { Template } from 'aws-cdk-lib/assertions';
import { isFiring, LogRecord, valueOf } from './cloudwatch-model';
import { Http3Canary } from '../../../src';
import { issue, ROOT } from '../../probe/certificates';
import { answering, SiteOptions, useSites } from '../../probe/mock-site';
import { newIngress, rendered } from '../../support/app';

const BUNDLE = path.join(__dirname, '../../../assets/handlers/canary');
const startSite = useSites(afterAll);
const { stack, ingress } = newIngress();
const canary = new Http3Canary(stack, 'Canary', {
  ingress,
  url: 'https://www.example.com/',
  rootCertificates: ROOT.chain[0],
  requireAltSvc: true,
});
const template = Template.fromStack(stack);

async function run(options?: SiteOptions, changes = {}): Promise<LogRecord> {
  const { url, quic } = await startSite(options);
  const place = { URL: url, HTTP3_HOST: '127.0.0.1', HTTP3_PORT: `${quic.port}` };
  const env = { ...rendered(template, canary.handler).Environment.Variables, ...place, ...changes };
  const script = 'require(process.argv[1]).handler()';
  return JSON.parse((await promisify(execFile)(process.execPath, ['--eval', script, BUNDLE], { env })).stdout);
}

const firing = (...periods: Array<LogRecord | undefined>) =>
  Object.entries(canary.alarms).flatMap(([name, alarm]) => (isFiring(rendered(template, alarm), periods) ? name : []));

function measured(record: LogRecord): Record<string, number | undefined> {
  const names = ['errors', 'handshakes', 'migrations', 'requests', 'handshakeTime', 'certificateDays'] as const;
  return Object.fromEntries(
    names.map((name) => {
      const { namespace, metricName, dimensions } = canary.metrics[name]();
      const Dimensions = Object.entries(dimensions!).map(([Name, Value]) => ({ Name, Value }));
      return [name, valueOf(record, { Namespace: namespace, MetricName: metricName, Dimensions })];
    }),
  );
}

test.concurrent('a sound run gives every metric that the construct offers, stamped with its time', async () => {
  const before = Date.now();
  const record = await run();
  expect(measured(record)).toEqual({
    errors: 0,
    handshakes: 100,
    migrations: 100,
    requests: 100,
    handshakeTime: expect.any(Number),
    certificateDays: 89.9,
  });
  expect(record.findings).toEqual([]);
  expect(record._aws.Timestamp).toBeGreaterThanOrEqual(before);
});

test.concurrent('one bad run pages nobody, two of three do, and so does silence', async () => {
  const [good, bad] = [await run(), await run({ quic: { respond: answering(503) } })];
  expect(bad).toMatchObject({
    Requests: 0,
    findings: [{ rule: 'server-error', fix: expect.stringContaining('application') }],
  });
  expect(firing(good, bad, good)).toEqual([]);
  expect(firing(bad, good, bad)).toEqual(['failing']);
  expect(firing(good, undefined, undefined)).toEqual([]);
  expect(firing(good, undefined, undefined, undefined)).toEqual(['notRunning']);
});

test.concurrent('a certificate that is about to expire has an alarm of its own, on whichever side it is', async () => {
  const identity = issue(ROOT, { days: 6 });
  for (const record of [await run({ quic: { identity } }), await run({ tcpIdentity: identity })]) {
    expect(firing(record, record, record)).toEqual(['certificateExpiring']);
  }
});

test.concurrent('a 47-day certificate that is renewed two days late fires no alarm', async () => {
  const record = await run({ quic: { identity: issue(ROOT, { days: 13 }) } });
  expect(firing(record, record, record)).toEqual([]);
});

test.concurrent('under address-hash there is no metric of migrations', async () => {
  expect(measured(await run({}, { ROUTING: 'address-hash' }))).toMatchObject({ errors: 0, migrations: undefined });
});

test.concurrent.each([
  ['false', []],
  ['true', ['notAdvertised']],
])('with REQUIRE_ALT_SVC %s, a lasting lack of Alt-Svc fires %j', async (REQUIRE_ALT_SVC, alarms) => {
  const record = await run({ altSvc: () => undefined }, { REQUIRE_ALT_SVC });
  expect(measured(record)).toMatchObject({ errors: 0, requests: 100 });
  expect(firing(...Array(10).fill(record))).toEqual([]);
  expect(firing(...Array(20).fill(record))).toEqual(alarms);
});

test.concurrent('a run that cannot start pages, and says why', async () => {
  const record = await run({}, { URL: 'http://127.0.0.1/' });
  expect(record.findings).toMatchObject([{ rule: 'could-not-run', message: expect.stringContaining('not an https') }]);
  expect(firing(record, record)).toEqual(['failing']);
});

describe('with no host, as an Http3Monitor may have', () => {
  const NO_HOST = { HTTP3_HOST: undefined, HTTP3_PORT: undefined };

  test.concurrent('it finds HTTP/3 by Alt-Svc', async () => {
    expect(measured(await run({}, NO_HOST))).toMatchObject({ errors: 0, handshakes: 100, migrations: 100 });
  });

  test.concurrent('a lasting lack of Alt-Svc pages', async () => {
    const record = await run({ altSvc: () => undefined }, NO_HOST);
    expect(firing(...Array(20).fill(record))).toEqual(['notAdvertised']);
  });
});
