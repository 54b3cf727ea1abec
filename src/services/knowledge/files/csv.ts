import Papa from 'papaparse';
import { textBudget } from './limits.ts';
import { sheetOf } from './sheet.ts';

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

export function readCsv(whole: string): string {
  textBudget().spend(whole.length);
  const [declaration = '', declared] = DECLARED_DELIMITER.exec(whole) ?? [];
  const body = whole.slice(declaration.length);
  const delimiter = declared ?? delimiterOf(body);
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
  return sheetOf(
    data.map((values) => values.map((text) => ({ text }))),
    textBudget(),
  );
}
