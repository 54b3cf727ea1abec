import { hash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { project } from '../../support/taskward.ts';
import { at, docx, line, paragraph, pdf, picture, run, xlsx } from './builders.ts';
import { library } from './support.ts';

const CONFIG = { knowledge: { paths: ['./docs'] } };
const table = (header, ...rows) =>
  [header, header.replace(/[^|]+/g, ' --- ').trim(), ...rows].map((row) => `| ${row} |`).join('\n');

/** Indexes the files. `read` gives a short file's whole text, and `problems` what is reported about each. */
async function shelf(files, config = CONFIG) {
  const inFolder = Object.fromEntries(Object.entries(files).map(([name, bytes]) => [`docs/${name}`, bytes]));
  const taskward = await library(config, { files: inFolder });
  const { documents, problems } = (await taskward.get('/knowledge')).body;
  const read = async (name) => {
    const id = `docs/${name}`;
    const { results } = await taskward.search(documents.find((each) => each.id === id).title, { top_k: 100 });
    return results.find(({ document_id }) => document_id === id).text;
  };
  return {
    ...taskward,
    read,
    problems: Object.fromEntries(problems.map(({ file, message }) => [file.slice(5), message])),
  };
}

test('Word files keep their merged cells, numbers and notes, and lose what was deleted', async () => {
  const cell = (content, format = '') =>
    `<w:tc><w:tcPr>${format}</w:tcPr>${content.startsWith('<') ? content : paragraph(content)}</w:tc>`;
  const row = (...cells) => `<w:tr>${cells.map((each) => (each.startsWith('<') ? each : cell(each))).join('')}</w:tr>`;
  const grid = (...rows) => `<w:tbl>${rows.join('')}</w:tbl>`;
  const [top, below] = [(text) => cell(text, '<w:vMerge w:val="restart"/>'), cell('', '<w:vMerge/>')];
  const item = (text, level, list = 1) =>
    paragraph(text, `<w:numPr><w:ilvl w:val="${level}"/><w:numId w:val="${list}"/></w:numPr>`);
  const level = (depth, start, format, text) =>
    `<w:lvl w:ilvl="${depth}"><w:start w:val="${start}"/><w:numFmt w:val="${format}"/><w:lvlText w:val="${text}"/></w:lvl>`;
  const numbering = `<w:abstractNum w:abstractNumId="0">${level(0, 4, 'decimal', '%1.')}${level(1, 1, 'lowerLetter', '%1(%2)')}</w:abstractNum>
    <w:abstractNum w:abstractNumId="1">${level(0, 11, 'chineseCounting', '第%1条')}</w:abstractNum>
    <w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num><w:num w:numId="3"><w:abstractNumId w:val="1"/></w:num>
    <w:num w:numId="2"><w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>`;
  const styles = `<w:style w:styleId="Clause"><w:basedOn w:val="Base"/><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>
    <w:style w:styleId="Base"><w:pPr><w:outlineLvl w:val="1"/></w:pPr></w:style>`;
  const link = `<w:hyperlink w:id="r2">${run('Terms')}</w:hyperlink>`;
  const { read, problems } = await shelf({
    'cells.docx': docx(
      grid(
        row(top('Item'), cell('Fee', '<w:gridSpan w:val="2"/>')),
        row(below, 'EU', 'US'),
        row(top('Sofa'), '', '9'),
        row(below, '3', cell(grid(row('Size', 'Fee'), row('S', '4'), row('L', '6')))),
        row('<w:trPr><w:del/></w:trPr>', 'Gone', '1', '1'),
        row('<w:trPr><w:gridBefore w:val="2"/></w:trPr>', 'a|b'),
      ),
    ),
    'clauses.docx': docx(
      [
        paragraph('Returns', '<w:pStyle w:val="Clause"/>'),
        item('Pack', 1),
        paragraph('Then'),
        item('Send', 1),
        item('Refunds', 0),
        item('Wait', 1),
        item('Annex', 0, 2),
        item('退货', 0, 3),
      ].join(''),
      { numbering, styles },
    ),
    'changes.docx': docx(
      paragraph(
        `${run('Within ')}<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>${run('14')}</w:ins><w:moveFrom>${run('moved')}</w:moveFrom>`,
        '<w:rPr><w:del/></w:rPr>',
      ) +
        paragraph(
          `${run(' days, for ')}${run('60', '<w:strike/>')}${run(' 45')}${run('secret', '<w:vanish/>')}<w:r><w:footnoteReference w:id="2"/></w:r>`,
        ),
      {
        footnotes: `<w:footnote w:id="2">${paragraph('Not on sale items.')}</w:footnote>`,
        footer: paragraph('Valid in 2027'),
      },
    ),
    'links.docx': docx(paragraph(`${link}<w:r><w:footnoteReference w:id="2"/></w:r>`), {
      footnotes: `<w:footnote w:id="2">${paragraph(link)}</w:footnote>`,
      footer: paragraph(link),
    }),
    'pasted.docx': docx(
      paragraph('Fees:') + paragraph('<w:r><w:drawing><extent cx="5000000" cy="5000000"/><blip/></w:drawing></w:r>'),
    ),
  });
  expect(await read('cells.docx')).toBe(
    table('Item | Fee / EU | Fee / US', 'Sofa |  | 9', 'Sofa | 3 | (Size: S, Fee: 4; Size: L, Fee: 6)', ' |  | a\\|b'),
  );
  expect((await read('clauses.docx')).split(/\n+ */)).toEqual([
    '## 4. Returns',
    '4(a) Pack',
    'Then',
    '4(b) Send',
    '5. Refunds',
    '5(a) Wait',
    '1. Annex',
    '第十一条 退货',
  ]);
  expect(await read('changes.docx')).toBe('Within 14 days, for ~~60~~ 45 [Note: Not on sale items.]\n\nValid in 2027');
  expect(await read('links.docx')).toBe(
    '[Terms](https://main.example/) [Note: [Terms](https://footnotes.example/)]\n\n[Terms](https://footer.example/)',
  );
  expect(problems).toEqual({ 'pasted.docx': expect.stringContaining('large picture') });
});

test('Word files lose what a style hides, and headers that are switched off', async () => {
  const style = (id, format) => `<w:style w:styleId="${id}"><w:rPr>${format}</w:rPr></w:style>`;
  const styled = (text, id) => paragraph(text, `<w:pStyle w:val="${id}"/>`);
  const file = (setting) =>
    docx(
      `${styled('Ask legal', 'Draft')}${styled('60 days', 'Old')}${styled(run('30 days', '<w:vanish w:val="0"/>'), 'Draft')}
      <w:sectPr><w:headerReference w:type="first" w:id="r1"/>${setting}</w:sectPr>`,
      { styles: style('Draft', '<w:vanish/>') + style('Old', '<w:strike/>'), header: paragraph('Cover') },
    );
  const { read } = await shelf({ 'plain.docx': file(''), 'titled.docx': file('<w:titlePg/>') });
  expect(await read('titled.docx')).toBe('~~60 days~~\n\n30 days\n\nCover');
  expect(await read('plain.docx')).toBe('~~60 days~~\n\n30 days');
});

test('web pages keep their merged cells and list numbers', async () => {
  const { read } = await shelf({
    'cells.html': `<table><caption>Fees</caption><tr><th>Item<th>Days<th>Fee
      <tr><td rowspan=2>Sofa<td>30<td><tr><td colspan=2>none<tr><td>Lamp<td><td><table><tr><th>EU<th>US<tr><td>1<td>2</table></table>`,
    'words.html': `<table><tr><th>Item<th colspan=2>Allowed<tr><td>Sofa<td>yes<td>no<tr><td>Lamp<td>no<td>no</table>`,
    'form.html': `<p><span style="text-decoration: line-through">60</span> 45<b style="visibility:hidden">0</b>
      <table><tr><th><th colspan=2>Free<tr><th>Item<th>2026<th>2027
      <tr><th>Sofa<td><input type=checkbox checked><td><input type=checkbox></table>`,
    'styled.html': `<table><tr><th>Item<th>Days<th>Fee<tr><td>Sofa<td style="visibility:hidden">30<td>9
      <tr style="text-decoration: red line-through"><td>Lamp<td>14<td><s>5</s></table>
      <s><table><tr><th>Item<th>Fee<tr><td>Desk<td>7</table></s>`,
    'sheet.html': `<style><!-- @import url(a.css); .old, p:nonsense { color: red; text-decoration: line-through }
      span { text-decoration: none } .note { vertical-align: super } /* } */ .fold { display: none }
      @media print { .new { text-decoration: line-through } } --></style>
      <p><span class=old>60</span><span class=new>45</span><span class=note>1</span>
      <span class="old fold" style="text-decoration: none">days</span><button>Buy</button><button>Keep</button>
      <p><math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>`,
    'icons.html': `<table><tr><th>Item<th>Free<tr><td>Sofa<td><img src=/a/tick.png><tr><td>Lamp<td><i class="fa-ban"></i>
      <tr><td>Desk<td><span aria-label=Yes></span><tr><td>Bed<td><img alt="" src=gap.png><i hidden class=tick></i></table>`,
    'aria.html': `<div role=table><p>Fees<div role=rowgroup><div role=row><span role=columnheader>Item</span><span
      role=columnheader>Days</span><span role=columnheader>Fee</span></div></div><div><div role=row><span
      role=cell>Sofa</span><span role=cell></span><b><span role=cell>9</span></b></div></div><div role=row hidden><span
      role=cell>Old</span></div><span role=row><span role=cell>Rug</span><span role=cell aria-colspan=2>none</span></span>
      <div role=row><span role=cell>Bed</span><span role=cell aria-colindex=3>4</span></div></div>
      <span role=row><span role=cell>30</span><span role=cell>5</span></span>`,
    'lists.html': `<table><tr><td><ol type=i start=3><li>Pack<li value=9>Send<ol reversed><li>Seal<li>Post</ol></ol></table>
      <p>In <del>30</del><ins>14</ins> days, 45<sup>1</sup><span hidden>0</span>.<p>申请退\n货`,
  });
  expect(await read('cells.html')).toBe(
    `Fees\n\n${table('Item | Days | Fee', 'Sofa | 30 | ', 'Sofa | none | none', 'Lamp |  | (EU: 1, US: 2)')}`,
  );
  expect(await read('words.html')).toBe(table('Item | Allowed | Allowed', 'Sofa | yes | no', 'Lamp | no | no'));
  expect(await read('form.html')).toBe(`~~60~~ 45\n\n${table('Item | Free / 2026 | Free / 2027', 'Sofa | ☑ | ☐')}`);
  expect((await read('styled.html')).split('\n\n')).toEqual([
    table('Item | Days | Fee', 'Sofa |  | 9', '~~Lamp~~ | ~~14~~ | ~~5~~'),
    table('~~Item~~ | ~~Fee~~', '~~Desk~~ | ~~7~~'),
  ]);
  expect(await read('sheet.html')).toBe('~~60~~45^1 days Buy  Keep\n\n(1)/(2)');
  expect(await read('icons.html')).toBe(
    table('Item | Free', 'Sofa | [Picture: tick.png]', 'Lamp | [Picture: fa-ban]', 'Desk | [Picture: Yes]', 'Bed | '),
  );
  expect((await read('aria.html')).split('\n\n')).toEqual([
    'Fees',
    table('Item | Days | Fee', 'Sofa |  | 9', 'Rug | none | none', 'Bed |  | 4'),
    '30  5',
  ]);
  expect(await read('lists.html')).toBe(
    'iii. Pack\nix. Send\n    2. Seal\n    1. Post\n\nIn 14 days, 45^1.\n\n申请退货',
  );
});

test('workbooks are read as Excel shows them, and what they hide or never calculated is reported', async () => {
  const text = (place, value) => `<c r="${place}" t="inlineStr"><is><t>${value}</t></is></c>`;
  const number = (place, value, style = 0) => `<c r="${place}" s="${style}"><v>${value}</v></c>`;
  const rows = (...all) =>
    `<sheetData>${all.map((cells, row) => `<row r="${row + 1}">${[cells].flat().join('')}</row>`).join('')}</sheetData>`;
  const styles = `<numFmts><numFmt numFmtId="164" formatCode="&quot;€&quot;#,##0.00"/></numFmts>
    <cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="9"/><xf numFmtId="164"/></cellXfs>`;
  const fees = rows(
    text('A1', 'Fees 2027'),
    [text('A2', 'Item'), text('B2', 'From'), text('C2', 'Rate'), text('D2', 'Fee')],
    [
      '<c r="A3" t="s"><v>0</v></c>',
      number('B3', 46389, 1),
      number('C3', 0.15, 2),
      '<c r="D3" s="3"><f>C3*2</f><v>1234.5</v></c>',
    ],
    number('D4', 0.30000000000000004),
  );
  const merges = '<mergeCells><mergeCell ref="A1:D1"/><mergeCell ref="A3:A4"/></mergeCells>';
  const strings = '<si><r><t>So</t></r><r><t>fa</t></r><rPh><t>reading</t></rPh></si>';
  const small = rows([text('A1', 'Zone'), text('B1', 'Day')], [text('A2', 'EU'), number('B2', 1, 1)]);
  const { read, problems } = await shelf({
    'book.xlsx': xlsx(
      [
        ['name="Fees"', fees + merges],
        ['name="Zones"', small],
      ],
      { styles, strings },
    ),
    'mac.xlsx': xlsx([['name="Zones"', small]], { styles, settings: '<workbookPr date1904="1"/>' }),
    'gaps.xlsx': xlsx([
      [
        'name="Sums"',
        `<cols><col min="3" max="3" hidden="1"/></cols>${rows([text('A1', 'Sum'), '<c r="B1"><f>1+1</f></c>', text('C1', 'Cost')])}`,
      ],
      ['name="Old" state="hidden"', small],
    ]),
  });
  expect(await read('book.xlsx')).toBe(
    [
      '## Fees',
      'Fees 2027',
      table('Item | From | Rate | Fee', 'Sofa | 2027-01-02 | 15% | €1,234.50', 'Sofa |  |  | 0.3'),
      '## Zones',
      table('Zone | Day', 'EU | 1900-01-01'),
    ].join('\n\n'),
  );
  expect(await read('mac.xlsx')).toContain('| EU | 1904-01-02 |');
  expect(await read('gaps.xlsx')).toBe(`## Sums\n\n${table('Sum | =1+1 (not calculated)')}`);
  expect(problems).toEqual({
    'gaps.xlsx': expect.stringMatching(/never calculated.*hidden rows or columns.*Old is hidden/),
  });
});

test('each table of a sheet keeps its own header, and a placeholder for a result is not a value', async () => {
  const [BOLD, RED, REGIONAL] = [1, 2, 3];
  const styles = `<numFmts><numFmt numFmtId="164" formatCode="0.0;[Red]0.0"/></numFmts><fonts><font/><font><b/></font></fonts>
    <cellXfs><xf/><xf fontId="1"/><xf numFmtId="164"/><xf numFmtId="56"/></cellXfs>`;
  const row = (style, ...values) =>
    `<row>${values.map((value) => `<c s="${style}" ${typeof value === 'string' ? 't="str"' : ''}><v>${value}</v></c>`).join('')}</row>`;
  const book = (rows, settings) =>
    xlsx([['name="S"', `<sheetData>${rows.join('')}</sheetData>`]], { styles, settings });
  const { read, problems } = await shelf({
    'stacked.xlsx': book([
      ...[row(BOLD, 'Item', 'Fee'), row(RED, 'Sofa', -4), row(0), row(0, 'Lamp', 'free'), row(0, 'Rug', 5), row(0)],
      ...[row(BOLD, 'Total', 1), row(0, 'Tax', 2), row(0)],
      ...[row(BOLD, 'Country', 'Carrier'), row(0, 'DE', 'Post'), row(0)],
      ...[row(BOLD, 'Sale', 2027), row(REGIONAL, 'Winter', 46389)],
    ]),
    'written.xlsx': book(['<row><c><v>0</v></c><c><f>A1+1</f><v>0</v></c></row>'], '<calcPr fullCalcOnLoad="1"/>'),
    'wider.csv': 'Group,Item,Fee\n,Sofa,free\n,Rug,5\n\nCountry,Carrier,Desk,Note\nDE,Post,Bonn,none',
  });
  expect((await read('stacked.xlsx')).split('\n\n').slice(1)).toEqual([
    table('Item | Fee', 'Sofa | -4.0', 'Lamp | free', 'Rug | 5', 'Total | 1', 'Tax | 2'),
    table('Country | Carrier', 'DE | Post'),
    table('Sale | 2027', 'Winter | 2027-01-02'),
  ]);
  expect((await read('wider.csv')).split('\n\n')).toEqual([
    table('Group | Item | Fee', ' | Sofa | free', ' | Rug | 5'),
    table('Country | Carrier | Desk | Note', 'DE | Post | Bonn | none'),
  ]);
  expect(await read('written.xlsx')).toContain('| 0 | =A1+1 (not calculated) |');
  expect(problems).toEqual({ 'written.xlsx': expect.stringContaining('never calculated') });
});

test('CSV and text are read as spreadsheets and Notepad save them', async () => {
  const fees = table('Item | Fee', 'Café, lost | 1,50', 'Two lines | 20');
  const files = {
    'commas.csv': '\ufeffItem,Fee\r\n"Café, lost", "1,50"\r\n\r\n"Two\r\nlines",20\r\n',
    'semicolons.csv': 'Item;Fee;\nCafé, lost;1,50;\n"Two\nlines";20;',
    'declared.csv': 'sep=:\nItem:Fee\nCafé, lost:1,50\nTwo lines:20',
    'tabs.tsv': Buffer.from('\ufeffItem\tFee\nCafé, lost\t1,50\nTwo lines\t20', 'utf16le'),
  };
  const { read, problems, search } = await shelf(
    {
      ...files,
      'report.csv': 'Price list,,\n\nItem,Fee,\n,EU,US\nSofa,1,2\n\nCarrier,Days,\nPost,3,',
      'column.csv': 'Rule\nIf late, say "sorry"\nUp to 1,000 items\n"Red, or blue"\nNo pets, plants, or food',
      'amounts.csv': 'Amount\n1,200\n3,400',
      'titled.csv': 'Carriers\nName,City\nPost,Bonn',
      'spaced.csv': 'Prices\nItem, Fee\nSofa, 1',
      'long.csv': `Zone,Fee\n${Array.from({ length: 400 }, (_, zone) => `Z${zone},${zone}`).join('\n')}`,
      'big-endian.txt': Buffer.from('\ufeff退货 €5', 'utf16le').swap16(),
      'west/ansi.txt': Buffer.from('43 61 66 e9 20 80 35'.replaceAll(' ', ''), 'hex'),
      'west/marked.txt': '\ufeffCafé €5',
      'china.txt': Buffer.from('b7a2c6b1', 'hex'),
      'unnamed.txt': Buffer.from('Café au lait', 'latin1'),
      'open.csv': 'Item,Fee\nSofa,1\n"Lamp,2\nRug,3',
      'shifted.csv': 'Item,Fee\nSofa,1\nLamp, red,2\nRug,3',
    },
    {
      knowledge: {
        paths: [
          { path: './docs/west', encoding: 'windows-1252' },
          './docs',
          { path: './docs/china.txt', encoding: 'gbk' },
        ],
      },
    },
  );
  for (const name of Object.keys(files)) expect(await read(name), name).toBe(fees);
  expect(await read('column.csv')).toBe(
    table('Rule', 'If late, say "sorry"', 'Up to 1,000 items', 'Red, or blue', 'No pets, plants, or food'),
  );
  expect(await read('amounts.csv')).toBe(table('Amount', '1,200', '3,400'));
  expect(await read('titled.csv')).toBe(`Carriers\n\n${table('Name | City', 'Post | Bonn')}`);
  expect(await read('spaced.csv')).toBe(`Prices\n\n${table('Item | Fee', 'Sofa | 1')}`);
  expect(await read('report.csv')).toBe(
    ['Price list', table('Item | Fee / EU | Fee / US', 'Sofa | 1 | 2'), table('Carrier | Days', 'Post | 3')].join(
      '\n\n',
    ),
  );
  expect((await search('Z399')).results[0].text).toMatch(/^\| Zone \| Fee \|\n[^]*\| Z399 \| 399 \|$/);
  expect(await Promise.all(['big-endian.txt', 'west/ansi.txt', 'west/marked.txt', 'china.txt'].map(read))).toEqual([
    '退货 €5',
    'Café €5',
    'Café €5',
    '发票',
  ]);
  expect(problems).toEqual({
    'unnamed.txt': expect.stringMatching(/not UTF-8.*`encoding`/),
    'open.csv': expect.stringContaining('Row 3 has a quote'),
    'shifted.csv': expect.stringContaining('Row 3 has 3 values for 2 columns'),
  });
});

describe('PDF files', () => {
  const lines = (x, y, ...texts) => texts.map((text, row) => at(x, y - 12 * row, text));
  const cells = (y, ...texts) => texts.map((text, column) => text && at(105 + 100 * column, y, text));

  test('keep their words, columns and tables', async () => {
    const uprights = [100, 200, 300, 400].map((x) => line(x, 700, x, 640));
    const { read, ids, problems } = await shelf({
      'words.pdf': pdf([
        at(72, 740, 'Claims', 16),
        lines(72, 700, 'The shop pays a reim-', 'bursement to any third-', 'party by e-mail, and by e-', 'mail only.'),
        lines(72, 600, '商品签收后七天内可以申请退', '货，运费由买家承担。'),
      ]),
      'columns.pdf': pdf([
        lines(72, 700, 'Parcels that are lost on the way', 'are paid for in full by the shop.'),
        lines(
          320,
          712,
          'Gift cards cannot be sent back,',
          'and they never lose their value,',
          'however long they are kept.',
        ),
      ]),
      'ruled.pdf': pdf([
        uprights,
        [700, 680, 640].map((y) => line(100, y, 400, y)),
        line(200, 660, 400, 660),
        cells(686, 'Item', 'Days', 'Fee'),
        at(105, 656, 'Sofa'),
        cells(666, '', '30', '0'),
        cells(646, '', '', '45'),
      ]),
      'plain.pdf': pdf(
        [
          cells(150, 'Item', 'Rule', 'Fee'),
          at(105, 130, 'Sofa'),
          lines(205, 130, 'Collected from', 'Monday on'),
          at(305, 130, '45'),
          cells(100, 'Lamp', '', '5'),
          at(290, 30, '1'),
        ],
        [cells(740, 'Rug', 'Rolled', '7'), cells(720, 'Mat', 'Flat', '2'), at(290, 30, '2')],
      ),
      'struck.pdf': pdf([at(72, 700, '60'), line(72, 703, 83.2, 703), at(92, 700, '45 euros')]),
    });
    expect(await read('words.pdf')).toBe(
      '# Claims\n\nThe shop pays a reimbursement to any thirdparty by e-mail, and by e-mail only.\n\n商品签收后七天内可以申请退货，运费由买家承担。',
    );
    for (const query of ['reimbursement', 'party', '退货']) expect(await ids(query)).toEqual(['docs/words.pdf']);
    expect(await read('columns.pdf')).toMatch(/^Parcels.*\nare paid.*\n\nGift.*\nand they.*\nhowever.*$/);
    expect(await read('ruled.pdf')).toBe(table('Item | Days | Fee', 'Sofa | 30 | 0', 'Sofa |  | 45'));
    expect(await read('plain.pdf')).toBe(
      table(
        'Item | Rule | Fee',
        'Sofa | Collected from Monday on | 45',
        'Lamp |  | 5',
        'Rug | Rolled | 7',
        'Mat | Flat | 2',
      ),
    );
    expect(await read('struck.pdf')).toBe('~~60~~ 45 euros');
    expect(problems).toEqual({});
  });

  test('keep each value under its header in tables that are narrow, unevenly aligned or next to another', async () => {
    const rows = (xs, y, ...all) =>
      all.map((texts, row) => texts.map((text, n) => text && at(xs[n], y - 18 * row, text)));
    const xs = [100, 200, 300];
    const fees = [
      ['Item', 'Days', 'Fee'],
      ['Sofa', '30', '45'],
      ['Lamp', '1400', '500'],
    ];
    const zones = [
      ['Zone', 'Weight', 'Price'],
      ['EU', '2', '3'],
    ];
    const [feeTable, zoneTable] = [fees, zones].map((each) => table(...each.map((texts) => texts.join(' | '))));
    const narrow = rows([100, 129.5, 157], 700, ...fees);
    const grid = [
      [97, 127, 154.5, 180].map((x) => line(x, 712, x, 658)),
      [712, 694, 676, 658].map((y) => line(97, y, 180, y)),
    ];
    const { read, problems } = await shelf({
      'narrow.pdf': pdf(narrow),
      'boxed.pdf': pdf([...narrow, ...grid]),
      'offset.pdf': pdf([...rows(xs, 700, fees[0]), ...rows([100, 260, 360], 682, ...fees.slice(1))]),
      'stacked.pdf': pdf([...rows(xs, 700, ...fees), ...rows(xs, 630, ...zones)]),
      'overleaf.pdf': pdf(rows(xs, 150, ...fees), rows(xs, 740, ...zones)),
      'spanning.pdf': pdf([
        ...rows(xs, 700, fees[0]),
        at(100, 673, 'Sofa'),
        ...rows(xs, 682, ['', '30', '0'], ['', '7', '45'], ['Lamp', '14']),
        at(300, 628, '5'),
        ...rows(xs, 628, ['Rug', '9'], ['Mat', '3']),
      ]),
    });
    for (const name of ['narrow.pdf', 'boxed.pdf', 'offset.pdf']) expect(await read(name), name).toBe(feeTable);
    for (const name of ['stacked.pdf', 'overleaf.pdf'])
      expect(await read(name), name).toBe(`${feeTable}\n\n${zoneTable}`);
    expect(await read('spanning.pdf')).toBe(
      table('Item | Days | Fee', 'Sofa | 30 | 0', 'Sofa | 7 | 45', 'Lamp | 14 | 5', 'Rug | 9 | 5', 'Mat | 3 | 5'),
    );
    expect(problems).toEqual({});
  });

  test('with a scanned page say so wherever they are shown, also after a restart', async () => {
    const scan = [picture(595, 842), at(72, 30, 'Scanned by the front desk')];
    const bytes = pdf([picture(60, 30), at(72, 700, 'Couriers knock twice.')], scan, '', picture(595, 842));
    const home = await project(CONFIG, { files: { 'docs/terms.pdf': bytes, 'more.pdf': bytes } });
    const message = expect.stringMatching(/^Pages 2, 4 have a scan.*OCR/);
    const first = await library(home);
    expect(await first.search('courier')).toMatchObject({
      results: [{ metadata: { not_read: [message] } }],
      notices: [expect.stringContaining('docs/terms.pdf was read only in part. Pages 2, 4')],
    });
    expect(first.output()).toContain('docs/terms.pdf was read only in part');
    await first.close();

    const added = await home.cli(['knowledge', 'add', 'more.pdf']);
    expect(added).toMatchObject({ code: 1, stderr: expect.stringContaining('more.pdf was read only in part') });
    expect((await (await library(home)).get('/knowledge')).body.problems).toEqual([
      { file: 'docs/terms.pdf', message, partial: true },
      { file: 'more.pdf', message, partial: true },
    ]);
  });
});

test('a file that would grow past a limit is refused with that limit', async () => {
  /** The archive says that its main part has another size than it does. */
  const claiming = (size) => {
    const bytes = docx(paragraph('x'.repeat(1000)));
    bytes.writeUInt32LE(size, bytes.lastIndexOf('in/main.xml') - 22);
    return bytes;
  };
  const { problems } = await shelf({
    'huge.docx': claiming(2 ** 30),
    'liar.docx': claiming(100),
    'spans.html': `<table><tr><th>a<th>b${`<tr><td rowspan=0>${'x'.repeat(100_000)}<td>1`}${'<tr><td>2'.repeat(100)}</table>`,
    'locked.xlsx': Buffer.from('d0cf11e0a1b11ae1', 'hex'),
    'renamed.xlsx': docx(paragraph('text')),
  });
  expect(problems).toEqual({
    'huge.docx': expect.stringContaining('more than 64 MB'),
    'liar.docx': expect.stringContaining('damaged'),
    'spans.html': expect.stringContaining('more than 8,000,000 characters'),
    'locked.xlsx': expect.stringContaining('password'),
    'renamed.xlsx': expect.stringContaining('not the workbook'),
  });
});

test('a file that an earlier release indexed is read again, though it has not changed', async () => {
  const home = await project({}, { files: { 'docs/a.txt': 'newly read' } });
  const first = await library(home);
  await first.add({ id: 'docs/a.txt', text: 'misread' });
  await first.close();
  await home.sql(`update knowledge_documents set source = id`);
  await home.sql(`insert into knowledge_files values ('docs/a.txt', '${hash('sha256', 'newly read')}')`);
  home.configure(CONFIG);
  expect((await (await library(home)).search('newly misread')).results).toMatchObject([{ text: 'newly read' }]);
});
