/** Prints a Markdown table, ready for docs/performance.md. */
export function printTable(title: string, rows: Record<string, string | number>[]): void {
  if (rows.length === 0) return;
  const columns = Object.keys(rows[0] ?? {});
  const cell = (value: string | number = ''): string =>
    typeof value === 'string'
      ? value
      : value.toLocaleString('en', { maximumFractionDigits: value >= 100 ? 0 : value >= 10 ? 1 : 2 });
  const lines = [columns, columns.map(() => '-'), ...rows.map((row) => columns.map((column) => cell(row[column])))];
  const widths = columns.map((_, index) => Math.max(...lines.map((line) => line[index]?.length ?? 0)));
  const laidOut = lines.map(
    (line, row) =>
      `| ${line.map((text, index) => text.padEnd(widths[index] ?? 0, row === 1 ? '-' : ' ')).join(' | ')} |`,
  );
  console.log(`\n${title}\n\n${laidOut.join('\n')}`);
}
