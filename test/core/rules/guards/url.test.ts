import fc from 'fast-check';
import { expect, test } from 'vitest';
import { guards } from '../../../../src/config/guards.ts';
import { urlGuard } from '../../../../src/core/rules/guards/url.ts';

const judge = (hosts) => urlGuard(guards.parse({ url: { hosts } }).url.hosts).violation;
const violation = judge([
  'shop.example',
  '*.cdn.example',
  'https://pay.example:8443',
  'bücher.example',
  '192.0.2.1',
  '[2001:db8::1]',
]);

test.each([
  'https://shop.example',
  'HTTP://Shop.Example:80/a?b=c#d',
  'https://shop.example./',
  'https://shop.example/@ann?next=https://other.example/',
  'https://shop.example/报告%20a',
  'https://a.b.cdn.example/',
  'https://pay.example:8443/',
  'https://xn--bcher-kva.example/',
  'http://192.0.2.1/',
  'http://[2001:db8::1]/',
])('%s passes', (url) => expect(violation(url)).toBeUndefined());

test.each([
  ['https://other.example/shop.example', 'not allowed'],
  ['https://shop.example.other.example/', 'not allowed'],
  ['https://myshop.example/', 'not allowed'],
  ['https://www.shop.example/', 'not allowed'],
  ['https://cdn.example/', 'not allowed'],
  ['https://mycdn.example/', 'not allowed'],
  ['https://shop.example:8443/', 'not allowed'],
  ['http://pay.example:8443/', 'not allowed'],
  ['https://other.example#.cdn.example', 'not allowed'],
  ['https://shop.example@other.example/', 'user name'],
  ['https://shop.example\\@other.example/', 'backslash'],
  ['https://shop.exam\tple/', 'control'],
  ['https://shop%2eexample/', 'plainly'],
  ['https://ｓhop.example/', 'plainly'],
  ['https://other.example;.cdn.example/', 'plainly'],
  ['http://0xc0.0.2.1/', 'plainly'],
  ['https:///shop.example', 'plainly'],
  ['https://shop.example:99999/', 'not a valid URL'],
  ['ftp://shop.example/', 'http://'],
  ['//shop.example/', 'http://'],
])('%s is refused: %s', (url, cause) => expect(violation(url)).toContain(cause));

test.each(['*', 'shop.example/orders', 'shop.*', 'ftp://shop.example', 'ann@shop.example'])(
  'the config refuses the host %s',
  (host) => expect(() => judge([host])).toThrow('expected a host'),
);

test("a URL that passes has a listed host both by WHATWG's rules and by RFC 3986", () => {
  const part = fc.constantFrom(
    'shop.example',
    'shop.example',
    'other.example',
    ...'@/\\?#:. \n;。',
    '%2f',
    '%40',
    '443',
  );
  const urls = fc
    .sample(fc.array(part, { maxLength: 5 }), { seed: 1, numRuns: 10_000 })
    .map((parts) => `https://${parts.join('')}`);
  const passed = urls.filter((url) => !violation(url));
  const hosts = passed.flatMap((url) => [new URL(url).hostname, /^https:\/\/(?:[^/?#]*@)?([^/?#:]*)/.exec(url)[1]]);
  expect(passed.length).toBeGreaterThan(200);
  expect(new Set(hosts.map((host) => host.replace(/\.$/, '')))).toEqual(new Set(['shop.example']));
});
