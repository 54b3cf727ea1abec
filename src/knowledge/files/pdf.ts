import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { getDocument } from 'pdfjs-dist/legacy/build/pdf.mjs';

/** Chinese, Japanese and Korean text is often in an encoding that the file names but does not carry. */
const cMapUrl = `${dirname(createRequire(import.meta.url).resolve('pdfjs-dist/package.json'))}/cmaps/`;

/** A PDF's text, with a blank line between pages. */
export async function readPdf(bytes: Uint8Array): Promise<string> {
  const loading = getDocument({ data: new Uint8Array(bytes), cMapUrl, verbosity: 0 });
  try {
    const file = await loading.promise;
    const pages = [];
    for (let number = 1; number <= file.numPages; number++) {
      const { items } = await (await file.getPage(number)).getTextContent();
      pages.push(items.map((item) => ('str' in item ? item.str + (item.hasEOL ? '\n' : '') : '')).join(''));
    }
    const text = pages.join('\n\n').replaceAll('\0', '').toWellFormed();
    if (!text.trim()) throw new Error('It holds no text. If it is a scan, run OCR on it first.');
    return text;
  } finally {
    await loading.destroy();
  }
}
