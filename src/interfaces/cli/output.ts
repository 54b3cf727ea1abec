import { styleText } from 'node:util';
import { printable } from '../../lib/untrusted-text.ts';

export function paint(style: Parameters<typeof styleText>[0], text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}

/** Users' text on one line of at most `width` characters. */
export function oneLine(text: string, width: number): string {
  const line = printable(text.slice(0, 4 * width).replace(/\s+/g, ' '));
  return line.length > width ? `${line.slice(0, width - 1)}…` : line;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** A heading, and a line for each field that has a value. Nothing is cut short. */
export function labelled(heading: string, fields: [label: string, text: string | null | undefined][]): string {
  const lines = fields.flatMap(([label, text]) =>
    text ? `${paint('dim', label.padEnd(10))}${printable(text.replaceAll('\n', '\\n'))}` : [],
  );
  return [paint('bold', heading), ...lines].join('\n');
}

/** The first `limit` items of a list. */
export async function collect<T>(items: AsyncIterable<T>, limit = Infinity): Promise<T[]> {
  const collected: T[] = [];
  for await (const item of items) {
    collected.push(item);
    if (collected.length >= limit) break;
  }
  return collected;
}
