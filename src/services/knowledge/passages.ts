import { batches } from './batches.ts';
import { type Heading, splitAtHeadings } from './markdown-headings.ts';
import { labelledCells, type MarkdownTable, splitAtTables } from './markdown-tables.ts';
import { SOFT_HYPHEN } from './terms.ts';

/** Sizes are in UTF-8 bytes, which predict a model's token count across writing systems better than characters do. */
const MAX_BYTES = 1200;
/** A section that is shorter than this says too little by itself, so the next one joins it. */
const MIN_BYTES = 200;
const MAX_HEADING_LENGTH = 200;
const MAX_LABEL_LENGTH = 100;

/** Where to split a text that is too long, best first: after a paragraph, a line, a sentence, a clause or a word. */
const SEPARATORS = [/(?<=\n\n)/, /(?<=\n)/, /(?<=[.!?] |[。！？])/, /(?<=[,;] |[，；、])/, /(?<= )/];

export interface Passage {
  /** The headings above it that its text does not hold, as in `Returns > Electronics`. */
  heading: string;
  text: string;
}

interface Section {
  /** Outermost first. The last is the section's own. */
  headings: string[];
  text: string;
}

const sizeOf = (text: string): number => Buffer.byteLength(text);

function sectionsOf(markdown: string): Section[] {
  let open: Heading[] = [];
  const sections = splitAtHeadings(markdown).map(({ heading, lines }) => {
    if (heading) open = [...open.filter(({ level }) => level < heading.level), heading];
    const headings = open.map(({ name }) => name.slice(0, MAX_HEADING_LENGTH).trim().toWellFormed());
    return { headings, text: `${lines.join('\n')}\n` };
  });
  return sections.filter(({ text }) => text.trim());
}

/** Splits a text recursively into pieces that fit. */
function splitToFit(text: string, depth = 0): string[] {
  if (sizeOf(text) <= MAX_BYTES) return [text];
  const separator = SEPARATORS[depth];
  if (!separator) return text.match(new RegExp(`[^]{1,${MAX_BYTES / 4}}`, 'gu')) ?? [];
  const split = (part: string | MarkdownTable): string[] =>
    typeof part === 'string' ? part.split(separator).flatMap((each) => splitToFit(each, depth + 1)) : splitTable(part);
  const pieces = [''];
  let size = 0;
  for (const part of (depth === 1 ? splitAtTables(text) : [text]).flatMap(split)) {
    const added = sizeOf(part);
    if (size >= MIN_BYTES && size + added > MAX_BYTES) {
      pieces.push('');
      size = 0;
    }
    pieces[pieces.length - 1] += part;
    size += added;
  }
  return pieces;
}

/** Each piece of a table repeats its header. */
function splitTable({ head, rows }: MarkdownTable): string[] {
  const header = head.join('');
  const room = MAX_BYTES - sizeOf(header);
  if (rows.length === 0) return splitToFit(header, 2);
  return [...batches(rows, room, sizeOf)].flatMap((batch) =>
    sizeOf(batch[0]!) <= room ? header + batch.join('') : splitRow(head[0], batch[0]!),
  );
}

/** A row that does not fit under its header becomes lines of `Column: value`. Each piece begins with its first cell. */
function splitRow(header: string, row: string): string[] {
  const clip = (text: string): string => text.slice(0, MAX_LABEL_LENGTH).toWellFormed();
  const lines = labelledCells(header, row).flatMap(({ label, value }) =>
    splitToFit(value, 2).map((part) => `${label.length > MAX_LABEL_LENGTH ? `${clip(label)}…: ` : label}${part}\n`),
  );
  const key = `${clip(lines[0] ?? '').trimEnd()}\n`;
  const rest = lines[0] === key && lines.length > 1 ? lines.slice(1) : lines;
  return [...batches(rest, MAX_BYTES - sizeOf(key), sizeOf)].map((batch) => `${key}${batch.join('')}\n`);
}

/** Splits Markdown or plain text into passages: at its headings, and at the best separators of a long section. */
export function passagesOf(markdown: string): Passage[] {
  const passages: Passage[] = [];
  for (const { headings, text } of sectionsOf(markdown)) {
    splitToFit(text).forEach((piece, index) => {
      const last = passages.at(-1);
      if (index === 0 && last && sizeOf(last.text) < MIN_BYTES) last.text += piece;
      else passages.push({ heading: (index === 0 ? headings.slice(0, -1) : headings).join(' > '), text: piece });
    });
  }
  return passages.map(({ heading, text }) => ({ heading, text: text.trim() })).filter(({ text }) => text);
}

/** A stored passage as callers get it. */
export function asShown({ heading, text }: Passage): Passage {
  return { heading: heading.replaceAll(SOFT_HYPHEN, ''), text: text.replaceAll(SOFT_HYPHEN, '') };
}

/**
 * The text that is indexed for a passage. It includes the title and headings, since often only they name the subject.
 */
export function inContext(title: string, { heading, text }: Passage): string {
  return [title, heading, text].filter(Boolean).join('\n');
}
