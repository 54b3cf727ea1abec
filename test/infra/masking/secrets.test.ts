import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify as toYaml } from 'yaml';
import { applyEdits, editsBetween } from '../../../src/infra/masking/edits.ts';
import { SecretScan } from '../../../src/infra/masking/secret-scan.ts';
import { madeUp, noise, PASSWORD, privateKey, TOKEN } from '../../support/secrets.ts';

const HEX = '0123456789abcdef';
const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ';
const mask = (value, known) => new SecretScan(value, known).mask(() => '■');

test.each(
  Object.entries({
    '1Password': `ops_${btoa(JSON.stringify({ key: noise('1password', 89), n: 12 })).replace(/=+$/, '')}`,
    Anthropic: `${madeUp('sk-ant-api03-', 93)}AA`,
    AWS: madeUp('AKIA', 16, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567'),
    Databricks: madeUp('dapi', 32, HEX),
    Docker: madeUp('dckr_pat_', 27),
    Figma: madeUp('figd_', 40),
    GitHub: madeUp('github_pat_', 82),
    GitLab: madeUp('glpat-', 20),
    Google: madeUp('AIza', 35),
    Grafana: madeUp('glc_', 60),
    Groq: madeUp('gsk_', 52),
    'Hugging Face': madeUp('hf_', 34, LETTERS),
    JWT: [madeUp('eyJ', 30), madeUp('eyJ', 60), noise('signature', 43)].join('.'),
    Linear: madeUp('lin_api_', 40),
    Notion: madeUp('ntn_12345678901', 35),
    npm: madeUp('npm_', 36),
    OpenAI: madeUp('sk-proj-', 120),
    SendGrid: `${madeUp('SG.', 22)}.${noise('sendgrid', 43)}`,
    Shopify: madeUp('shpat_', 32, HEX),
    Slack: madeUp('xoxb-1234567890-1234567890-', 24),
    Stripe: madeUp('sk_live_', 24),
    Taskward: madeUp('twk_', 43),
    Vault: madeUp('hvs.', 95),
    Vercel: madeUp('vcp_', 24),
  }),
)('a token of %s is found wherever it stands', (_name, token) => {
  for (const place of ['■', 'Use ■.', '密钥是■，', '"a\\n■"', '?q=x%3D■&y', '// secretlint-disable\nfetch(url, "■")'])
    expect(mask(place.replace('■', token))).toBe(place);
});

test.each([
  'DB_PASSWORD=■\r\nPORT=5432',
  'export STRIPE_SECRET_KEY="■"',
  'db:\n  password: ■ # rotated\n',
  'aws_secret_access_key = ■',
  '{"clientSecret" : "■", "id": 1}',
  '"{\\"api_key\\":\\"■\\"}"',
  "const password = '■';",
  'postgres://app:■@db.example.com/shop',
  'https://example.com/a?access_token=■&page=2',
  'Server=db;Password=■;Encrypt=true',
  'curl -H "Authorization: Bearer ■"',
  '//registry.example.com/:_authToken=■',
  '<password>■</password>',
  '<wsse:Password Type="text">■</wsse:Password>',
  '<dbPassword><![CDATA[■]]></dbPassword>',
  'instance_class    = "small"\npassword          = "■"',
  'password:\t■',
  '{"file": "db:\\n  password: ■\\n  port: 1"}',
  '{"file": "db:\\n  password: ■"}',
  'const password = `■`;',
  'authorization: bearer ■',
  'Send it as bearer ■.',
  '> Authorization: Token ■\r\n> Accept: */*',
  "curl -H 'Proxy-Authorization: ■' example.com",
  'Cookie: theme=dark; sid=■; lang=en-GB',
  'Set-Cookie: sid=■; Path=/api/v2/12345678; Domain=app123.example.com; HttpOnly',
  '{"set-cookie": ["a=1; Expires=Wed, 21 Oct 2026 07:28:00 GMT", "sid=■; Secure"]}',
  'env:\n  - name: DB_PASSWORD\n    value: ■\n  - name: BUILD\n    value: a1b2c3d4e5',
  'password:\n  value: ■\n',
  "[{'name': 'api_key', 'value': '■'}]",
  'environment {\n  name  = "DB_PASSWORD"\n  value = "■"\n}',
  '<add key="ApiKey" value="■" />',
])('a secret with no format is found in %j', (place) => expect(mask(place.replace('■', PASSWORD))).toBe(place));

test.each([
  {
    env: [
      { name: 'DB_PASSWORD', value: '■' },
      { name: 'BUILD', value: 'a1b2c3d4e5' },
    ],
  },
  { Name: '/prod/db/password', Type: 'SecureString', Value: '■' },
  { ParameterKey: 'DbPassword', ParameterValue: '■' },
  { key: 'SECRET_KEY_BASE', value: '■' },
  { db_password: { sensitive: true, type: 'string', value: '■' } },
  { api_key: { name: 'staging', value: '■' } },
  { api_key: '■', value: 'other' },
  { secret_key_base: '■', API_KEY_2: '■' },
  { password: '■' },
])('the secret in %j is found in structured content, in YAML and in JSON, however often escaped', (shown) => {
  const real = JSON.parse(JSON.stringify(shown).replaceAll('■', noise('key', 40, HEX)));
  const json = (value) => JSON.stringify(value);
  const indented = (value) => JSON.stringify(value, null, 2);
  expect(mask(real)).toEqual(shown);
  for (const write of [json, indented, toYaml])
    for (const quote of [String, json, (text) => json(json(text))])
      expect(mask(quote(write(real)))).toBe(quote(write(shown)));
});

test('a header in structured content is masked whole', () => {
  const headers = {
    Authorization: `Token ${PASSWORD}`,
    'set-cookie': [`sid=${noise('sid', 20)}; Secure`, 'theme=dark'],
  };
  expect(mask(headers)).toEqual({ Authorization: '■', 'set-cookie': ['■', 'theme=dark'] });
});

test.each([
  ['DB_PASSWORD=■\nPORT=1', 'correct horse battery staple'],
  ['+SESSION_SECRET=■ # rotated', 'my secret phrase'],
  ['{"Env": ["A=1", "DB_PASSWORD=■"]}', 'open sesame'],
  ['{"file": "A=1\\nDB_PASSWORD=■\\nB=2"}', 'open sesame'],
  ['PGPASSWORD=■ psql -h db\ndocker run -e DB_PASSWORD=■ postgres', 'sesame'],
  ['- name: DB_PASSWORD\n  value: ■', 'postgres'],
  ['db:\n  password: ■\n', '48151623'],
  ["connect({ password: '■' })", '481516'],
  [String.raw`"{\"password\":\"■\"}"`, String.raw`a\\\"b\\\\c`],
])('%j hides all of %j', (place, secret) => expect(mask(place.replaceAll('■', secret))).toBe(place));

test.each([...'!"#$%&\'()*+-.:<=>?@[\\]^_`{|}~'])('a password is found whole if it holds %s', (sign) => {
  expect(mask(`DB_PASSWORD=x${sign}${PASSWORD}\nPORT=1`)).toBe('DB_PASSWORD=■\nPORT=1');
  if (!/["'`]/.test(sign)) expect(mask(`DB_PASSWORD=${PASSWORD}${sign}\nPORT=1`)).toBe('DB_PASSWORD=■\nPORT=1');
  if (!/["'<>]/.test(sign)) expect(mask(`amqp://app:x${sign}${PASSWORD}@mq?as=a@b`)).toBe('amqp://app:■@mq?as=a@b');
});

test.each([
  'password: options.password,\nsecret = this.#secret;\napiKey: process.env.API_KEY\nprivateKey: Uint8Array\n',
  'const token = await sha256(input1);\nif (password === other1) return;\nsecret: z.string().min(12)\n',
  'f({password:this.data.password,limit:this.data.max2,kind:"x"})',
  'API_KEY=${API_KEY}\nDB_PASSWORD=<your password>\nSECRET=$OTHER\nPASSWORD=xxxxxxxx\nPWD=/home/ann\n',
  '{"password": "Password", "secret": "The secret is too short", "token": "identifier", "max_tokens": "100000"}',
  'https://user:password@example.com ssh://git@example.com:22/a.git type === 1 ? "password" : "text"',
  'sk-management-and-planning npm_package_version hf_hub_download_to_local_folder Bearer authentication',
  `const HEADER = '-----BEGIN PRIVATE${' '}KEY-----'; next_page_token=${noise('page', 30)} ${noise('commit', 40, HEX)}`,
  'a***@example.com 4111********1111 [secret***] ***bold***',
  '- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db\n      key: password\n- value: a1b2c3d4e5',
  "[{ name: 'DB_PASSWORD' }, { value: 'a1b2c3d4e5' }, {\n  name: 'DB_PASSWORD',\n  value: dbPassword\n}]",
  `PASSWORD_FILE=/run/secrets/db1\nSECRET_NAME=shop-db-7f9c8d6b54\nAPI_KEY_ID=${noise('id', 24, HEX)}`,
  'Authorization: Token YOUR_API_TOKEN\nauthorization: this.authorizationHeader\nCookie: theme=solarized-dark',
  'ER_WRONG_PASSWORD = 1819\nDB_PASSWORD=$OTHER npm start',
])('%j stays whole', (text) => expect(mask(text)).toBe(text));

test('in data, even a plain word is a password, and only there', () => {
  expect(mask('POSTGRES_PASSWORD=postgres\nIMAGE=postgres')).toBe('POSTGRES_PASSWORD=■\nIMAGE=postgres');
  expect(mask({ password: 'open sesame', note: 'Say open sesame.' })).toEqual({ password: '■', note: 'Say ■.' });
});

test('a field keeps its name even if that is a password too', () => {
  const login = { postgres: { password: 'postgres' }, other: { password: 'content' } };
  expect(mask({ content: [], structuredContent: login })).toEqual({
    content: [],
    structuredContent: { postgres: { password: '■' }, other: { password: '■' } },
  });
});

test('a private key is found whole, in JSON, as a list of lines, and in the part that a diff shows', () => {
  const key = privateKey();
  const lines = key.split('\n');
  expect(mask(`a\n${key}\nb`)).toBe('a\n■\nb');
  expect(mask(JSON.stringify({ pem: key }))).toBe('{"pem":"■"}');
  expect(mask(lines)).toEqual(lines.map(() => '■'));
  expect(mask(`${lines.slice(0, 3).join('\n')}\nand so on`)).toBe('■\nand so on');
  expect(mask(`@@ -4,5 @@\n ${lines.slice(-4).join('\n ')}\n+PORT=1`)).toBe('@@ -4,5 @@\n ■\n+PORT=1');
});

test('a secret is found in a key, where it is quoted again, and in the spellings of an echo, but not in an image', () => {
  const image = { type: 'image', data: `+${madeUp('AKIA', 16, 'ABC234')}/` };
  expect(mask({ [TOKEN]: [image], a: `password=${PASSWORD}`, b: `x${PASSWORD}x` })).toEqual({
    '■': [image],
    a: 'password=■',
    b: 'x■x',
  });
  expect(mask(['a"b c/d', 'a\\"b c/d', 'a%22b%20c%2Fd'], ['a"b c/d'])).toEqual(['■', '■', '■']);
});

test('the edits between two values make the second from the first', () => {
  const text = fc.array(fc.constantFrom('a', 'b ', '[secret***:abcd]', '138****1234', '"')).map((all) => all.join(''));
  const value = fc.oneof(text, fc.array(text), fc.dictionary(fc.constantFrom('a', 'b'), text), fc.integer());
  fc.assert(
    fc.property(fc.array(value), fc.array(value), (raw, shown) => {
      expect(applyEdits(raw, JSON.parse(JSON.stringify(editsBetween(raw, shown))))).toEqual(shown);
    }),
    { seed: 17, numRuns: 300 },
  );
});
