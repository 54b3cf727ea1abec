import stringWidth from 'string-width';
import { printable } from '../../lib/untrusted-text.ts';
import { paint } from './output.ts';

const GAP = '  ';
const MIN_LAST_COLUMN_WIDTH = 20;

/** Truncates text between graphemes, so that it takes at most `width` terminal columns. */
function truncate(text: string, width: number): string {
  if (text.length <= 8 * width && stringWidth(text) <= width) return text;
  let kept = '';
  let used = 0;
  for (const { segment } of new Intl.Segmenter().segment(text.slice(0, 8 * width))) {
    used += stringWidth(segment);
    if (used >= width) break;
    kept += segment;
  }
  return `${kept}…`;
}

/**
 * Aligned columns, one line a row. Cells may be users' text. Only the last column is cut to fit `width`, so that ids
 * can always be copied; when the output is not a terminal, nothing is.
 */
export function table(headings: string[], rows: string[][], width = process.stdout.columns || Infinity): string {
  const lines = [headings, ...rows].map((row) => row.map((cell) => printable(cell.replace(/\s+/g, ' '))));
  const widths = headings
    .slice(0, -1)
    .map((_, column) => lines.reduce((most, line) => Math.max(most, stringWidth(line[column] ?? '')), 0));
  const room = Math.max(
    MIN_LAST_COLUMN_WIDTH,
    widths.reduce((left, taken) => left - taken - GAP.length, width),
  );
  const fit = (cell: string, wanted: number | undefined): string =>
    wanted === undefined ? truncate(cell, room) : cell + ' '.repeat(wanted - stringWidth(cell));
  return lines
    .map((line) =>
      line
        .map((cell, column) => fit(cell, widths[column]))
        .join(GAP)
        .trimEnd(),
    )
    .map((line, index) => (index === 0 ? paint('dim', line) : line))
    .join('\n');
}
