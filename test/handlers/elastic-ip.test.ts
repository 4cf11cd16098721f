// The bundled handler, against a mock of EC2.
import { invoke, listen, resourceRequest } from './shared/bundle';

const IN_USE = '<associationId>eipassoc-1</associationId><networkInterfaceId>eni-1</networkInterfaceId>';
const described = (fields: string): [number, string] => [
  200,
  `<DescribeAddressesResponse><addressesSet><item>${fields}</item></addressesSet></DescribeAddressesResponse>`,
];
const refused = (code: string): [number, string] => [
  400,
  `<Response><Errors><Error><Code>${code}</Code><Message>No</Message></Error></Errors></Response>`,
];

async function run(type: string, answers: Array<[number, string]>, timeoutMs = 60_000) {
  const left = [...answers];
  const { url, replies, close } = await listen((_request, _body, response) => {
    const [status, body] = left.shift()!;
    response.writeHead(status).end(body);
  });
  await invoke('elastic-ip', url, resourceRequest(type, { AllocationId: 'eipalloc-1' }), { TIMEOUT_MS: timeoutMs });
  close();
  return { ...replies[0], unused: left.length };
}

test.concurrent.each<[string, string, Array<[number, string]>]>([
  ['a creation asks nothing', 'Create', []],
  ['a deletion waits until the address is free', 'Delete', [described(IN_USE), described('<domain>vpc</domain>')]],
  ['an address that is gone is free', 'Delete', [refused('InvalidAllocationID.NotFound')]],
])('%s', async (_, type, answers) => {
  expect(await run(type, answers)).toMatchObject({ Status: 'SUCCESS', unused: 0 });
});

test.concurrent.each([
  [described(IN_USE), /eni-1 still has it/],
  [refused('UnauthorizedOperation'), /could not be read/],
])('when time runs out it says why', async (answer, reason) => {
  expect(await run('Delete', [answer], 0)).toMatchObject({ Status: 'FAILED', Reason: expect.stringMatching(reason) });
});
