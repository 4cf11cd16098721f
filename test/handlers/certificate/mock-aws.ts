// A mock of what the certificate uses of ACM, Secrets Manager and ECS, after the SDK's models of them.
import { ChildProcess } from 'node:child_process';
import { createPrivateKey } from 'node:crypto';
import { Issued } from './authority';
import type { Rollout } from '../../../src/handlers/certificate/store';
import { invoke, listen, Listener } from '../shared/bundle';

export const CERTIFICATE = 'arn:aws:acm:us-east-1:111111111111:certificate/12345678-1234-1234-1234-123456789012';
export const SECRET = 'arn:aws:secretsmanager:us-east-1:111111111111:secret:copy-AbCdEf';
export const SERVICE = { cluster: 'cluster', service: 'arn:aws:ecs:us-east-1:111111111111:service/cluster/web' };

export interface MockDeployment {
  status: 'PRIMARY' | 'ACTIVE';
  rolloutState: 'IN_PROGRESS' | 'COMPLETED' | 'FAILED';
  runningCount: number;
  failedTasks?: number;
  /** Seconds since 1970. */
  createdAt: number;
}

class Fault extends Error {}

const warm: ChildProcess[] = [];

export class MockAws {
  public exportable = true;
  public deployments: MockDeployment[] = [];
  public readonly secrets = new Map([[SECRET, 'the random text of a new secret']]);
  public readonly calls: Array<{ action: string; input: any; region?: string }> = [];

  /** Errors to answer the next calls of an action with, as `NAME` or `NAME: MESSAGE`. */
  public readonly faults: Record<string, string[]> = {};

  /** Statuses to answer the next replies to CloudFormation with. */
  public replyFaults: number[] = [];

  private readonly actions: Record<string, (input: any) => object> = {
    GetCertificate: ({ CertificateArn }) => this.describe(CertificateArn),
    ExportCertificate: ({ CertificateArn, Passphrase }) => {
      const described = this.describe(CertificateArn);
      const passphrase = Buffer.from(Passphrase, 'base64');
      if (!this.exportable || !/^[^#$%]{4,128}$/.test(passphrase.toString())) throw new Fault('ValidationException');
      const encryption = { type: 'pkcs8', format: 'pem', cipher: 'aes-256-cbc', passphrase } as const;
      return { ...described, PrivateKey: createPrivateKey(this.issued!.key).export(encryption) };
    },
    GetSecretValue: ({ SecretId }) => {
      if (!this.secrets.has(SecretId)) throw new Fault('ResourceNotFoundException');
      return { SecretString: this.secrets.get(SecretId) };
    },
    PutSecretValue: ({ SecretId, SecretString, ClientRequestToken }) => {
      if (!ClientRequestToken || SecretString.length > 65_536) throw new Fault('InvalidParameterException');
      this.secrets.set(SecretId, SecretString);
      return {};
    },
    DescribeServices: ({ cluster, services: [arn] }) =>
      cluster === SERVICE.cluster && arn === SERVICE.service
        ? { services: [{ deployments: this.deployments, desiredCount: 2 }], failures: [] }
        : { services: [], failures: [{ arn, reason: 'MISSING' }] },
    UpdateService: () => {
      for (const deployment of this.deployments) deployment.status = 'ACTIVE';
      const createdAt = Date.now() / 1000;
      this.deployments.unshift({ status: 'PRIMARY', rolloutState: 'IN_PROGRESS', runningCount: 0, createdAt });
      return {};
    },
    PutMetricData: () => ({}),
  };

  /** @param issued what ACM holds, once it has issued the certificate */
  constructor(public issued?: Issued) {}

  public get stored() {
    return JSON.parse(this.secrets.get(SECRET)!);
  }

  public inputsOf(action: string) {
    return this.calls.filter((call) => call.action === action).map(({ input }) => input);
  }

  /** Moves all that has happened into the past. */
  public wait(seconds: number) {
    const { stored } = this;
    for (const earlier of stored.earlier) earlier.until -= seconds;
    if (stored.heldBack) stored.heldBack.until -= seconds;
    for (const rollout of Object.values<Rollout>(stored.rollouts ?? {})) {
      Object.assign(rollout, { after: rollout.after - seconds, retryAt: rollout.retryAt && rollout.retryAt - seconds });
    }
    for (const deployment of this.deployments) deployment.createdAt -= seconds;
    this.secrets.set(SECRET, JSON.stringify(stored));
  }

  public readonly listener: Listener = ({ headers }, body, response) => {
    const action = String(headers['x-amz-target']).split('.').pop()!;
    const input = JSON.parse(body);
    this.calls.push({ action, input, region: headers.authorization?.split('/')[2] });
    const send = (status: number, answer: object) =>
      response.writeHead(status, { 'content-type': headers['content-type'] }).end(JSON.stringify(answer));
    try {
      const fault = this.faults[action]?.shift();
      if (fault) throw new Fault(fault);
      send(200, this.actions[action](input));
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      const [__type, message = 'from the mock'] = error.message.split(': ');
      send(__type.startsWith('Internal') ? 500 : 400, { __type, message });
    }
  };

  /** Runs the bundled handler once. `days` is what it reported to CloudWatch. */
  public async run(event: Record<string, unknown> = {}, environment: object = {}) {
    const { url, replies, close } = await listen(this.listener, this.replyFaults);
    const settings = { SOURCE: CERTIFICATE, SECRET_ARN: SECRET, ...environment };
    const { failed, log } = await invoke('certificate', url, event, settings, warm).finally(close);
    const reports = log.match(/^\{"_aws".*/gm)?.map((line) => JSON.parse(line)) ?? [];
    return { failed, log, replies, reports, days: reports.map((report) => report.DaysToExpiry) };
  }

  private describe(arn: string) {
    if (!arn.endsWith(CERTIFICATE.split('/')[1])) throw new Fault('ResourceNotFoundException');
    if (!this.issued) throw new Fault('RequestInProgressException');
    return { Certificate: this.issued.leaf.trimEnd(), CertificateChain: this.issued.issuers.trimEnd() };
  }
}
