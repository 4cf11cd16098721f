// A site on loopback: Node's real TLS servers for TCP, and the mock QUIC server for HTTP/3.
import { once } from 'node:events';
import * as http from 'node:http';
import * as http2 from 'node:http2';
import * as https from 'node:https';
import { AddressInfo, Server, Socket } from 'node:net';
import { TlsOptions } from 'node:tls';
import { Identity, SOUND } from './certificates';
import { Behaviour, MockServer, startMockServer } from './mock-server';
import { writeFields } from '../../src/probe/http/qpack';
import { streamFrames } from '../../src/probe/quic/frames';
import { varint, varintVector } from '../../src/quic/wire';

export const http3Frame = (type: number, payload: Buffer) => Buffer.concat([varint(type), varintVector(payload)]);
export const headersFrame = (status: number, more = {}) =>
  http3Frame(1, writeFields({ ':status': `${status}`, ...more }));

export function answering(status: number): (streamId: number) => Buffer[] {
  return (id) => streamFrames(id, Buffer.concat([headersFrame(status), http3Frame(0, Buffer.from('hello'))]), true);
}

export interface SiteOptions {
  readonly quic?: Behaviour;
  readonly tcpIdentity?: Identity;
  /** More options for the TCP server. */
  readonly tls?: TlsOptions;
  /** HTTP/2, if not given. */
  readonly http1?: boolean;
  /** Given the QUIC server's port. */
  readonly altSvc?: (port: number) => string | string[] | undefined;
  readonly answer?: (response: http.ServerResponse) => void;
}

export interface Site {
  readonly url: string;
  readonly quic: MockServer;
  /** The paths that were asked for over TCP. */
  readonly requests: string[];
}

/** Gives a function that starts a site, which lasts until the test ends. Concurrent tests pass `afterAll`. */
export function useSites(closeSites = afterEach): (options?: SiteOptions) => Promise<Site> {
  const cleanUps: Array<() => unknown> = [];
  closeSites(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

  return async (options = {}) => {
    const { tcpIdentity = SOUND, altSvc = (port) => `h3=":${port}"`, answer = (response) => response.end() } = options;
    const quic = await startMockServer({ identity: SOUND, respond: answering(200), ...options.quic });
    const requests: string[] = [];
    const onRequest = (request: { url?: string }, response: any) => {
      requests.push(request.url!);
      const header = altSvc(quic.port);
      if (header) response.setHeader('alt-svc', header);
      answer(response);
    };
    const keys = { cert: tcpIdentity.chain.join(''), key: tcpIdentity.key, ...options.tls };
    const server: Server = options.http1
      ? https.createServer(keys, onRequest)
      : http2.createSecureServer(keys, onRequest);
    server.on('connection', (socket: Socket) => cleanUps.push(() => socket.destroy()));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    cleanUps.push(quic.close, () => server.close());
    return { url: `https://127.0.0.1:${(server.address() as AddressInfo).port}/page?q=1`, quic, requests };
  };
}
