// Errors of this machine's own network stack, on a mock socket. They must not be blamed on the server.
import { createSocket } from 'node:dgram';
import { EventEmitter } from 'node:events';
import { Connection } from '../../src/probe/quic/connection';
import { Driver } from '../../src/probe/quic/driver';

jest.mock('node:dgram');

const errorOf = (code?: string) => code && Object.assign(new Error(code), { code });

function driverWith(fails: { connect?: string; send?: string }) {
  const socket: any = Object.assign(new EventEmitter(), {
    connect: () => setImmediate(() => socket.emit(fails.connect ? 'error' : 'connect', errorOf(fails.connect))),
    send: (_: Buffer, sent: (error: unknown) => void) => setImmediate(sent, errorOf(fails.send)),
    close: jest.fn(),
  });
  jest.mocked(createSocket).mockReturnValue(socket);
  const driver = new Driver(new Connection('www.example.com'), { address: '127.0.0.1', port: 4433 }, 12_000);
  return { driver, socket };
}

test.each([
  ['ENETUNREACH', /cannot send UDP to 127.0.0.1 port 4433 \(ENETUNREACH\).*routes/],
  ['EMFILE', /run out of file descriptors.*ulimit/],
])('%s on opening a socket ends the run with the fix, and closes the socket', async (connect, message) => {
  const { driver, socket } = driverWith({ connect });

  await expect(driver.openPath()).rejects.toThrow(message);
  expect(socket.close).toHaveBeenCalledTimes(1);
});

test("this machine's firewall ends the run", async () => {
  const { driver } = driverWith({ send: 'EPERM' });
  await driver.openPath();

  await expect(driver.until(() => false)).rejects.toThrow(/cannot send UDP.*\(EPERM\).*firewall/);
});

test.concurrent.each([
  ['ENOBUFS', undefined],
  ['ECONNREFUSED', 'ECONNREFUSED'],
])('after %s it goes on, and reports %s of the network', async (send, reported) => {
  const { driver, socket } = driverWith({ send });
  const sends = jest.spyOn(socket, 'send');
  await driver.openPath();

  expect(await driver.until(() => sends.mock.calls.length > 2)).toBe(true);
  expect(driver.networkError).toBe(reported);
});
