import { readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { describeStores, project } from '../../support/taskward.ts';
import { library } from './support.ts';

const sample = (name) => readFileSync(join(import.meta.dirname, 'files', name));
const CONFIG = { knowledge: { paths: ['./docs'] } };

describe('files under knowledge.paths', () => {
  test('every format is read, and a file that cannot be is named while the rest go on', async () => {
    const files = {
      'docs/late.md': '\ufeff---\r\ntask_type: returns\r\n---\r\n# Late parcels\r\n\r\nA coupon is due.\r\n',
      'docs/spelt.md': '---\nid: 007\nversion: 1.10\nsku: 12345678901234567890\ndays: 30\n---\nSpelling counts.',
      'docs/hugo.md': '+++\ntask_type = "returns"\nfrom = 2027-01-02\nsku = 12345678901234567890\n+++\nVouchers\n===\n',
      'docs/marked.md': '---json\n{"task_type": "returns"}\n---\nStamps',
      'docs/dashes.md': '---\ntask_type = "returns"\n---\nLabels',
      'docs/setup.md': '```sh\n# a comment\n```\n# Installing\n',
      'docs/sizes.tsv': 'Name\tFee\n"Jumbo" crate\t5\n',
      'docs/notes.TXT': 'Couriers knock twice.',
      'docs/gifts.html': `<title>Gifts</title><meta name="doc_type" content="faq"><script>hidden()</script>
        <nav>hidden</nav><p>A gift_card &amp; its PIN never expire.</p>`,
      'docs/gbk.html': Buffer.concat([Buffer.from('<meta charset="gbk"><p>'), Buffer.from('b7a2c6b1', 'hex')]),
      'docs/deep/customs.pdf': sample('customs.pdf'),
      'docs/warranty.docx': sample('warranty.docx'),
      'docs/faq.jsonl':
        '{"id": 7, "text": "Lockers hold parcels.", "region": "eu"}\n\n{"text": "Pallets go by sea."}\n',
      'docs/logo.png': 'not a document',
      'docs/bad/scan.pdf': sample('scan.pdf'),
      'docs/bad/cut.pdf': sample('customs.pdf').subarray(0, 300),
      'docs/bad/fake.docx': 'plain text',
      'docs/bad/front.md': '---\ntask_type: [returns\n---\nhidden',
      'docs/bad/open.md': '---\ntask_type: returns\nhidden',
      'docs/bad/toml.md': '+++\ntask_type = returns\n+++\nhidden',
      'docs/bad/open-toml.md': '+++\nuser_id = "ann"\nhidden',
      'docs/bad/script.md': '---js\n{ task_type: "returns" }\n---\nhidden',
      'docs/bad/lines.jsonl': '{"text": "hidden"}\n{"id": "x"}',
      'docs/bad/old.doc': 'hidden',
      'docs/bad/wide.txt': Buffer.from('hidden', 'utf16le'),
    };
    const taskward = await library(CONFIG, { files });
    const first = async (query) => (await taskward.search(query)).results[0];

    expect(await first('coupon')).toMatchObject({
      document_id: 'docs/late.md',
      title: 'Late parcels',
      text: '# Late parcels\n\nA coupon is due.',
      metadata: { task_type: 'returns' },
    });
    expect(await first('spelling')).toMatchObject({
      document_id: '007',
      metadata: { version: '1.10', sku: '12345678901234567890', days: 30 },
    });
    expect(await first('voucher')).toMatchObject({
      title: 'Vouchers',
      metadata: { task_type: 'returns', from: '2027-01-02', sku: '12345678901234567890' },
    });
    for (const word of ['stamp', 'label']) expect((await first(word)).metadata).toEqual({ task_type: 'returns' });
    const found = async (filter) =>
      (await taskward.post('/knowledge/search', { query: 'spelling', filter })).body.results;
    for (const version of [1.1, '1.10']) expect(await found({ version })).toHaveLength(1);
    expect(await found({ version: '1.1' })).toEqual([]);
    expect(await first('installing')).toMatchObject({ title: 'Installing' });
    expect((await first('jumbo')).text).toContain('| "Jumbo" crate | 5 |');
    expect(await first('courier')).toMatchObject({ title: 'notes' });
    expect(await first('PIN')).toMatchObject({
      title: 'Gifts',
      text: 'A gift_card & its PIN never expire.',
      metadata: { doc_type: 'faq' },
    });
    expect(await first('发票')).toMatchObject({ document_id: 'docs/gbk.html' });
    expect((await first('关税')).text).toBe('Customs duty is paid by the recipient.\n\n关税由收件人承担。');
    expect((await first('hinge')).text).toContain('| Part | Months |\n| --- | --- |\n| Hinge | 18 |');
    expect(await first('locker')).toMatchObject({ document_id: '7', metadata: { region: 'eu' } });
    expect(await first('pallet')).toMatchObject({ document_id: 'docs/faq.jsonl#3' });
    expect(await first('hidden')).toBeUndefined();

    const { problems } = (await taskward.get('/knowledge')).body;
    expect(Object.fromEntries(problems.map(({ file, message }) => [file.slice('docs/bad/'.length), message]))).toEqual({
      'scan.pdf': expect.stringContaining('OCR'),
      'cut.pdf': expect.stringContaining('PDF'),
      'fake.docx': expect.stringContaining('zip'),
      'front.md': expect.stringContaining('not valid YAML'),
      'open.md': expect.stringContaining('no closing'),
      'toml.md': expect.stringMatching(/^Its front matter is not valid TOML: .+$/),
      'open-toml.md': expect.stringContaining('no closing +++'),
      'script.md': expect.stringContaining('marked as js'),
      'lines.jsonl': expect.stringContaining('Line 2: text'),
      'old.doc': expect.stringContaining('.docx'),
      'wide.txt': expect.stringContaining('UTF-8'),
    });
    expect(taskward.output()).toContain('docs/bad/scan.pdf');
  });

  test('a folder that cannot be read is named, and keeps its documents', async () => {
    const home = await project(CONFIG, { files: { 'docs/a.md': 'apples' } });
    const first = await library(home);
    expect(await first.ids('apples')).toEqual(['docs/a.md']);
    await first.close();
    rmSync(join(home.dir, 'docs'), { recursive: true });
    symlinkSync('docs', join(home.dir, 'docs'));
    const second = await library(home);
    expect(await second.ids('apples')).toEqual(['docs/a.md']);
    expect((await second.get('/knowledge')).body.problems).toMatchObject([
      { message: expect.stringContaining('ELOOP') },
    ]);
  });

  test('an id belongs to one file, which neither another file nor the API can overrule', async () => {
    const files = { 'docs/a.md': '---\nid: fees\n---\nfirst', 'docs/b.md': '---\nid: fees\n---\nsecond' };
    const taskward = await library(CONFIG, { files });
    expect((await taskward.get('/knowledge')).body.problems).toEqual([
      { file: 'docs/b.md', message: 'The id fees belongs to docs/a.md.' },
    ]);
    expect((await taskward.post('/knowledge', { documents: [{ id: 'fees', text: 'third' }] })).status).toBe(409);
    expect((await taskward.delete('/knowledge/fees')).status).toBe(409);
    expect(await taskward.ids('first')).toEqual(['fees']);
    rmSync(join(taskward.project.dir, 'docs/a.md'));
    await expect.poll(() => taskward.ids('second')).toEqual(['fees']);
  });
});

describeStores('keeping in step with files', (store) => {
  test('edits, new files and deletions are followed, also those made while it was stopped', async () => {
    const files = { 'docs/a.md': 'apples', 'docs/b.jsonl': '{"id":"b1","text":"pears"}\n{"id":"b2","text":"plums"}' };
    const home = await project(CONFIG, { store, files });
    const first = await library(home);
    await first.add({ id: 'posted', text: 'figs' });
    expect(await first.ids('apples')).toEqual(['docs/a.md']);

    home.write('docs/.a.tmp', 'cherries');
    renameSync(join(home.dir, 'docs/.a.tmp'), join(home.dir, 'docs/a.md'));
    home.write('docs/b.jsonl', '{"id":"b1","text":"pears"}');
    home.write('docs/new/c.txt', 'limes');
    const fruit = async ({ ids }) => (await ids('cherries pears plums limes figs', { top_k: 10 })).sort();
    await expect.poll(() => fruit(first)).toEqual(['b1', 'docs/a.md', 'docs/new/c.txt', 'posted']);
    expect(await first.ids('apples')).toEqual([]);
    rmSync(join(home.dir, 'docs/new'), { recursive: true });
    await expect.poll(() => first.ids('limes')).toEqual([]);

    await first.close();
    rmSync(join(home.dir, 'docs/a.md'));
    expect(await fruit(await library(home))).toEqual(['b1', 'posted']);
  });
});

test('taskward knowledge adds, lists, searches and removes', async () => {
  const files = { 'docs/kept.md': 'Watched.', 'more/late.md': '# Late\n\nA coupon is due.', 'more/bad.pdf': 'no' };
  const home = await project(CONFIG, { files });
  const added = await home.cli(['knowledge', 'add', 'more', '--meta', 'doc_type=policy']);
  expect(added).toMatchObject({ code: 1, stdout: 'Indexed 1 document; 0 unchanged.\n' });
  expect(added.stderr).toMatch(/^more\/bad.pdf was not read/);
  home.write('docs/old.doc', 'no');
  const listed = await home.cli(['knowledge', 'list']);
  expect(listed.stdout).toMatch(/docs\/kept.md.*\nmore\/late.md +1 +Late +.*policy/);
  expect(listed.stderr).toMatch(/^docs\/old.doc was not read.*\n$/);
  rmSync(join(home.dir, 'docs/old.doc'));
  const found = await home.cli(['knowledge', 'search', 'coupons', 'watch', '--filter', 'doc_type=policy', '--json']);
  expect(JSON.parse(found.stdout).results).toMatchObject([{ document_id: 'more/late.md' }]);
  const removed = await home.cli(['knowledge', 'remove', 'more/late.md', 'more/late.md']);
  expect(removed).toEqual({
    code: 1,
    stdout: 'Removed more/late.md.\n',
    stderr: 'There is no document more/late.md.\n',
  });
});
