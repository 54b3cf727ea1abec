import { PACKAGE } from '../../../lib/runtime.ts';

/** Chinese, Japanese and Korean text is often in an encoding that the file names but does not carry. */
const cMapUrl = `${PACKAGE}/dist/cmaps/`;

/** As much of `DOMMatrix` as PDF.js uses when it only reads text, which is to place the glyphs of a bitmap font. */
class Matrix {
  a = 1;
  b = 0;
  c = 0;
  d = 1;
  e = 0;
  f = 0;

  scaleSelf(x: number, y: number): this {
    return Object.assign(this, { a: this.a * x, d: this.d * y });
  }

  translateSelf(x: number, y: number): this {
    return Object.assign(this, { e: this.e + this.a * x, f: this.f + this.d * y });
  }
}

// PDF.js looks for a native canvas as it loads, and warns if there is none. Nothing is drawn here, so none is installed.
(globalThis as { DOMMatrix?: unknown }).DOMMatrix ??= Matrix;
const { warn } = console;
console.warn = (): void => {};
const [{ getDocument }] = await Promise.all([
  import('pdfjs-dist/legacy/build/pdf.mjs'),
  // @ts-expect-error It has no types. Once it is loaded, PDF.js does not look for it on the disk.
  import('pdfjs-dist/legacy/build/pdf.worker.mjs'),
]).finally(() => (console.warn = warn));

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
