import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadConfig, parseConfig } from '../../src/config/load.ts';
import { shownLocation } from '../../src/config/store-location.ts';
import { init } from '../../src/interfaces/cli/init/init.ts';
import { HELPDESK, helpDesk, startShop } from '../support/shop.ts';
import { embedTaskward, project } from '../support/taskward.ts';

const parse = (text, env = {}) => parseConfig('desk.yaml', text, env);

describe('an error names the file, the line and the key', () => {
  test.each([
    ['keys: {}\nretention:\u00a030d\nrules: []', 'desk.yaml:2: this line has a no-break space (U+00A0)'],
    ['task_types:\n  t:\n\u3000 timeout: 1h', 'desk.yaml:3: this line has a special space (U+3000)'],
    ['roles:\n  r:\n    tools:\n      -\u00a0a', 'desk.yaml:4: this line has a no-break space'],
    ['```yaml\nkeys: {}\n```', 'desk.yaml:1: this line is the fence of a Markdown code block'],
    ['keys: {}\n```', 'desk.yaml:2: this line is the fence'],
    ['keys: {}\nservrs: {}', 'desk.yaml:2: servrs: unknown key. Did you mean "servers"?'],
    ['roles:\n  support:\n    tool: [a]', 'desk.yaml:3: roles.support.tool: unknown key. Did you mean "tools"?'],
    [
      'servers:\n  a:\n    command: node\n    timeuot: 5s',
      'desk.yaml:4: servers.a.timeuot: unknown key. Did you mean "timeout"?',
    ],
    [
      'tools:\n  a:\n    effect: raed',
      'desk.yaml:3: tools.a.effect: expected one of: read, write. Did you mean "read"?',
    ],
    ['tools:\n  a: { rate: fast }', 'desk.yaml:2: tools.a.rate: expected a rate such as 3/60s'],
    ['retention: 6M', 'desk.yaml:1: retention: expected a duration with a unit'],
    ['servers:\n  a: { openapi: a.yaml, max_response: 16.MB }', 'desk.yaml:2: servers.a.max_response: expected a size'],
    ['task_types:\n  t:\n    timeout: 30', 'desk.yaml:3: task_types.t.timeout: expected a duration with a unit'],
    [
      'roles: { support: {} }\nkeys:\n  k:\n    secret: s\n    role: suport',
      'desk.yaml:5: keys.k.role: there is no role "suport". Did you mean "support"?',
    ],
    ['keys:\n  k:\n    role: admin', 'desk.yaml:2: keys.k.secret: required'],
    [
      'keys:\n  k:\n    secret: ${NOT_SET}\n    role: admin',
      'desk.yaml:3: keys.k.secret: the environment variable NOT_SET is not set.',
    ],
    ['keys:\n  k: { secret: ${KEY}, role: admin }', /desk.yaml:2: .*put "\$\{VAR\}" in quotes/],
    [
      'task_types:\n  t:\n    intents:\n      ask:\n        next:\n          - aks',
      'desk.yaml:6: task_types.t.intents.ask.next.0: there is no intent "aks" in this task type. Did you mean "ask"?',
    ],
    [
      'task_types:\n  t:\n    context: { required: [order_id] }\n    subject: orderid',
      'desk.yaml:4: task_types.t.subject: the context schema has no field "orderid". Did you mean "order_id"?',
    ],
    ['task_types:\n  t:\n    context: { type: objekt }', 'desk.yaml:3: task_types.t.context: '],
    [
      'task_types:\n  t:\n    intents:\n      a: { prompt: "{{ param.x }}" }',
      /desk.yaml:4: task_types.t.intents.a.prompt: .*Did you mean "params"/,
    ],
    ['store: mysql://db/x', 'desk.yaml:1: store: expected a postgres:// URL or the path of a SQLite file'],
    ['roles: {}\nroles: {}', 'desk.yaml:2: Map keys must be unique'],
  ])('%j', (text, message) => {
    expect(() => parse(text)).toThrow(message);
  });

  test('but never a secret', async () => {
    const home = await project('keys:\n  a: { secret: "hunter2 x", role: admin }\n  b: { secret: hunter2, role: [ }');
    const syntax = await home.cli(['serve']);
    home.configure('keys:\n  a: { secret: "hunter2 x", role: admin }');
    const value = await home.cli(['serve']);
    expect([syntax.code, value.code]).toEqual([1, 1]);
    expect(syntax.stderr + value.stderr).toMatch(/^taskward.yaml:3: [^]*taskward.yaml:2: keys.a.secret: /);
    expect(syntax.stderr + value.stderr).not.toContain('hunter2');
  });
});

test.each([
  ['ann:hunter@2@db/desk?sslmode=require', 'db/desk'],
  ['db/desk?user=ann@corp&password=hunter2', 'db/desk'],
  ['ann:hunter2@/desk?host=/run/postgresql', '/desk'],
  ['ann:hun?ter=2@db/desk', '…'],
  ['ann:123?hunter@db/desk', '…'],
  ['ann:h@unter?2@db/desk', '…'],
  ['db?user=ann@corp', 'db'],
  ['db/desk?sslrootcert=/home/ann@corp/ca.pem', 'db/desk'],
])("the store's URL is shown without its credentials: %s", (given, shown) => {
  expect(shownLocation(`postgres://${given}`)).toBe(`postgres://${shown}`);
});

test('a variable is put in as text, and is not read as YAML or expanded again', () => {
  const { task_types } = parse('task_types: { t: { description: "${A} ${B:-b} $${A}" } }', { A: 'x: [1, ${B}] # y' });
  expect(task_types.t.description).toBe('x: [1, ${B}] # y b ${A}');
});

test('a file with a BOM, CRLF, empty sections and anchors reads like a clean one', async () => {
  const text =
    '\uFEFFkeys:\r\n  k: { secret: s, role: admin }\r\nservers:\r\ntask_types:\r\n  退货: &t\r\n    timeout: 5 min\r\n  b:\r\n    <<: *t\r\n';
  const { body } = await (await embedTaskward(text)).as('s').post('/state', { user_id: 'ann', task_type: 'b' });
  expect(Date.parse(body.expires_at) - Date.parse(body.created_at)).toBe(300_000);
});

test('roles, keys, task types and tool settings follow a save, and a bad edit keeps the old config and says so', async () => {
  const shop = await startShop();
  const config = helpDesk(shop);
  const taskward = await embedTaskward(config);
  const { configure, write, dir, file } = taskward.project;
  const task = await taskward.as(HELPDESK).open('free');
  const model = taskward.as(task.token).task(task.id);

  configure({
    ...config,
    keys: { ...config.keys, helpdesk: { secret: 'replaced', role: 'support' } },
    roles: { ...config.roles, support: { ...config.roles.support, task_types: ['*'], tools: ['shop_note'] } },
    tools: { shop_note: { rate: '1/h' } },
    task_types: { ...config.task_types, added: {} },
  });
  await expect.poll(async () => (await taskward.as(HELPDESK).get('/state')).status).toBe(401);
  await taskward.as('replaced').open('added');
  expect((await model.call('shop_lookup', { order_id: 'A1' })).status).toBe(403);
  expect([(await model.call('shop_note', { n: 1 })).status, (await model.call('shop_note', { n: 2 })).status]).toEqual([
    200, 429,
  ]);

  // As editors save: to another name, and then into place.
  write('saving', 'rolse: {}');
  renameSync(join(dir, 'saving'), file);
  await expect.poll(taskward.output).toMatch(/old one stays in force.*taskward.yaml:1: rolse/);
  expect((await taskward.get('/healthz')).body).toMatchObject({ status: 'ok', config: 'edit_rejected' });
  expect((await taskward.as('replaced').get('/state')).status).toBe(200);

  configure({ ...config, keys: {} });
  await expect.poll(async () => (await model.call('shop_note')).status).toBe(401);
  expect((await taskward.get('/healthz')).body.config).toBe('ok');
});

test('special spaces and fences inside a text stay as they are', () => {
  const text = '\u3000Indented\n```\nkey:\u00a0value\n';
  const yaml = `task_types:\n  t:\n    description: |\n${text.replace(/^(?=.)/gm, '      ')}`;
  expect(parse(yaml).task_types.t.description).toBe(text);
});

test.each([
  ['little', (bytes) => bytes],
  ['big', (bytes) => bytes.swap16()],
])('files in %s-endian UTF-16, as Windows PowerShell writes them, read like clean ones', async (_order, ordered) => {
  const wide = (text) => ordered(Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le'));
  const files = {
    'wide.yaml': wide('task_types:\n  退货:\n    description: ${NOTE}\n'),
    '.taskward/secrets.env': wide('NOTE=café €\n'),
    'client.json': wide('{"mcpServers": {"git": {"command": "uvx", "args": ["仓库"]}}}'),
  };
  const { dir } = await project({}, { files });
  expect((await loadConfig(join(dir, 'wide.yaml'), {})).task_types.退货.description).toBe('café €');
  const { config } = await init(join(dir, 'new'), { from: join(dir, 'client.json') });
  expect((await loadConfig(config, {})).servers.git.args).toEqual(['仓库']);
});
