import type { AuditPage } from '../../../src/lib/contracts/audit.ts';
import { stringifyJson } from '../../../src/lib/json.ts';
import { indented } from '../ui/value.tsx';
import { stepsOf } from './steps.ts';

/** Matches a cell that a spreadsheet would run as a formula, after trimming leading white space. */
const FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/;

async function csvOf(page: AuditPage): Promise<string> {
  const { default: Papa } = await import('papaparse');
  const stepOf = new Map(stepsOf(page).flatMap((step) => step.events.map(({ seq }) => [seq, step])));
  const rows = page.events.map(({ seq, at, type, actor, trace_id, data }) => {
    const { name, status, summary } = stepOf.get(seq) ?? {};
    return { seq, at, type, actor, name, status, summary, trace_id, data: stringifyJson(data) };
  });
  // Without a byte order mark, Excel does not read the file as UTF-8.
  return Papa.BYTE_ORDER_MARK + Papa.unparse(rows, { quotes: true, escapeFormulae: FORMULA });
}

export async function exportJournal(page: AuditPage, format: 'csv' | 'json'): Promise<void> {
  const [text, type] = format === 'csv' ? [await csvOf(page), 'text/csv'] : [indented(page), 'application/json'];
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement('a'), { href, download: `${page.state_id}.${format}` }).click();
  URL.revokeObjectURL(href);
}
