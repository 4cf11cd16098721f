import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import * as path from 'node:path';
import { account, serve as serveAws } from './mock-aws';
import { probeAction } from '../../src/cli/probe-action';
import { probeText } from '../../src/cli/probe-text';
import { summarize } from '../../src/probe/diagnosis/summary';
import { PROBE_RULES } from '../../src/probe/options';
import { edit } from '../checks/templates';
import { LOAD_BALANCER, startMockElb } from '../probe/mock-elb';
import { Behaviour, goodId, MockServer, SERVER_ID, startMockServer } from '../probe/mock-server';
import { PROBE, probeCli, readReport } from '../probe/run-cli';

const OTHER_ID = '0xffeeddccbbaa9988';
const cleanUps: Array<() => unknown> = [];
afterEach(async () => {
  jest.restoreAllMocks();
  await Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp()));
});

async function serve(behaviour?: Behaviour): Promise<MockServer & { target: string }> {
  const server = await startMockServer(behaviour);
  cleanUps.push(server.close);
  return { ...server, target: `127.0.0.1:${server.port}` };
}

async function awsWith(serverIds: string[], errorCode?: string): Promise<string[]> {
  const elb = await startMockElb(serverIds, () => errorCode);
  cleanUps.push(elb.close);
  return ['--load-balancer', LOAD_BALANCER, '--endpoint-url', elb.url];
}

test('a healthy server exits 0, with its figures and what was not tested', async () => {
  const { target, connections } = await serve();
  expect(await probeCli(target, '--sni', 'www.example.com')).toEqual({
    status: 0,
    stderr: '',
    stdout: `Probed ${target} as www.example.com. No application data was sent, and certificates were not verified.

Handshakes      35 of 35 completed
Migrations      35 of 35 survived
Connection IDs  140 of 17 bytes; 0 with an unroutable first octet

Server ID           In base64     Connections  Handshakes  Migrations
0x00112233445566ff  ABEiM0RVZv8=  35           35          35 of 35

No findings.
`,
  });
  expect(connections.map(({ serverName }) => serverName)).toEqual(Array(35).fill('www.example.com'));
});

test('--load-balancer compares server IDs, and JSON has its documented keys', async () => {
  const { target } = await serve();
  const { status, stdout } = await probeCli(
    target,
    '--samples',
    '2',
    '--format',
    'json',
    ...(await awsWith([OTHER_ID])),
  );
  const counts = { connections: 2, handshakes: 2, migrations: { tried: 2, survived: 2 } };
  expect(status).toBe(1);
  expect(JSON.parse(stdout)).toEqual({
    findings: [
      {
        rule: 'unregistered-server-id',
        severity: 'error',
        resource: target,
        message: expect.stringContaining(SERVER_ID),
        fix: expect.stringContaining(OTHER_ID),
      },
    ],
    target,
    sni: null,
    certificatesVerified: false,
    ...counts,
    connectionIds: { seen: 8, lengths: [{ length: 17, count: 8 }], unroutable: 0 },
    serverIds: [{ serverId: SERVER_ID, registered: false, ...counts }],
    registeredNotSeen: [OTHER_ID],
    addresses: [{ address: '127.0.0.1', ...counts }],
  });
});

test('a registered ID that no connection met is shown, and is no error', async () => {
  const { status, stdout } = await probeCli(
    (await serve()).target,
    '--samples',
    '1',
    ...(await awsWith([SERVER_ID, OTHER_ID])),
  );
  expect(status).toBe(0);
  expect(stdout).toMatch(/1 of 1 +yes\n\nRegistered, but not seen in this run: 0xffeeddccbbaa9988\n/);
});

test.each(['LoadBalancerNotFound', 'AccessDenied'])('%s exits 2 before any packet is sent', async (code) => {
  const { target, datagrams } = await serve();
  expect(await probeCli(target, ...(await awsWith([], code)))).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining(LOAD_BALANCER),
  });
  expect(datagrams).toEqual([]);
});

test.each([
  [undefined, 0, []],
  ['reset' as const, 1, ['lost-on-migration']],
])('--ignore waives a rule, but no failure (%s)', async (onNewPort, status, rules) => {
  const { target } = await serve({ newId: () => goodId().subarray(0, 15), onNewPort });
  const report = readReport(
    await probeCli(target, '--samples', '1', '--format', 'json', '--ignore', 'wrong-id-length'),
  );
  expect(report).toMatchObject({ status, rules, ignored: [{ rule: 'wrong-id-length' }] });
});

test.each([
  [undefined, 0, 'warning'],
  ['reset' as const, 1, 'error'],
])('16-byte IDs are a warning only if every connection worked (%s)', async (onNewPort, status, severity) => {
  const { target } = await serve({ newId: () => goodId().subarray(0, 16), onNewPort });
  expect(readReport(await probeCli(target, '--samples', '2', '--format', 'json'))).toMatchObject({
    status,
    findings: [{ rule: 'wrong-id-length', severity }],
  });
});

test('--routing address-hash judges no ID and tries no migration', async () => {
  const { target } = await serve({ newId: () => randomBytes(20), onNewPort: 'reset' });
  expect(await probeCli(target, '--routing', 'address-hash')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/35 of 35 completed\nMigrations +not tried.*\n\nNo findings/),
  });
});

test("--alpn asks for another protocol, and closes with QUIC's code rather than HTTP/3's", async () => {
  const { target, connections } = await serve();
  expect((await probeCli(target, '--samples', '1', '--alpn', 'echo/1')).status).toBe(0);
  expect(connections[0].alpn).toBe('echo/1');
  expect(connections[0].received.at(-1)!.frame).toMatchObject({ close: { application: false, code: 0 } });
});

test('a group with encrypted IDs is said to have them, and they are not called random', async () => {
  const { target } = await serve({ newId: () => randomBytes(17).fill(0x20, 0, 1) });
  const elb = await serveAws(edit(account(), { 'groups.1.QuicCidEncryption': { SecretStatus: 'active' } }));
  cleanUps.push(elb.close);
  const flags = ['--samples', '2', '--load-balancer', LOAD_BALANCER, '--endpoint-url', elb.url];
  expect(await probeCli(target, ...flags)).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/the target group has encrypted IDs.*\n\nNo findings/),
  });
  const report = readReport(await probeCli(target, ...flags, '--format', 'json'));
  expect(report).toMatchObject({ encryptedIds: true, serverIds: [] });
});

test('running out of file descriptors is not blamed on the network', async () => {
  const command = [...PROBE, (await serve()).target];
  expect(
    spawnSync('sh', ['-c', 'ulimit -n 40; exec "$@"', 'sh', ...command, '--timeout', '0.1'], { encoding: 'utf8' }),
  ).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^http3-nlb: .*file descriptors \(EMFILE\).*ulimit -n.*\n$/),
  });
});

test("a server's text reaches the terminal without control characters", async () => {
  const { target } = await serve({ refuse: { application: false, code: 1, reason: '\x1b[2Jgone\n' } });
  expect(await probeCli(target, '--samples', '1')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('QUIC error 0x1 ("?[2Jgone?")'),
  });
});

test.each([
  [['--samples', '0'], 'from 1 to 1000'],
  [['--samples', '1001'], 'from 1 to 1000'],
  [['--samples', '2.5'], 'whole number'],
  [['--timeout', '5s'], 'number of seconds'],
  [['--timeout', '31'], 'from 0.1 to 30'],
  [['--sni', 'a b'], 'not a DNS name'],
  [['--region', 'us-east-1'], 'only to --load-balancer'],
  [['--alpn', ''], 'one protocol name'],
  [['--alpn', 'h3,h2'], 'one protocol name'],
  [['--routing', 'hash'], 'server-id, address-hash'],
  [['--routing', 'address-hash', '--load-balancer', 'edge'], 'has none'],
  [['--ca', 'root.pem'], 'only to a URL'],
  [['--http3-host', 'h3.example.com'], 'only to a URL'],
])('%j exits 2 with one line, and sends nothing', async (args, advice) => {
  const { target, datagrams } = await serve();
  expect(await probeCli(target, ...args)).toEqual({
    status: 2,
    stdout: '',
    stderr: expect.stringMatching(`^http3-nlb: .*${advice}.*\n$`),
  });
  expect(datagrams).toEqual([]);
});

test('a terminal shows progress, which is then wiped', async () => {
  const { target } = await serve();
  const { isTTY } = process.stderr;
  const { exitCode } = process;
  const { TERM = '' } = process.env;
  cleanUps.push(() => ([process.stderr.isTTY, process.exitCode, process.env.TERM] = [isTTY, exitCode, TERM]));
  [process.stderr.isTTY, process.env.TERM] = [true, 'xterm'];
  jest.spyOn(process.stdout, 'write').mockReturnValue(true);
  const write = jest.spyOn(process.stderr, 'write').mockReturnValue(true);

  await probeAction(target, { format: 'text', routing: 'server-id', samples: 2, timeout: 30 });
  expect(write.mock.calls.flat()).toEqual([
    ...[0, 1, 2].map((done) => `\rProbing: ${done} of 2 connections done\x1b[K`),
    '\r\x1b[K',
  ]);
});

test('the text cuts a long list of server IDs short, and has a row for each address', () => {
  const samples = Array.from({ length: 20 }, (_, index) => ({
    address: `192.0.2.${index % 2}`,
    outcome: 'stalled' as const,
    ids: [goodId().fill(index, 1, 9)],
    pathValidated: false,
  }));
  expect(probeText({ target: 'h3.example.com:443', findings: [], summary: summarize(samples) }, {}).slice(-5)).toEqual([
    'and 8 more',
    '',
    'Address    Connections  Handshakes  Migrations',
    '192.0.2.0  10           0           0 of 0',
    '192.0.2.1  10           0           0 of 0',
  ]);
});

test('the manual lists every rule', () => {
  const [, findings] = /## Findings([^]*?)\n## /.exec(
    fs.readFileSync(path.join(__dirname, '../../docs/5-operate/probe.md'), 'utf8'),
  )!;
  expect([...findings.matchAll(/^\| `([\w-]+)`/gm)].map(([, rule]) => rule).sort()).toEqual(
    Object.keys(PROBE_RULES).sort(),
  );
});
