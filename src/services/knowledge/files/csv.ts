import Papa from 'papaparse';
import { textBudget } from './limits.ts';
import { sheetOf } from './sheet.ts';
import { namesNumbers, type Row } from './table.ts';

/** Of two that fit equally, the one that is rarer inside values comes first. */
const DELIMITERS = ['\t', ';', ',', '|'];
const SAMPLE_ROWS = 200;
/** Excel's way to name the delimiter. */
const DECLARED_DELIMITER = /^"?sep=(.)"?\n/i;

/** The commonest length among the rows that have several values, and how many rows have it. */
function shapeOf(rows: string[][]): { width: number; count: number } {
  const counts = new Map<number, number>();
  for (const { length } of rows) if (length > 1) counts.set(length, (counts.get(length) ?? 0) + 1);
  const [width = 1, count = 0] = [...counts].sort((a, b) => b[1] - a[1])[0] ?? [];
  return { width, count };
}

/** The delimiter that gives most rows one length. Papa's own guess is misled by title rows and decimal commas. */
function delimiterOf(text: string): string {
  const fit = (delimiter: string): number =>
    shapeOf(Papa.parse<string[]>(text, { delimiter, preview: SAMPLE_ROWS, skipEmptyLines: true }).data).count;
  const fits = DELIMITERS.map(fit);
  return DELIMITERS[fits.indexOf(Math.max(...fits))]!;
}

const rowOf = (values: string[]): Row => values.map((text) => ({ text }));

/**
 * Whether the first row is the header of the only column, whose values hold the delimiter unquoted. It may also be a
 * title. Then an empty row follows it, or a header does, with rows of several values below.
 */
function hasOneColumn(text: string, delimiter: string): boolean {
  const [first, ...rest] = Papa.parse<string[]>(text.trimStart(), { delimiter, preview: SAMPLE_ROWS }).data;
  if (delimiter === '\t' || first?.length !== 1 || !rest[0]?.join('').trim()) return false;
  const rows = rest.filter((values) => values.join('').trim());
  const isDivided = (values: string[]): boolean => values.length > 1;
  const [names = [], ...below] = rows.filter(isDivided).map(rowOf);
  if (namesNumbers(names, below)) return false;
  // In prose a comma comes before a space, between two digits, or last.
  const isProse = (before: string, after: string): boolean =>
    /^(\s|$)/.test(after) || (/\d$/.test(before) && /^\d/.test(after));
  const header = rows.findIndex((values) => values.some((value, at) => at > 0 && !isProse(values[at - 1]!, value)));
  const body = header < 0 ? [] : rows.slice(header + 1);
  return body.length === 0 || body.filter(isDivided).length < body.length / 2;
}

export function readCsv(whole: string): string {
  textBudget().spend(whole.length);
  const [declaration = '', declared] = DECLARED_DELIMITER.exec(whole) ?? [];
  const body = whole.slice(declaration.length);
  const delimiter = declared ?? delimiterOf(body);
  if (!declared && hasOneColumn(body, delimiter)) {
    const { data, errors } = Papa.parse<string[]>(body, { delimiter: Papa.UNIT_SEP, newline: '\n' });
    if (errors.length === 0) return sheetOf(data.map(rowOf), textBudget());
  }
  // Papa takes a quote for an ordinary character if a space comes between the delimiter and it.
  const quotedOrPadding = new RegExp(
    String.raw`("(?:[^"]|"")*")|(?<=^|\u{${delimiter.charCodeAt(0).toString(16)}}) +(?=")`,
    'gmu',
  );
  const { data: quoted, errors } = Papa.parse<string[]>(body.replace(quotedOrPadding, '$1'), {
    delimiter,
    newline: '\n',
  });
  const rowName = (index = 0): string => `Row ${index + (declared ? 2 : 1)}`;
  if (errors[0] && delimiter !== '\t')
    throw new Error(`${rowName(errors[0].row)} has a quote that is not closed, or not doubled inside a value.`);
  // Spreadsheets quote values between tabs, but databases write them as they are.
  const data = errors[0] ? body.split('\n').map((line) => line.split('\t')) : quoted;

  let width = shapeOf(data).width;
  data.forEach((values, index) => {
    const length = values.findLastIndex((value) => value.trim()) + 1;
    const mayBeHeader = (data[index - 1] ?? []).filter((value) => value.trim()).length <= 1;
    if (mayBeHeader) width = Math.max(width, values.length);
    if (length > width)
      throw new Error(
        `${rowName(index)} has ${length} values for ${width} columns. Quote values that hold ${JSON.stringify(delimiter)}.`,
      );
  });
  return sheetOf(data.map(rowOf), textBudget());
}
