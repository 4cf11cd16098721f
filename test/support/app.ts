import { App, AppProps, CfnResource, Stack, StackProps, Validations } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as route53 from 'aws-cdk-lib/aws-route53';
import recommendedFlags from 'aws-cdk-lib/recommended-feature-flags.json';
import { IConstruct } from 'constructs';
import { FULL, variants } from './full';
import { Http3Ingress, Http3IngressProps, IngressLayout } from '../../src';

/** The two ends of what users' apps have. A bare `new App()` hides what the recommended flags do to an NLB. */
export const FLAG_SETS: Array<[name: string, flags: Record<string, unknown>]> = [
  ['recommended flags', recommendedFlags],
  ['no flags', {}],
];

/** For a costly app whose parts have tests of their own under both. */
export const FLAG_VARIANTS = variants(FLAG_SETS.slice(0, 1), FLAG_SETS.slice(1));

/** What a synth spends time on that changes no template. */
const SHORTCUTS = {
  '@aws-cdk/core:enableAdditionalMetadataCollection': false,
  'aws:cdk:disable-asset-staging': true,
  'aws:cdk:disable-creation-stack-traces': true,
  'aws:cdk:disable-stack-trace': true,
};

export function newApp(flags: Record<string, unknown> = recommendedFlags, props: AppProps = {}) {
  const context = { ...flags, ...SHORTCUTS, ...props.context };
  return new App({ treeMetadata: false, performanceReporting: false, ...props, context });
}

/** A stack with a dualstack VPC in two zones. */
export function newStack(app = newApp(), id = 'Stack', props?: StackProps) {
  const stack = new Stack(app, id, props);
  const vpc = new ec2.Vpc(stack, 'Vpc', {
    ipProtocol: ec2.IpProtocol.DUAL_STACK,
    maxAzs: 2,
    natGateways: 1,
    restrictDefaultSecurityGroup: false,
  });
  return { app, stack, vpc };
}

/** The same, with an internet-facing ingress. */
export function newIngress(props: Partial<Http3IngressProps> = {}, app = newApp()) {
  const { stack, vpc } = newStack(app);
  return { app, stack, vpc, ingress: new Http3Ingress(stack, 'Ingress', { vpc, ...openToAnyone(props) }) };
}

/** Makes an ingress internet-facing unless its props say otherwise. Under `QUIC_ONLY` that takes `clients`. */
export function openToAnyone<Props extends Partial<Http3IngressProps>>(props: Props) {
  const needsClients = props.layout === IngressLayout.QUIC_ONLY && props.internetFacing !== false;
  return { internetFacing: true, ...(needsClients && { clients: [ec2.Peer.anyIpv4()] }), ...props };
}

/** The properties of each resource of a type, in the order of the template. */
export function propertiesOf(template: Template, type: string): any[] {
  return Object.values(template.findResources(type)).map((resource) => resource.Properties);
}

/** Its errors, warnings and notices. `Annotations.fromStack` would synthesize again, as a full run does here. */
export function messagesOf(stack: Stack) {
  return (stack.node.root as App).synth({ force: FULL }).getStackArtifact(stack.artifactId).messages;
}

/** The IDs of this library's warnings. */
export function warningsOf(stack: Stack): string[] {
  return messagesOf(stack)
    .filter(({ level }) => level === 'warning')
    .flatMap((warning) => /\[ack: cdk-http3-nlb:([\w-]+)\]/.exec(String(warning.entry.data))?.[1] ?? []);
}

/** Newer versions of CDK refuse their own dummy IDs of a VPC and its subnets, unless the CLI runs the app. */
export function acceptDummyIds(stack: Stack) {
  for (const rule of ['E1151', 'E1154', 'F3031']) {
    Validations.of(stack).acknowledge({ id: `CloudFormation-Validate::${rule}`, reason: 'The lookup is pending.' });
  }
}

export function zoneIn(stack: Stack) {
  return route53.HostedZone.fromHostedZoneAttributes(stack, 'Zone', { hostedZoneId: 'Z1', zoneName: 'example.com' });
}

/** The properties of an L2's resource. */
export function rendered(template: Template, construct: IConstruct): any {
  const resource = construct.node.defaultChild as CfnResource;
  return template.toJSON().Resources[resource.stack.getLogicalId(resource)].Properties;
}

/**
 * Every TCP and UDP rule, inline or standalone, as `GROUP <- SOURCE PROTOCOL PORTS` or
 * `GROUP -> …`, sorted. Logical IDs lose their hashes.
 */
export function rulesOf(template: Template): string[] {
  const name = (value: any): string =>
    typeof value === 'object'
      ? (value.Ref ?? value['Fn::GetAtt']?.[0] ?? 'imported').replace(/[0-9A-F]{8}$/, '')
      : String(value);
  const line = (arrow: string) => (rule: any) => {
    const peer =
      rule.CidrIp ??
      rule.CidrIpv6 ??
      rule.SourcePrefixListId ??
      rule.SourceSecurityGroupId ??
      rule.DestinationSecurityGroupId;
    return (
      `${name(rule.GroupId)} ${arrow} ${name(peer)} ${rule.IpProtocol} ` +
      `${[...new Set([rule.FromPort, rule.ToPort].map(name))].join('-')}`
    );
  };
  const all = (direction: string) =>
    [
      ...propertiesOf(template, `AWS::EC2::SecurityGroup${direction}`),
      ...Object.entries(template.findResources('AWS::EC2::SecurityGroup')).flatMap(([Ref, { Properties }]) =>
        (Properties[`SecurityGroup${direction}`] ?? []).map((rule: any) => ({ ...rule, GroupId: { Ref } })),
      ),
    ].filter((rule) => ['tcp', 'udp'].includes(rule.IpProtocol));
  return [...all('Ingress').map(line('<-')), ...all('Egress').map(line('->'))].sort();
}
