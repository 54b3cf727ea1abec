import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { client, ROOT, tempDir } from '../support/taskward.ts';

test('npm start takes a late parcel through the example, prints its trail, pauses a run, and keeps serving', async () => {
  const dir = tempDir();
  for (const name of ['dist', 'node_modules', 'package.json']) symlinkSync(join(ROOT, name), join(dir, name));
  cpSync(join(ROOT, 'examples/returns'), join(dir, 'examples/returns'), {
    recursive: true,
    filter: (path) => !path.endsWith('.taskward'),
  });
  const demo = spawn(process.execPath, ['--import', 'tsx', 'examples/returns/demo.ts', '--port', '0'], { cwd: dir });
  const exited = once(demo, 'exit');
  onTestFinished(() => (demo.kill(), exited));
  let output = '';
  for (const stream of [demo.stdout, demo.stderr]) stream.on('data', (chunk) => (output += chunk));
  await expect.poll(() => output, { timeout: 50_000 }).toContain('Ctrl-C');

  expect(output).toMatch(
    /call.refused .* shop_track invalid_arguments: tracking_number[^]*shop_coupon success[^]*The chain is verified/,
  );
  const shop = new Database(join(dir, 'examples/returns/.taskward/shop.db'));
  expect(shop.prepare('select order_id, amount from coupons').all()).toEqual([{ order_id: 'ORD-1001', amount: 20 }]);
  onTestFinished(() => void shop.close());

  const { url, headers } = JSON.parse(/\{"mcpServers.*/.exec(output)[0]).mcpServers.taskward;
  const yours = client(new URL(url).origin, headers.Authorization.slice('Bearer '.length));
  expect((await yours.call('shop_lookup', { order_id: 'ORD-1001' })).body.content.item).toBe('Espresso machine');

  const [, run, approval] = /(rn-\S+) is waiting[^]*approve (ap-\S+)/.exec(output);
  const admin = yours.as(readFileSync(join(dir, 'examples/returns/.taskward/admin.key'), 'utf8').trim());
  await admin.post(`/approvals/${approval}`, { decision: 'approve' });
  await expect.poll(async () => (await admin.get(`/runs/${run}`)).body.reply).toContain('240 is on its way');
  expect(shop.prepare('select order_id, amount from refunds').all()).toEqual([{ order_id: 'ORD-2001', amount: 240 }]);
});
