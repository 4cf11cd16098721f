import * as fs from 'node:fs';
import * as path from 'node:path';
import { account, LB_ARN, OTHER_LB_ARN, serve } from './mock-aws';
import { runCli, useScratch } from './support';
import * as command from '../../src/cli/diagnose';
import { renderReport } from '../../src/cli/output';
import { edit, kinds, Parts } from '../checks/templates';

const write = useScratch();
const KEYS = { AWS_ACCESS_KEY_ID: 'mock', AWS_SECRET_ACCESS_KEY: 'mock' };

interface Setup {
  changes?: Parts;
  fail?: Parameters<typeof serve>[1];
  args?: string[];
  env?: object;
}

/** Runs the bundled CLI, and so the real SDK, against the mock. */
async function diagnose({
  changes = {},
  fail,
  args = ['edge', '--region=eu-west-1', '--format=json'],
  env = KEYS,
}: Setup = {}) {
  const { calls, url, close } = await serve(edit(account(), changes), fail);
  const result = await runCli(['diagnose', ...args, '--endpoint-url', url], { env }).finally(close);
  const json = result.stdout.startsWith('{') ? JSON.parse(result.stdout) : undefined;
  return { ...result, calls, json, found: json && kinds(json.findings) };
}

/** The same in this process, which is several times quicker. */
async function verdictOn(changes: Parts) {
  Object.assign(process.env, KEYS);
  const { url, close } = await serve(edit(account(), changes));
  const report = await command.diagnose('edge', { region: 'eu-west-1', endpointUrl: url }).finally(close);
  const { output, exitCode } = renderReport(report, { format: 'json' });
  return { status: exitCode, found: kinds(JSON.parse(output).findings) };
}

test('a sound load balancer, read page by page, has no finding, and the documented policy is exactly what was called', async () => {
  const { status, stderr, json, calls } = await diagnose();
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  expect(json).toEqual({
    findings: [],
    loadBalancer: 'edge',
    dropsLastHour: 0,
    targets: [
      {
        id: '10.0.0.7',
        port: 8444,
        zone: 'eu-west-1a',
        health: 'healthy',
        reason: null,
        serverId: '0x2db301e27cceac35',
        serverIdBase64: 'LbMB4nzOrDU=',
      },
      expect.objectContaining({ id: '10.0.1.18', zone: 'eu-west-1b' }),
    ],
  });
  const { StartTime, EndTime, MetricDataQueries } = calls.find(({ action }) => action === 'GetMetricData')!.input;
  expect(EndTime - StartTime).toBeCloseTo(3600);
  expect(MetricDataQueries[0].MetricStat.Metric.Dimensions).toEqual([{ Name: 'LoadBalancer', Value: 'net/edge/1' }]);

  const documented = fs
    .readFileSync(path.join(__dirname, '../../docs/5-operate/checks.md'), 'utf8')
    .match(/(?<=")(ec2|cloudwatch|elasticloadbalancing):\w+/g)!;
  const called = calls.map(
    ({ action, authorization }) =>
      `${/(\w+)\/aws4_request/.exec(authorization)![1].replace('monitoring', 'cloudwatch')}:${action}`,
  );
  expect([...new Set(called)].sort()).toEqual(documented.sort());
});

test("text has the table and the drops; the region is the ARN's, and the keys the profile's", async () => {
  const env = {
    AWS_SHARED_CREDENTIALS_FILE: write(
      'profiles',
      '[other]\naws_access_key_id = other\naws_secret_access_key = mock\n',
    ),
  };
  const { status, stdout, calls } = await diagnose({
    args: [LB_ARN, '--profile', 'other'],
    env,
    changes: { drops: [[1, 2], [4]] },
  });
  expect(status).toBe(0);
  expect(stdout).toMatch(/^10\.0\.0\.7:8444 +eu-west-1a +healthy +0x2db301e27cceac35 +LbMB4nzOrDU=$/m);
  expect(stdout).toMatch(/in the last hour: 7\n\nwarning packet-drops edge/);
  expect(calls[0].authorization).toMatch(/Credential=other\/\d+\/eu-west-1\//);
});

const denial = (protocol: number, from: number, to: number, egress: boolean) => ({
  'networkAclSet.1.entrySet.0': {
    ruleNumber: 90,
    protocol,
    ruleAction: 'deny',
    egress,
    cidrBlock: '0.0.0.0/0',
    portRange: { from, to },
  },
});

test.each<[string, Parts, string[]]>([
  ['a network ACL that denies UDP', denial(17, 443, 443, false), ['error client-reachability']],
  ['a network ACL that denies health checks', denial(6, 6444, 6444, true), ['error health-check-reachability']],
  ['a network ACL for TCP only', { 'networkAclSet.1.entrySet.4.protocol': 6 }, ['error client-reachability']],
  [
    'faults of the load balancer',
    { attributes: [], routeTableSet: [{ associationSet: [{ main: true }] }], alarms: [] },
    ['error cross-zone', 'error public-subnets', 'warning drop-alarm'],
  ],
  [
    'closed security groups',
    {
      'securityGroupInfo.1.ipPermissions': [],
      'targets.0.TargetHealth.State': 'unhealthy',
      'targets.1.TargetHealth.State': 'unhealthy',
    },
    ['error client-reachability', 'error health-check-reachability', 'error target-health'],
  ],
  [
    'one target failing in a zone that is off',
    { 'networkInterfaceSet.1.subnetId': 'subnet-c', 'targets.1.TargetHealth.State': 'unhealthy' },
    ['error zone-coverage', 'warning target-health'],
  ],
  [
    'a member that is unhealthy.draining',
    { 'targets.1.TargetHealth.State': 'unhealthy.draining' },
    ['warning target-health'],
  ],
  [
    'faults that take another resource to see',
    {
      'groups.0.HealthCheckProtocol': 'HTTP',
      'alarms.1.Dimensions.1': { Name: 'TargetGroup', Value: 'targetgroup/quic/2' },
    },
    ['warning alarm-ineffective', 'warning http-health-check-behind-proxy'],
  ],
  [
    'a health port that takes both forms',
    { 'groups.0.HealthCheckProtocol': 'HTTP', 'groups.0.HealthCheckPath': '/proxy-protocol-optional' },
    [],
  ],
  [
    'no targets',
    { targets: [] },
    ['error target-count', 'unknown client-reachability', 'unknown health-check-reachability', 'unknown zone-coverage'],
  ],
  ['no listeners', { listeners: [], groups: [] }, ['warning quic-listener']],
])('finds %s', async (_, changes, expected) => {
  const { status, found } = await verdictOn(changes);
  expect({ status, found }).toEqual({ status: expected[0]?.startsWith('error') ? 1 : 0, found: expected });
});

describe('beside a TCP load balancer with an allow list', () => {
  const OFFICE = [{ cidrIp: '203.0.113.0/24' }];
  const { loadBalancers, groups } = account();
  const beside = {
    other: {
      loadBalancers: [
        { ...loadBalancers[0], LoadBalancerArn: OTHER_LB_ARN, LoadBalancerName: 'www', SecurityGroups: ['sg-0'] },
      ],
      listeners: [{ Protocol: 'TCP', Port: 443, DefaultActions: [{ TargetGroupArn: groups[0].TargetGroupArn }] }],
    },
    'groups.0.LoadBalancerArns': [OTHER_LB_ARN],
    // It shares no port with the QUIC group.
    'groups.0.HealthCheckPort': 'traffic-port',
    'securityGroupInfo.0.ipPermissions': [{ ipProtocol: 'tcp', fromPort: 443, toPort: 443, ipRanges: OFFICE }],
    'securityGroupInfo.1.ipPermissions.2': {
      ipProtocol: 'tcp',
      fromPort: 8443,
      toPort: 8443,
      groups: [{ groupId: 'sg-0' }],
    },
  };
  const sameList = { 'securityGroupInfo.1.ipPermissions.0.ipRanges': OFFICE };
  const noList = { 'securityGroupInfo.0.ipPermissions.0.ipRanges.0.cidrIp': '0.0.0.0/0' };
  const albRule = {
    'other.loadBalancers.0.Type': 'application',
    'other.listeners': [{ Protocol: 'HTTPS', Port: 443 }],
    'groups.0.Protocol': 'HTTP',
  };

  test.each<[string, Parts, string[]]>([
    ['UDP from anyone', {}, ['error allow-list']],
    ['UDP from the same range', sameList, []],
    ['TCP from anyone', noList, []],
    ['an internal one', { ...noList, 'other.loadBalancers.0.Scheme': 'internal' }, ['error allow-list']],
    ["an ALB's rule", albRule, ['error allow-list']],
    ['other servers', { tcpTargets: [{ Target: { Id: '10.0.0.99' } }] }, []],
  ])('%s', async (_, changes, expected) => {
    const { status, found } = await verdictOn({ ...beside, ...changes });
    expect({ status, found }).toEqual({ status: expected.length, found: expected });
  });

  const outbound = (ipProtocol: string, fromPort?: number, toPort = fromPort) => [
    { ipProtocol, fromPort, toPort, ipRanges: [{ cidrIp: '0.0.0.0/0' }] },
  ];

  test.each<[string, object[], string[]]>([
    ['everything', outbound('-1'), []],
    ["the servers' port", outbound('tcp', 8443), []],
    ['another port', outbound('tcp', 443), ['error tcp-reachability']],
    ["nothing, by CDK's rule", outbound('icmp', 252, 86), ['error tcp-reachability']],
    ['nothing, having no rule', [], ['error tcp-reachability']],
  ])('whose security group lets out %s', async (_, egress, expected) => {
    const changes = { ...beside, ...sameList, 'securityGroupInfo.0.ipPermissionsEgress': egress };
    const { status, found } = await verdictOn(changes);
    expect({ status, found }).toEqual({ status: expected.length, found: expected });
  });

  test('it can be waived', async () => {
    const args = ['edge', '--region=eu-west-1', '--ignore=allow-list'];
    expect((await diagnose({ changes: beside, args })).status).toBe(0);
  });
});

test('a draining target is shown, but is no member', async () => {
  const { json } = await diagnose({ changes: { 'targets.1.TargetHealth.State': 'draining' } });
  expect(json).toMatchObject({ findings: [], targets: [{ health: 'healthy' }, { health: 'draining' }] });
});

test('a group with encrypted IDs is said to have them, with the state of its secret', async () => {
  const changes = { 'groups.1.QuicCidEncryption': { SecretStatus: 'impaired', Reason: 'Secret.AccessDenied' } };
  expect((await diagnose({ changes })).json).toMatchObject({
    findings: [],
    encryptedIds: [{ targetGroup: 'quic', secretStatus: 'impaired', reason: 'Secret.AccessDenied' }],
  });
  expect((await diagnose({ changes, args: [LB_ARN] })).stdout).toMatch(
    /The group quic has encrypted connection IDs.* is impaired \(Secret.AccessDenied\)/,
  );
});

test('throttling is retried in each service', async () => {
  const codes: Record<string, string> = {
    DescribeLoadBalancerAttributes: 'Throttling',
    DescribeVpcs: 'RequestLimitExceeded',
    GetMetricData: 'ThrottlingException',
  };
  const { found, calls } = await diagnose({ fail: (action, count) => (count === 1 ? codes[action] : undefined) });
  expect(found).toEqual([]);
  expect(calls.filter(({ action }) => action in codes)).toHaveLength(6);
});

test('throttling that does not end is unknown', async () => {
  const { json } = await diagnose({
    env: { ...KEYS, AWS_MAX_ATTEMPTS: '1' },
    fail: (action) => (action === 'GetMetricData' ? 'Throttling' : undefined),
  });
  expect(json).toMatchObject({
    dropsLastHour: null,
    findings: [{ rule: 'account-access', severity: 'unknown', fix: 'Run the command again.' }],
  });
});

test.each(
  [
    [
      'ec2:DescribeVpcs',
      'ec2:DescribeSubnets',
      'ec2:DescribeRouteTables',
      'ec2:DescribeSecurityGroups',
      'cloudwatch:DescribeAlarms',
      'cloudwatch:GetMetricData',
    ],
    [
      'ec2:DescribeNetworkInterfaces',
      'elasticloadbalancing:DescribeLoadBalancerAttributes',
      'elasticloadbalancing:DescribeListeners',
    ],
    ['elasticloadbalancing:DescribeTargetHealth', 'elasticloadbalancing:DescribeTargetGroupAttributes'],
    ['elasticloadbalancing:DescribeTargetGroups'],
    ['ec2:DescribeNetworkAcls'],
    ['elasticloadbalancing:DescribeListeners'],
    ['cloudwatch:DescribeAlarms', 'cloudwatch:GetMetricData'],
  ].map((denied) => [denied]),
)('denial of %j is unknown, and names the permissions', async (denied) => {
  const fail = (action: string) =>
    denied
      .find((name) => name.endsWith(`:${action}`))
      ?.replace(/^ec2:.*/, 'UnauthorizedOperation')
      .replace(/.*:.*/, 'AccessDenied');
  const { status, json, found } = await diagnose({ fail });
  // Nothing in CloudWatch can be an error.
  const mayHideError = denied.some((name) => !name.startsWith('cloudwatch:'));
  expect([status, found.includes('unknown not-read')]).toEqual([mayHideError ? 2 : 0, mayHideError]);
  expect(json.findings.filter(({ severity }: any) => severity !== 'unknown')).toEqual([]);
  expect(
    json.findings
      .filter(({ rule }: any) => rule === 'account-access')
      .map(({ fix }: any) => fix)
      .sort(),
  ).toEqual(denied.map((name) => `Allow ${name}.`).sort());
});

test('a denial can be waived', async () => {
  const fail = (action: string) => (action === 'DescribeListeners' ? 'AccessDenied' : undefined);
  expect(await diagnose({ fail, args: ['edge', '--region=eu-west-1', '--ignore=not-read'] })).toMatchObject({
    status: 0,
  });
});

describe('a plain UDP listener', () => {
  const plain = {
    'listeners.1.Protocol': 'UDP',
    'groups.1.Protocol': 'UDP',
    'targets.0.Target.QuicServerId': undefined,
    'targets.1.Target.QuicServerId': undefined,
    attributes: [],
    alarms: [],
  };
  const unhealthy = { 'targets.0.TargetHealth.State': 'unhealthy', 'targets.1.TargetHealth.State': 'unhealthy' };
  const closed = { 'securityGroupInfo.1.ipPermissions.0.ipProtocol': 'tcp' };
  const switchedOff = { tags: [{ Key: 'http3-nlb:closed-to-clients', Value: 'udp' }] };

  test.each<[string, Parts, string[]]>([
    ['that is sound', {}, []],
    ['whose servers admit no UDP', closed, ['error client-reachability']],
    ['that is switched off', { ...closed, ...switchedOff }, []],
    ['that is switched off in name only', switchedOff, ['warning client-reachability']],
    [
      'whose security group admits nobody',
      { 'loadBalancers.0.SecurityGroups': ['sg-0'] },
      ['error client-reachability'],
    ],
    [
      'checked on its UDP port',
      { ...unhealthy, 'groups.1.HealthCheckPort': 'traffic-port' },
      ['error health-check-reachability', 'error target-health', 'unknown health-check-port'],
    ],
    ['for DNS', { ...closed, 'listeners.1.Port': 53 }, ['warning quic-listener']],
  ])('%s', async (_, changes, expected) => {
    expect((await verdictOn({ ...plain, ...changes })).found).toEqual(expected);
  });

  test('has its targets shown', async () => {
    const { stdout } = await diagnose({ changes: plain, args: ['edge', '--region=eu-west-1'] });
    expect(stdout).toMatch(/10\.0\.0\.7:8444 .* healthy[^]*plain UDP listener/);
  });
});

test('denial of the first call is unknown too, but the command could not run', async () => {
  const { status, json } = await diagnose({ fail: () => 'AccessDenied' });
  expect(status).toBe(2);
  expect(json.findings).toMatchObject([
    { severity: 'unknown', fix: 'Allow elasticloadbalancing:DescribeLoadBalancers.' },
  ]);
});

test.each<[string, Setup]>([
  ['There is no load balancer edge in eu-west-1', { fail: () => 'LoadBalancerNotFound' }],
  ['ExpiredToken', { fail: () => 'ExpiredToken' }],
  ['No AWS region is set', { args: ['edge'] }],
  ['choose a profile with --profile', { env: {} }],
  ['is not the DNS name', { args: ['edge-1.elb.example.com'] }],
])('exits 2 with one line: %s', async (message, setup) => {
  const { status, stdout, stderr } = await diagnose(setup);
  expect({ status, stdout, stderr }).toEqual({
    status: 2,
    stdout: '',
    stderr: expect.stringMatching(/^http3-nlb: .*\n$/),
  });
  expect(stderr).toContain(message);
});
