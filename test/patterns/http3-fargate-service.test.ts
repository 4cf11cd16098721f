// test/e2e/service/ runs this pattern in the lab.
import { App, CfnParameter, CfnResource, Stack, Validations } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import * as ec2 from 'aws-cdk-lib/aws-ec2';
import * as ecr from 'aws-cdk-lib/aws-ecr';
import * as ecs from 'aws-cdk-lib/aws-ecs';
import { Protocol } from 'aws-cdk-lib/aws-elasticloadbalancingv2';
import * as secretsmanager from 'aws-cdk-lib/aws-secretsmanager';
import * as ssm from 'aws-cdk-lib/aws-ssm';
import { AwsSolutionsChecks } from 'cdk-nag';
import { IConstruct } from 'constructs';
import { More, newWeb } from './services';
import {
  CertificateSource,
  Http3Checks,
  Http3Ingress,
  Http3IngressProps,
  IngressLayout,
  ServerCertificate,
  UpstreamHealthCheck,
} from '../../src';
import { containersOf } from '../servers/sidecars';
import {
  acceptDummyIds,
  FLAG_VARIANTS,
  messagesOf,
  newApp,
  newStack,
  propertiesOf,
  rendered,
  warningsOf,
} from '../support/app';

const { COMBINED, QUIC_ONLY } = IngressLayout;
const ENV = { account: '111111111111', region: 'us-east-1' };

const newVpc = (stack: Stack, props?: ec2.VpcProps, id = 'Vpc') =>
  new ec2.Vpc(stack, id, { ipProtocol: ec2.IpProtocol.DUAL_STACK, maxAzs: 2, ...props });

function ownIngress(props: Partial<Http3IngressProps> = {}, ports: number[] = []): More {
  return (stack) => {
    const ingress = new Http3Ingress(stack, 'Ingress', {
      vpc: newVpc(stack),
      internetFacing: true,
      healthCheck: { protocol: Protocol.HTTP },
      ...(props.layout === undefined && { tcpHealthCheck: { protocol: Protocol.HTTP, port: '6445' } }),
      ...props,
    });
    for (const port of ports) ingress.addTcpListener(`Port${port}`, { port, targetPort: 9000 + port });
    return { ingress };
  };
}

const templateOf = (more?: More) => Template.fromStack(newWeb(more).stack);
const listenersOf = (template: Template) =>
  propertiesOf(template, 'AWS::ElasticLoadBalancingV2::Listener')
    .map(({ Protocol: protocol, Port }) => `${protocol} ${Port}`)
    .sort();
const recordsOf = (template: Template) =>
  propertiesOf(template, 'AWS::Route53::RecordSet')
    .map(({ Type, Name }) => `${Type} ${Name}`)
    .sort();
const serviceOf = (template: Template) => propertiesOf(template, 'AWS::ECS::Service')[0];
const networkOf = (template: Template) => serviceOf(template).NetworkConfiguration.AwsvpcConfiguration;

describe('with four props', () => {
  const { stack, web } = newWeb();
  const template = Template.fromStack(stack);
  const idOf = (construct: IConstruct) => stack.getLogicalId(construct.node.defaultChild as CfnResource);
  const dependenciesOf = (construct: IConstruct): string[] => template.toJSON().Resources[idOf(construct)].DependsOn;

  test('there are two load balancers, and the redirect is on the TCP one', () => {
    expect(propertiesOf(template, 'AWS::ElasticLoadBalancingV2::LoadBalancer')).toMatchObject([
      { Scheme: 'internet-facing', IpAddressType: 'dualstack' },
      { Scheme: 'internet-facing' },
    ]);
    expect(listenersOf(template)).toEqual(['QUIC 443', 'TCP 443', 'TCP 80']);
    expect(web.ingress.paths[2].loadBalancer).toBe(web.ingress.tcp!.loadBalancer);
  });

  test('the name has its records and an exportable certificate, and Alt-Svc is on', () => {
    expect(recordsOf(template)).toEqual(['A h3.www.example.com.', 'A www.example.com.', 'AAAA www.example.com.']);
    template.hasResourceProperties('AWS::CertificateManager::Certificate', {
      DomainName: 'www.example.com',
      CertificateExport: 'ENABLED',
    });
    expect(containersOf(stack).envoy.Command.at(-1)).toContain('h3=\\"h3.www.example.com:443\\"');
    expect(web.url).toBe('https://www.example.com');
  });

  test('two to ten tasks run in two private subnets, and a deployment does not reset their number', () => {
    expect(networkOf(template)).toMatchObject({
      AssignPublicIp: 'DISABLED',
      Subnets: [1, 2].map((index) => ({ Ref: expect.stringContaining(`PrivateSubnet${index}`) })),
    });
    expect(serviceOf(template)).not.toHaveProperty('DesiredCount');
    template.hasResourceProperties('AWS::ApplicationAutoScaling::ScalableTarget', { MinCapacity: 2, MaxCapacity: 10 });
    template.hasResourceProperties('AWS::ApplicationAutoScaling::ScalingPolicy', {
      TargetTrackingScalingPolicyConfiguration: {
        PredefinedMetricSpecification: { PredefinedMetricType: 'ECSServiceAverageCPUUtilization' },
      },
    });
  });

  test('the circuit breaker, the canary and errors roll a deployment back', () => {
    expect(serviceOf(template).DeploymentConfiguration).toMatchObject({
      MinimumHealthyPercent: 100,
      DeploymentCircuitBreaker: { Enable: true, Rollback: true },
      Alarms: {
        Enable: true,
        Rollback: true,
        AlarmNames: [web.canary!.alarms.failing, web.metrics.errorAlarm!].map(
          (alarm) => rendered(template, alarm).AlarmName,
        ),
      },
    });
  });

  test('that alarm cannot fire in the first deployment: it has no data until the service and the records exist', () => {
    const { alarms, schedule } = web.canary!;
    expect(rendered(template, alarms.failing).TreatMissingData).toBe('notBreaching');
    expect(dependenciesOf(web.service)).toContain(idOf(alarms.failing));
    expect(dependenciesOf(schedule)).toEqual(
      expect.arrayContaining([idOf(web.service), ...Object.keys(template.findResources('AWS::Route53::RecordSet'))]),
    );
  });

  test('the first tasks wait for the routes by which they pull their images', () => {
    expect(dependenciesOf(web.service).filter((id) => /PrivateSubnet\dDefaultRoute[0-9A-F]{8}$/.test(id))).toHaveLength(
      2,
    );
  });

  test("the task definition leaves the user 28 KiB of ECS's 64", () => {
    expect(JSON.stringify(rendered(template, web.taskDefinition)).length).toBeLessThan(36 * 1024);
  });

  test('synth says nothing', () => {
    expect(messagesOf(stack)).toEqual([]);
  });
});

test.each(FLAG_VARIANTS)('cdk-nag and Http3Checks raise nothing on an image from ECR, with %s', (_, flags) => {
  const app = newApp(flags);
  const checks = new Http3Checks();
  const validate = jest.spyOn(checks, 'validate');
  Validations.of(app).addPlugins(checks);
  const image = (stack: Stack) =>
    ecs.ContainerImage.fromEcrRepository(ecr.Repository.fromRepositoryName(stack, 'Repository', 'app'));
  newWeb((stack) => ({ image: image(stack) }), new Stack(app, 'Stack'));
  app.synth();

  expect(validate.mock.results[0].value.violations).toEqual([]);
  const { violations } = new AwsSolutionsChecks().validateScope(app);
  expect(
    violations.map(({ ruleName, violatingResources }) => `${ruleName} ${violatingResources[0].constructPath}`),
  ).toEqual([]);
});

test('the canary visits the health check path, and needs no Alt-Svc if there is none', () => {
  const { stack, web } = newWeb(() => ({
    envoy: { advertise: false, upstreamHealthCheck: UpstreamHealthCheck.http('/up') },
  }));
  expect(rendered(Template.fromStack(stack), web.canary!.handler).Environment.Variables).toMatchObject({
    URL: 'https://www.example.com/up',
    REQUIRE_ALT_SVC: 'false',
  });
});

test('without the canary only errors roll a deployment back', () => {
  const { stack, web } = newWeb(() => ({ canary: false }));
  expect(web.canary).toBeUndefined();
  expect(serviceOf(Template.fromStack(stack)).DeploymentConfiguration.Alarms.AlarmNames).toEqual([
    expect.stringContaining('ErrorAlarm'),
  ]);
});

test('memory follows cpu, and maxTasks follows minTasks', () => {
  const template = templateOf(() => ({ cpu: 4096, minTasks: 12 }));
  template.hasResourceProperties('AWS::ECS::TaskDefinition', { Cpu: '4096', Memory: '8192' });
  template.hasResourceProperties('AWS::ApplicationAutoScaling::ScalableTarget', { MinCapacity: 12, MaxCapacity: 12 });
});

describe("with the user's own", () => {
  test('VPC whose IPv6 ranges were added by hand, and so may have no route, there is no AAAA record', () => {
    const template = templateOf((stack) => {
      const vpc = newVpc(stack, { ipProtocol: ec2.IpProtocol.IPV4_ONLY });
      vpc.publicSubnets.forEach(({ subnetId }, index) => {
        new ec2.CfnSubnetCidrBlock(stack, `Range${index}`, { subnetId, ipv6CidrBlock: `2001:db8:0:${index}::/64` });
      });
      return { vpc };
    });
    expect(recordsOf(template)).toEqual(['A h3.www.example.com.', 'A www.example.com.']);
  });

  test('cluster and certificate, it makes neither, nor a VPC', () => {
    const template = templateOf((stack) => ({
      cluster: new ecs.Cluster(stack, 'Cluster', { vpc: newVpc(stack) }),
      certificate: new ServerCertificate(stack, 'Own', {
        source: CertificateSource.fromSecret(secretsmanager.Secret.fromSecretNameV2(stack, 'Tls', 'tls')),
      }),
    }));
    template.resourceCountIs('AWS::EC2::VPC', 1);
    template.resourceCountIs('AWS::ECS::Cluster', 1);
    template.resourceCountIs('AWS::CertificateManager::Certificate', 0);
  });

  test('VPC of public IPv4 subnets, it serves IPv4 and gives the tasks public addresses', () => {
    const subnetConfiguration = [{ name: 'Public', subnetType: ec2.SubnetType.PUBLIC }];
    const template = templateOf((stack) => ({ vpc: new ec2.Vpc(stack, 'Vpc', { subnetConfiguration }) }));
    expect(recordsOf(template)).toEqual(['A h3.www.example.com.', 'A www.example.com.']);
    expect(networkOf(template).AssignPublicIp).toBe('ENABLED');
  });

  test('ingress, it opens no other port, and makes the records that are missing', () => {
    const { stack } = newWeb(ownIngress());
    const template = Template.fromStack(stack);
    expect(listenersOf(template)).toEqual(['QUIC 443', 'TCP 443']);
    expect(recordsOf(template)).toEqual(['A www.example.com.', 'AAAA www.example.com.']);
    expect(warningsOf(stack)).toEqual([]);
  });

  test('ingress that admits no IPv6 client, it makes no AAAA record', () => {
    expect(recordsOf(templateOf(ownIngress({ clients: [ec2.Peer.anyIpv4()] })))).toEqual(['A www.example.com.']);
  });

  test.each(['WWW', '*'])('ingress whose origin is %s, it makes no record', (originName) => {
    const template = templateOf((stack) =>
      ownIngress({ dns: { zone: stack.node.findChild('Zone') as any, originName } })(stack),
    );
    expect(recordsOf(template)).toEqual([`A ${originName}.example.com.`, `AAAA ${originName}.example.com.`]);
  });

  test.each([undefined, COMBINED])('ingress with port 80, it redirects there (layout %s)', (layout) => {
    const { stack } = newWeb(ownIngress({ layout }, [80]));
    expect(JSON.stringify(containersOf(stack).envoy.Command)).toMatch(/http3_nlb_redirect.{1,99}9080/);
    expect(warningsOf(stack)).toEqual([]);
  });

  test('COMBINED ingress without port 80, it opens that for ECS, and says so', () => {
    const { stack } = newWeb(ownIngress({ layout: COMBINED }));
    expect(listenersOf(Template.fromStack(stack))).toEqual(['TCP 80', 'TCP_QUIC 443']);
    expect(warningsOf(stack)).toEqual(['redirect-port-opened']);
  });

  test('ingress in one zone, the tasks stay in that zone', () => {
    const template = templateOf((stack) => {
      const vpc = newVpc(stack);
      return { ingress: new Http3Ingress(stack, 'Ingress', { vpc, vpcSubnets: { subnets: [vpc.privateSubnets[1]] } }) };
    });
    expect(networkOf(template).Subnets).toEqual([{ Ref: expect.stringContaining('PrivateSubnet2') }]);
  });

  test('ingress that admits only some clients, the canary comes from the NAT gateways, and says so', () => {
    const { stack, web } = newWeb(ownIngress({ clients: [ec2.Peer.ipv4('198.51.100.0/24')] }));
    expect(web.canary!.handler.isBoundToVpc).toBe(true);
    expect(warningsOf(stack)).toEqual(['canary-maybe-locked-out']);
  });

  test('ingress in another stack, there is no cycle', () => {
    const { app, stack: edge, vpc } = newStack(newApp(), 'Edge');
    const ingress = new Http3Ingress(edge, 'Ingress', { vpc, internetFacing: true });
    ingress.addDashboard();
    const { stack } = newWeb(() => ({ ingress }), new Stack(app, 'Stack'));
    Template.fromStack(stack);
    expect([stack.dependencies, edge.dependencies]).toEqual([[edge], []]);
  });
});

test('names and numbers may be tokens', () => {
  const template = templateOf((stack) => {
    const number = (id: string) => new CfnParameter(stack, id, { type: 'Number' }).valueAsNumber;
    return {
      domainName: new CfnParameter(stack, 'Domain').valueAsString,
      containerPort: number('Port'),
      cpu: number('Cpu'),
      memoryLimitMiB: number('Memory'),
      minTasks: number('Least'),
      maxTasks: number('Most'),
    };
  });
  expect(propertiesOf(template, 'AWS::Route53::RecordSet')[0].Name).toEqual({
    'Fn::Join': ['', [{ Ref: 'Domain' }, '.']],
  });
  expect(JSON.stringify(template.toJSON())).not.toMatch(/e\+289|Token\[/);
});

test('the first synth of lookups gets through, so that the CLI can do them', () => {
  const { stack } = newWeb(
    (scope) => ({
      vpc: ec2.Vpc.fromLookup(scope, 'Vpc', { isDefault: true }),
      domainName: ssm.StringParameter.valueFromLookup(scope, '/site/name'),
      containerPort: Number(ssm.StringParameter.valueFromLookup(scope, '/site/port')),
    }),
    new Stack(newApp(), 'Stack', { env: ENV }),
  );
  acceptDummyIds(stack);
  const { missing } = App.of(stack)!.synth().manifest;
  expect(new Set(missing!.map(({ provider }) => provider))).toEqual(new Set(['vpc-provider', 'ssm']));
});

test.each<[RegExp, More]>([
  [
    /domainName is "https:\/\/www.example.com", which is not the name/,
    () => ({ domainName: 'https://www.example.com' }),
  ],
  [/domainName is "\*.example.com"/, () => ({ domainName: '*.example.com' })],
  [/domainName is www, which is not in the zone example.com/, () => ({ domainName: 'www' })],
  [/domainName is wwwexample.com, which is not in the zone/, () => ({ domainName: 'wwwexample.com' })],
  [/containerPort is 0/, () => ({ containerPort: 0 })],
  [/minTasks is 0/, () => ({ minTasks: 0 })],
  [/maxTasks is 501, but AWS gives/, () => ({ maxTasks: 501 })],
  [/minTasks is 501, but AWS gives/, () => ({ minTasks: 501 })],
  [/maxTasks is 1,.* 2 or more/, () => ({ maxTasks: 1 })],
  [/minTasks is a token/, (stack) => ({ minTasks: new CfnParameter(stack, 'N', { type: 'Number' }).valueAsNumber })],
  [/cpu is a token/, (stack) => ({ cpu: new CfnParameter(stack, 'N', { type: 'Number' }).valueAsNumber })],
  [/layout of Stack\/Ingress is QUIC_ONLY/, ownIngress({ layout: QUIC_ONLY })],
  [/TCP listener Port22, which nothing in this service would answer/, ownIngress({}, [80, 22])],
  [
    /dns.originName of Stack\/Ingress is api.example.com/,
    (stack) => ownIngress({ dns: { zone: stack.node.findChild('Zone') as any, originName: 'api' } })(stack),
  ],
  [
    /vpc stands for the VPC Stack\/Other, but ingress is in Stack\/Vpc/,
    (stack) => ({ ...ownIngress()(stack), vpc: newVpc(stack, {}, 'Other') }),
  ],
])('refuses with %s', (message, more) => {
  expect(() => newWeb(more)).toThrow(new RegExp(`^Stack/Web: .*${message.source}`));
});

test.each([8443, 8444, 8480, 6444, 6445, 9901])("a containerPort of %i is Envoy's, and is refused", (containerPort) => {
  expect(() => newWeb(() => ({ containerPort }))).toThrow(
    new RegExp(`^Stack/Web: containerPort is ${containerPort}, which Envoy takes.*Give the application its own port`),
  );
});

test('9901 is free once the admin interface has moved', () => {
  expect(() => templateOf(() => ({ containerPort: 9901, envoy: { adminPort: 9902 } }))).not.toThrow();
});

test.each([
  [125, []],
  [126, ['target-quota']],
])('with up to %i tasks in the two groups of the TCP load balancer, the warnings are %j', (maxTasks, warnings) => {
  expect(warningsOf(newWeb(() => ({ maxTasks })).stack)).toEqual(warnings);
});

test('a certificate for another name is refused', () => {
  const other: More = (stack) => {
    const source = CertificateSource.acm({ domainName: 'api.example.com', zone: stack.node.findChild('Zone') as any });
    return { certificate: new ServerCertificate(stack, 'Own', { source }) };
  };
  expect(() => templateOf(other)).toThrow(/Stack\/Own.*www.example.com/);
});
