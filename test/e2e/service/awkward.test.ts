// The default Http3FargateService in front of applications that are slow, busy or quick to refuse.
import { setTimeout as sleep } from 'node:timers/promises';
import { Duration } from 'aws-cdk-lib';
import { awkward, grpcio } from './applications';
import { metricsOf, rollsBack } from './log-metrics';
import { ask, callGrpc, GRPC_WORKS, loggedDuring, PROTOCOLS, runCanary, Site, startSite } from './site';
import { Application, goApplication } from './task';
import { serviceTools } from './tools';
import { TlsVersion, UpstreamHealthCheck } from '../../../src';
import { variants } from '../../support/full';
import { BROWSERS, browserTools, Client, until } from '../lab';
import { describeWith } from '../support/describe-with';

const FAR = { roundTripMs: 60, megabits: 200 };

const PATHS = ['/%7Euser/{a}|^', '/a\\b', '/a/..;/b', '/a/../b', '/nul%00', '//two//slashes%2F', '/%61?q=%7E\\..'];

const DENY_ADMIN = {
  name: 'envoy.filters.http.rbac',
  typed_config: {
    '@type': 'type.googleapis.com/envoy.extensions.filters.http.rbac.v3.RBAC',
    rules: {
      action: 'DENY',
      policies: {
        admin: { permissions: [{ url_path: { path: { prefix: '/my-admin/' } } }], principals: [{ any: true }] },
      },
    },
  },
};

/** It takes its time, as one that asks another server does. */
const DENY_SLOWLY = {
  name: 'envoy.filters.http.fault',
  typed_config: {
    '@type': 'type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault',
    headers: [{ name: ':path', string_match: { exact: '/slowly' } }],
    delay: { fixed_delay: '0.5s', percentage: { numerator: 100 } },
    abort: { http_status: 401, percentage: { numerator: 100 } },
  },
};

describeWith(
  'an awkward application',
  () => browserTools() && serviceTools() && awkward() && grpcio(),
  () => {
    let site: Site;
    const task = () => site.ecs.tasks[0];
    const run = (application: Application) => {
      site.ecs.options = { application };
      return site.ecs.redeploy();
    };
    const failedChecks = () => task().stat('cluster.http3_nlb_health.health_check.failure');
    const passedChecks = () => task().stat('cluster.http3_nlb_health.health_check.success');
    async function expectNextChecksToPass(count: number) {
      const [failed, passed] = [await failedChecks(), await passedChecks()];
      await until('more checks', async () => (await passedChecks()) >= passed + count || sleep(500, false), 120_000);
      expect(await failedChecks()).toBe(failed);
    }
    const raw = async (text: string) => {
      const argv = ['openssl', 's_client', '-quiet', '-connect', `${site.lab.originName}:443`];
      return (await site.lab.client.run(argv, { input: text })).stdout;
    };

    describe('behind the default service', () => {
      let far: Client;
      beforeAll(async () => {
        site = await startSite(() => ({ minTasks: 1 }), { application: awkward() });
        far = await site.lab.addClient(FAR);
      });
      afterAll(() => site?.lab.close());

      test.each(BROWSERS)('%s gets each of its answers over HTTP/3 and a far link', async (name) => {
        const browser = await far.browser(name);
        try {
          expect((await browser.visit('/')).status).toBe(200);
          await browser.reachHttp3('/quick');
          for (const size of variants([2_000_000], [2000, 20_000, 200_000, 60_000_000])) {
            for (const path of ['/401', '/413', '/401?after=10', '/413?after=700']) {
              const status = Number(path.slice(1, 4));
              expect(await browser.fetch(path, size)).toMatchObject({ status, protocol: 'h3', text: 'refused' });
            }
            expect(await browser.fetch('/303', size)).toMatchObject({ status: 200, text: '/login' });
            const { protocol, text, sentDigest } = await browser.fetch('/digest', size);
            expect([protocol, text]).toEqual(['h3', sentDigest]);
          }
        } finally {
          browser.close();
        }
      });

      // Whether the reset or the refusal wins is a race. See "What Envoy does not pass" in docs/troubleshooting.md.
      test.each(BROWSERS)('%s loses only the refusals that a reset destroys, and waits for none', async (name) => {
        const browser = await far.browser(name);
        const upload = (id: string) => `fetch('/413?after=10&reset=1', {
          method: 'POST', headers: { 'X-Request-ID': '${id}' }, body: new Uint8Array(2e6),
        }).then((response) => response.text()).then((text) => text === 'refused', () => false)`;
        try {
          await browser.visit('/quick');
          await browser.reachHttp3('/quick');
          const refused: Record<string, unknown> = {};
          const lines = await loggedDuring(site, 10, async () => {
            for (const id of 'abcdefghij') refused[id] = await browser.evaluate(upload(id));
            await sleep(1500);
          });
          // If the stream is reset, Chromium sends the upload again over TCP. The last line of each counts.
          const logged = lines.map((line) => JSON.parse(line));
          const wasRead = logged.map(({ requestId, details }) => [requestId, !details.startsWith('upstream_reset_')]);
          expect(refused).toEqual(Object.fromEntries(wasRead));
        } finally {
          browser.close();
        }
      });

      test('Chromium gets a refusal of many uploads at once, and of a stream, and an unread upload takes no memory', async () => {
        const browser = await far.browser('chromium');
        const post = (path: string, body: string) =>
          `fetch('${path}', { method: 'POST', duplex: 'half', body: ${body} }).then(({ status }) => status)`;
        try {
          await browser.visit('/quick');
          await browser.reachHttp3('/quick');
          const many = `Promise.all(Array.from({ length: 8 }, () => ${post('/413', 'new Uint8Array(300_000)')}))`;
          expect(await browser.evaluate(many)).toEqual(Array(8).fill(413));
          expect(await browser.evaluate(post('/401', 'new Blob([new Uint8Array(1e6)]).stream()'))).toBe(401);

          await browser.evaluate(`void ${post('/sleep/4000', 'new Blob([new Uint8Array(1e8)])')}`);
          await sleep(3500);
          expect(await task().stat('overload.envoy.resource_monitors.fixed_heap.pressure')).toBeLessThan(10);
        } finally {
          browser.close();
        }
      });

      test('it has stayed healthy, and is no longer asked for its slow page', async () => {
        await expectNextChecksToPass(1);
        expect(task().containers.app.stdout.match(/^HEAD \/ /gm)).toHaveLength(1);
      });

      test.each(PROTOCOLS)('a path arrives as it was sent over %s', async (protocol) => {
        const paths = PATHS.filter((path) => !path.startsWith('//'));
        const answers = await ask(site.lab, protocol, ...paths.map((path) => ({ path })));
        expect(answers.map(({ body }) => body)).toEqual(paths);
      });

      test("a visitor's malformed requests are no errors of the site's", async () => {
        const lines = await loggedDuring(site, 10, async () => {
          for (let count = 0; count < 5; count++) {
            expect(await raw('POST /a HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: identity\r\n\r\n')).toContain(' 501 ');
            await ask(site.lab, 'HTTP/2.0', {
              path: '/a',
              method: 'POST',
              headers: { 'Content-Type': 'application/grpc' },
            });
          }
        });
        expect(metricsOf(site.lab.deployment, lines).ServerErrors).toEqual([]);
      });

      test('a request that hangs until its visitor gives up shows in the metrics', async () => {
        const lines = await loggedDuring(site, 1, () => site.lab.client.https('2', '/sleep/3000', '--max-time', '2'));
        const { Abandoned, Latency } = metricsOf(site.lab.deployment, lines);
        expect(Abandoned).toEqual([1]);
        expect(Latency).toEqual([JSON.parse(lines[0]).durationMs]);
      });

      test('it stays in service while a queue keeps every check waiting for longer than its time-out', async () => {
        const { client, files } = site.lab;
        const curl = `curl -s --cacert ${files.root} https://www.example.com/sleep/1000`;
        const queue = client.start(['bash', '-c', `for _ in {1..40}; do ${curl} & done; wait`]);
        const timeOuts = () => task().stat('cluster.http3_nlb_upstream.upstream_rq_timeout');
        await until('a check to wait in vain', async () => (await timeOuts()) > 0 || sleep(500, false));
        await expectNextChecksToPass(1);
        expect(await failedChecks()).toBeLessThanOrEqual(1);
        queue.signal('SIGKILL');
      });

      test('one whose first page outlasts the time-out turns healthy', async () => {
        await run(awkward(17));
        expect((await site.lab.client.http3({ path: '/quick' })).status).toBe(200);
      });

      test('one that never answers its first connection does not keep Envoy from starting', async () => {
        const server = `let first = true;
          require('node:http').createServer((_, response) => (first ? (first = false) : response.end())).listen(8080)`;
        await run((host) => host.start([process.execPath, '-e', server]));
        expect(task().containers.envoy.stderr).toContain('has accepted a connection, but has not answered');
      });

      test("Envoy's load is still reported after the reporter's sleep is killed", async () => {
        const reports = () => task().metric('EnvoyPressure').length;
        for (let count = 0; count < 3; count++) {
          const before = reports();
          await task().host.sh('kill -9 $(grep -lx sleep /proc/[0-9]*/comm | cut -d/ -f3) || :');
          await until('the next reports', () => reports() > before + 1);
        }
        expect(task().ended).toEqual([]);
      });

      describe.each(
        variants(
          [['grpcio', () => grpcio()] as const],
          [['grpc-go', () => goApplication(undefined, '-grpc-only')] as any],
        ),
      )('a server that speaks only gRPC, on %s', (_, application) => {
        test("passes the canary, and its clients' own mistakes are no errors", async () => {
          await run(application());
          const lines = await loggedDuring(site, 4, async () => {
            expect(await callGrpc(site.lab)).toBe(GRPC_WORKS);
            await site.lab.client.https('2');
            expect((await runCanary(site.lab)).findings).toEqual([]);
          });
          expect(metricsOf(site.lab.deployment, lines).ServerErrors).toEqual([]);
        });
      });

      test('one whose gRPC calls all fail rolls a deployment back, and a call that it drops counts too', async () => {
        await run(grpcio({ FAILING: '1' }));
        const lines = await loggedDuring(site, 5, () => Promise.all([1, 2, 3, 4, 5].map(() => callGrpc(site.lab))));
        expect(rollsBack(site.lab.deployment, lines, lines)).toBe(true);

        task().containers.app.signal('SIGSTOP');
        const [dropped] = await loggedDuring(site, 1, async () => {
          const call = callGrpc(site.lab);
          await until('the call', () => task().stat('http.http3_nlb_tls.downstream_rq_active'));
          task().containers.app.signal('SIGKILL');
          await call;
        });
        expect(metricsOf(site.lab.deployment, [dropped]).ServerErrors).toEqual([1]);
      });
    });

    describe('with a filter, a check and limits of its own', () => {
      beforeAll(async () => {
        const envoy = {
          httpFilters: [DENY_ADMIN, DENY_SLOWLY],
          upstreamHealthCheck: UpstreamHealthCheck.http('/sleep/1500'),
          idleTimeout: Duration.seconds(4),
          minimumTlsVersion: TlsVersion.V1_3,
        };
        site = await startSite(() => ({ minTasks: 1, envoy }), { application: awkward(3, '--threads=4') });
      });
      afterAll(() => site?.lab.close());

      test('the check has its whole time-out', () => expectNextChecksToPass(2));

      test("Chromium gets a filter's refusal of an upload, be it quick or slow", async () => {
        const browser = await (await site.lab.addClient(FAR)).browser('chromium');
        try {
          await browser.visit('/quick');
          await browser.reachHttp3('/quick');
          expect(await browser.fetch('/my-admin/', 5_000_000)).toMatchObject({ status: 403, protocol: 'h3' });
          expect((await browser.fetch('/slowly', 5_000_000)).status).toBe(401);
        } finally {
          browser.close();
        }
      });

      test.each(PROTOCOLS.slice(1))('over %s no spelling of a path gets past the filter', async (protocol) => {
        const statuses = {
          '/my-admin/': 403,
          '/%6dy%2Dadmin/': 403,
          '/my-admin\\users': 403,
          '/a/../my-admin/': 400,
          '/a/%2e%2E/my-admin/': 400,
          '/a/..;/my-admin/': 400,
          '/a\\..\\my-admin/': 400,
          '/a/..%2fmy-admin/': 400,
          '/./my-admin/': 400,
          '/my-admin/..': 400,
        };
        const answers = await ask(site.lab, protocol, ...Object.keys(statuses).map((path) => ({ path })));
        expect(answers.map(({ status }) => status)).toEqual(Object.values(statuses));
      });

      test('any other path arrives as it was sent', async () => {
        const paths = [...PATHS.filter((path) => !path.includes('/..')), '/..a/b../.c?d=/../'];
        const bodies = await Promise.all(paths.map((path) => raw(`GET ${path} HTTP/1.0\r\n\r\n`)));
        expect(bodies.map((text) => text.split('\r\n\r\n')[1])).toEqual(paths);
      });

      test.each(variants(PROTOCOLS.slice(2), PROTOCOLS.slice(0, 2)))(
        'over %s a request may be quiet for idleTimeout, and no longer',
        async (protocol) => {
          const answers = await ask(site.lab, protocol, { path: '/sleep/2500' }, { path: '/sleep/5000' });
          expect(answers.map(({ status }) => status)).toEqual([200, 504]);
        },
      );

      test('a quiet TCP connection sends a keep-alive before a load balancer would forget it', async () => {
        const request = site.lab.client.https('2', '/sleep/2000');
        const timer = /timer:\(keepalive,3min5\dsec/;
        await until('the timer', async () => timer.test(await task().host.sh('ss -Hnto sport = :8443')), 2000);
        expect((await request).status).toBe(200);
      });

      test('TLS 1.2 is refused', async () => {
        expect((await site.lab.client.https('2', '/quick', '--tls-max', '1.2')).log).toContain('protocol version');
      });
    });
  },
);
