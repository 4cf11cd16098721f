/**
 * Holds every example to what a first deployment needs.
 *
 * CDK warns of each deprecation only once, so this file shares its copy with no other.
 *
 * @jest-environment node
 */
import * as fs from 'node:fs';
import * as path from 'node:path';
import { App, NestedStack, Stack, Validations } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import * as autoscaling from 'aws-cdk-lib/aws-autoscaling';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as eksV2 from 'aws-cdk-lib/aws-eks-v2';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { kinds } from './checks/templates';
import { RelayStack } from '../examples/two-regions/stack';
import { Http3Checks } from '../src';
import { findingsIn } from './checks/apps';
import { FLAG_VARIANTS, messagesOf, newApp, newStack, propertiesOf } from './support/app';
import { revokingRules } from './support/egress';
import { ownedEksV2 } from './support/eks';
import { retiredIn } from './support/retired';

// Only here is CDK's own validator the subject.
process.env.CDK_VALIDATION = 'true';

const CROSS_STACK_FLAG = '@aws-cdk/core:defaultCrossStackReferences';
const EXAMPLES = path.join(__dirname, '../examples');
const names = fs.readdirSync(EXAMPLES).filter((name) => fs.existsSync(path.join(EXAMPLES, name, 'stack.ts')));

/** Each rule that `Http3Checks` cannot decide for an example, and why. It finds nothing else in any. */
const UNKNOWNS: Record<string, Record<string, string>> = {
  'beside-existing': {
    'zone-coverage': "The cluster is not in the app, so no template has its nodes' zones.",
    'client-reachability': 'No template shows that the pods are in the imported security group.',
    'health-check-reachability': 'The same.',
    'pod-annotation': 'The pods come from Git, through a Helm chart.',
  },
  eks: {
    'pod-annotation': 'The pods come from a Helm chart, which no template shows.',
  },
};

async function synthesize(name: string, flags: Record<string, unknown>) {
  const [ExampleStack] = Object.values<any>(await import(path.join(EXAMPLES, name, 'stack'))).filter(
    (value) => value.prototype instanceof Stack,
  );
  const app = newApp(flags);
  const checks = new Http3Checks();
  const validate = jest.spyOn(checks, 'validate');
  const warn = jest.spyOn(console, 'warn').mockImplementation(() => {});
  Validations.of(app).addPlugins(checks);
  const stack: Stack = new ExampleStack(app, 'Example');
  const template = Template.fromStack(stack);
  const { violations } = validate.mock.results[0].value as ReturnType<Http3Checks['validate']>;
  const printed = warn.mock.calls.map((call) => call.join(' '));
  warn.mockRestore();
  return { app, stack, template, violations, printed };
}

function annotationsOf(stack: Stack): string[] {
  return messagesOf(stack).map(({ id, entry }) => `${id}: ${entry.data}`);
}

/** What the template validator of newer versions of CDK has found. */
function ownFindingsOfCdk({ outdir }: App): unknown[] {
  const file = path.join(outdir, 'validation-report.json');
  const reports: any[] = fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, 'utf8')).pluginReports : [];
  return reports.filter(({ pluginName }) => pluginName !== 'Http3Checks').flatMap(({ violations }) => violations);
}

/** What is wrong with how the template's instances, groups and nodes start. */
function faultsAtBoot(template: Template): string[] {
  const { Resources } = template.toJSON();
  return Object.entries<any>(Resources).flatMap(([id, { Type, DependsOn = [], CreationPolicy, Properties }]) => {
    if (!/^AWS::(EC2::Instance|AutoScaling::AutoScalingGroup|EKS::Nodegroup)$/.test(Type)) return [];
    const launch = Resources[Properties.LaunchTemplate?.LaunchTemplateId?.Ref];
    const script = JSON.stringify([Properties.UserData, launch?.Properties.LaunchTemplateData.UserData]);
    const waits = DependsOn.some((other: string) => Resources[other].Type === 'AWS::EC2::Route');
    // EKS waits for its nodes by itself.
    const signals = Type.includes('EKS') || (CreationPolicy?.ResourceSignal && script.includes(`--resource ${id} `));
    const installsOnce = script.split('\\n').some((line) => /^(sudo )?(dnf|yum) install/.test(line));
    return [
      ...(waits ? [] : [`${id} does not wait for its route`]),
      ...(signals ? [] : [`${id} does not signal that it came up`]),
      ...(installsOnce ? [`${id} tries an install only once`] : []),
    ];
  });
}

describe.each(FLAG_VARIANTS)('with %s', (_, flags) => {
  describe.each(names)('examples/%s', (name) => {
    let example: Awaited<ReturnType<typeof synthesize>>;
    beforeAll(async () => {
      example = await synthesize(name, flags);
    });

    test('has one listener for HTTP/3', () => {
      const listeners = propertiesOf(example.template, 'AWS::ElasticLoadBalancingV2::Listener');
      expect(listeners.filter(({ Protocol }) => /QUIC|UDP/.test(Protocol))).toHaveLength(1);
    });

    test('gets no error and no warning from Http3Checks, and only the unknowns that are listed', () => {
      const found = kinds(findingsIn(example.app));
      const listed = Object.keys(UNKNOWNS[name] ?? {}).map((rule) => `unknown ${rule}`);
      expect(found).toEqual(listed.sort());
      expect(example.violations.map(({ severity }) => severity)).toEqual(listed.length > 0 ? ['unknown'] : []);
    });

    test('gets no warning or notice from CDK or from a construct', () => {
      // Newer versions of CDK ask every app with two stacks for a flag, which one variant withholds on purpose.
      const asksForFlag = (text: string) => !(CROSS_STACK_FLAG in flags) && text.includes(CROSS_STACK_FLAG);
      const annotations = annotationsOf(example.stack).filter((text) => !asksForFlag(text));
      expect([...annotations, ...ownFindingsOfCdk(example.app)]).toEqual([]);
    });

    // Without a flag, CDK's own EKS cluster uses a construct that CDK has deprecated.
    if (Object.keys(flags).length > 0) {
      test('uses nothing that CDK has deprecated', () => expect(example.printed).toEqual([]));
    }

    test('asks for nothing that AWS has retired', () => {
      const nested = example.stack.node.findAll().filter(NestedStack.isNestedStack);
      const templates = [example.template, ...nested.map((stack) => Template.fromStack(stack))];
      expect(templates.flatMap((template) => retiredIn(template.toJSON()))).toEqual([]);
    });

    test('has no standalone egress rule for a group that lets everything out', () => {
      expect(revokingRules(example.template)).toEqual([]);
    });

    test('starts its hosts after their routes, and fails if one does not come up', () => {
      expect(faultsAtBoot(example.template)).toEqual([]);
    });
  });
});

// newApp() gives the tests of the examples these same flags.
test('every app under examples/ has the flags that `cdk init` sets', () => {
  const read = (file: string) => JSON.parse(fs.readFileSync(path.join(EXAMPLES, file), 'utf8'));
  const recommended = read('../node_modules/aws-cdk-lib/recommended-feature-flags.json');
  const languages = fs.readdirSync(path.join(EXAMPLES, 'languages')).map((name) => `languages/${name}`);

  for (const folder of [...names, ...languages]) {
    expect([folder, read(`${folder}/cdk.json`).context]).toEqual([folder, recommended]);
  }
});

test('the regions of examples/two-regions share a name that follows their health, and get no finding', () => {
  const app = newApp();
  const regions = ['eu-west-1', 'us-east-1'];
  const stacks = regions.map((region) => new RelayStack(app, region, { env: { region } }));
  expect(findingsIn(app)).toEqual([]);
  for (const stack of stacks) {
    Template.fromStack(stack).hasResourceProperties('AWS::Route53::RecordSet', {
      Name: 'relay.example.com.',
      Region: stack.region,
      AliasTarget: { EvaluateTargetHealth: true },
    });
  }
});

test("those checks fail what CDK's defaults and older guides give", () => {
  const { stack, vpc } = newStack(newApp({}));
  ownedEksV2(stack, vpc, { version: eksV2.KubernetesVersion.V1_34 }).addNodegroupCapacity('Old', {
    amiType: eksV2.NodegroupAmiType.AL2_X86_64,
  });
  new lambda.Function(stack, 'Function', {
    runtime: lambda.Runtime.NODEJS_20_X,
    handler: 'index.handler',
    code: lambda.Code.fromInline('0'),
  });
  const machine = {
    vpc,
    instanceType: new ec2.InstanceType('c7i.large'),
    machineImage: ec2.MachineImage.latestAmazonLinux2(),
  };
  new autoscaling.AutoScalingGroup(stack, 'Group', machine);
  const host = new ec2.Instance(stack, 'Host', machine);
  host.addUserData('dnf install -y nginx');
  const groupId = host.connections.securityGroups[0].securityGroupId;
  new ec2.CfnSecurityGroupEgress(stack, 'Ipv6', { groupId, cidrIpv6: '::/0', ipProtocol: '-1' });

  const template = Template.fromStack(stack);
  expect(revokingRules(template)).toEqual(['Ipv6']);
  const found = [...retiredIn(template.toJSON()), ...faultsAtBoot(template)].join('\n');
  for (const expected of [
    /Kubernetes 1.34/,
    /AL2_x86_64/,
    /nodejs20.x/,
    /a launch configuration/,
    /amzn2-ami/,
    /Host\w+ does not wait/,
    /Group\w+ does not signal/,
    /Host\w+ tries an install only once/,
  ]) {
    expect(found).toMatch(expected);
  }
});
