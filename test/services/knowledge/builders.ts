// Small Word, Excel and PDF files, written from their specifications.
import { strToU8, zipSync } from 'fflate';

const RELATIONSHIPS = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';

function relationships(targets) {
  const links = targets.map(
    ([type, to], at) => `<Relationship Id="r${at}" Type="${RELATIONSHIPS}/${type}" Target="${to}"/>`,
  );
  return `<Relationships>${links.join('')}</Relationships>`;
}

/** `parts` are the type and the XML of each part that the main one refers to. Each part links to a site of its own. */
function office(main, parts) {
  const link = (site) => ['hyperlink', `https://${site}.example/" TargetMode="External`];
  const files = {
    '_rels/.rels': relationships([['officeDocument', 'in/main.xml']]),
    'in/main.xml': main,
    'in/_rels/main.xml.rels': relationships([...parts.map(([type], at) => [type, `${at}.xml`]), link('main')]),
    ...Object.fromEntries(
      parts.map(([type], at) => [`in/_rels/${at}.xml.rels`, relationships([...parts, 0].map(() => link(type)))]),
    ),
    ...Object.fromEntries(parts.map(([, xml], at) => [`in/${at}.xml`, xml])),
  };
  return Buffer.from(zipSync(Object.fromEntries(Object.entries(files).map(([name, xml]) => [name, strToU8(xml)]))));
}

export function docx(body, parts = {}) {
  const root = (name, xml) =>
    `<w:${name} xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">${xml}</w:${name}>`;
  const others = Object.entries(parts).map(([type, xml]) => [type, root(type, xml)]);
  return office(root('document', `<w:body>${body}</w:body>`), others);
}

export const run = (text, format = '') => `<w:r><w:rPr>${format}</w:rPr><w:t>${text}</w:t></w:r>`;
export const paragraph = (content, format = '') =>
  `<w:p><w:pPr>${format}</w:pPr>${content.startsWith('<') ? content : run(content)}</w:p>`;

/** Each sheet is its attributes and its XML. */
export function xlsx(sheets, { styles = '', strings = '', settings = '' } = {}) {
  const names = sheets.map(([attributes], at) => `<sheet ${attributes} r:id="r${at}"/>`).join('');
  return office(`<workbook xmlns:r="${RELATIONSHIPS}">${settings}<sheets>${names}</sheets></workbook>`, [
    ...sheets.map(([, xml]) => ['worksheet', `<worksheet>${xml}</worksheet>`]),
    ['styles', `<styleSheet>${styles}</styleSheet>`],
    ['sharedStrings', `<sst>${strings}</sst>`],
  ]);
}

/** Text at a place, in points from the bottom left corner. */
export function at(x, y, text, size = 10) {
  const isChinese = /\p{sc=Han}/u.test(text);
  const bytes = isChinese ? Buffer.from(text, 'utf16le').swap16() : Buffer.from(text, 'latin1');
  return `BT /${isChinese ? 'Song' : 'Sans'} ${size} Tf ${x} ${y} Td <${bytes.toString('hex')}> Tj ET\n`;
}

export const line = (x0, y0, x1, y1) => `${x0} ${y0} m ${x1} ${y1} l S\n`;
export const picture = (width, height) => `q ${width} 0 0 ${height} 0 0 cm /Picture Do Q\n`;

/** A4 pages, each given as what it draws. */
export function pdf(...pages) {
  const stream = (data, fields = '') => `<< ${fields} /Length ${data.length} >>\nstream\n${data}\nendstream`;
  const song = `/Subtype /CIDFontType0 /BaseFont /STSong-Light /FontDescriptor << /FontName /STSong-Light /Flags 6 >>
    /CIDSystemInfo << /Registry (Adobe) /Ordering (GB1) /Supplement 2 >>`;
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, page) => `${6 + 2 * page} 0 R`).join(' ')}]
      /MediaBox [0 0 595 842] /Resources << /Font << /Sans 3 0 R /Song 4 0 R >> /XObject << /Picture 5 0 R >> >> >>`,
    '<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>',
    `<< /Type /Font /Subtype /Type0 /BaseFont /STSong-Light /Encoding /UniGB-UCS2-H /DescendantFonts [<< /Type /Font ${song} >>] >>`,
    stream('x', '/Subtype /Image /Width 1 /Height 1 /ColorSpace /DeviceGray /BitsPerComponent 8'),
    ...pages.flatMap((drawing, page) => [
      `<< /Type /Page /Parent 2 0 R /Contents ${7 + 2 * page} 0 R >>`,
      stream([drawing].flat(2).join('')),
    ]),
  ];
  let file = '%PDF-1.4\n';
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  objects.forEach((object, index) => {
    table += `${String(file.length).padStart(10, '0')} 00000 n \n`;
    file += `${index + 1} 0 obj\n${object}\nendobj\n`;
  });
  return Buffer.from(
    `${file}${table}trailer\n<< /Size ${objects.length + 1} /Root 1 0 R >>\nstartxref\n${file.length}\n%%EOF`,
  );
}
