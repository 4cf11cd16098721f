// Runs a bundled handler, in another process, against a mock of AWS on loopback.
import { ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, IncomingMessage, ServerResponse } from 'node:http';
import { AddressInfo } from 'node:net';
import * as path from 'node:path';
import { text } from 'node:stream/consumers';

/** Each message loads a bundle afresh and invokes it. The answer has all that it wrote. */
const RUNTIME = `process.on('message', async ({ bundle, event, env }) => {
  const result = { failed: false, log: '' };
  process.stdout.write = process.stderr.write = (text) => Boolean((result.log += text));
  for (const name in process.env) delete process.env[name];
  Object.assign(process.env, env);
  delete require.cache[bundle];
  try {
    const { handler } = require(bundle);
    const deadline = Date.now() + Number(env.TIMEOUT_MS ?? 0);
    const context = { getRemainingTimeInMillis: () => deadline - Date.now() };
    for (let run = 0; run < (env.RUNS ?? 1); run++) await handler(structuredClone(event), context);
    console.log('Usage:', JSON.stringify(process.resourceUsage()));
  } catch (error) {
    console.error('Failed: ' + error);
    result.failed = true;
  }
  process.send(result);
}).on('disconnect', process.exit)`;

export type Listener = (request: IncomingMessage, body: string, response: ServerResponse) => unknown;

/**
 * A server that takes CloudFormation's replies itself, and hands every other request to `listener`.
 *
 * @param replyFaults statuses to answer the first replies with
 */
export async function listen(listener: Listener, replyFaults: number[] = []) {
  const replies: Array<Record<string, string>> = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    if (request.method !== 'PUT') return listener(request, body, response);
    // S3 refuses a header that the URL was not signed for.
    if (request.headers['content-type']) return response.writeHead(403).end();
    if (replyFaults.length > 0) return response.writeHead(replyFaults.shift()!).end();
    replies.push(JSON.parse(body));
    return response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, replies, close: () => server.close().closeAllConnections() };
}

/** All that an SDK or the AWS CLI needs in order to talk to `url` and nothing else. */
export function awsEnvironment(url: string) {
  return {
    AWS_ENDPOINT_URL: url,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'mock',
    AWS_SECRET_ACCESS_KEY: 'mock',
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
}

export function resourceRequest(RequestType: string, ResourceProperties: object = {}) {
  return {
    RequestType,
    ResponseURL: '/reply',
    StackId: 'arn:stack',
    RequestId: 'request',
    LogicalResourceId: 'Resource',
    ResourceProperties,
  };
}

/**
 * `RUNS` invocations, or one, which have `TIMEOUT_MS` or no time left.
 *
 * @param warm processes to take one from and to leave it in, since starting Node takes longer than most handlers do
 */
export async function invoke(
  name: string,
  url: string,
  event: Record<string, unknown>,
  environment: object,
  warm?: ChildProcess[],
): Promise<{ failed: boolean; log: string }> {
  const bundle = path.join(__dirname, '../../../assets/handlers', name, 'index.js');
  const env = { ...awsEnvironment(url), ...environment };
  const child = warm?.pop() ?? startRuntime(env);
  child.send({ bundle, event: { ...event, ResponseURL: event.ResponseURL && url + event.ResponseURL }, env });
  const [result] = await once(child, 'message');
  if (warm && child.connected) warm.push(child);
  else child.kill();
  return result;
}

/** It ends with this process, and does not keep it alive. */
function startRuntime(env: NodeJS.ProcessEnv): ChildProcess {
  const child = spawn(process.execPath, ['-e', RUNTIME], { env, stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  child.unref();
  child.channel!.unref();
  return child.on('exit', (code) => child.emit('message', { failed: true, log: `The process ended with ${code}` }));
}
