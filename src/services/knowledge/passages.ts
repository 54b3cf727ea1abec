/** Sizes are UTF-8 bytes, which follow a model's tokens across scripts better than characters do. */
const MAX_BYTES = 1200;
/** A section that is shorter than this says too little by itself, so the next one joins it. */
const MIN_BYTES = 200;
const MAX_HEADING_LENGTH = 200;

const HEADING = /^ {0,3}(#{1,6})[ \t]+(\S.*)/;
const FENCE = /^ {0,3}(`{3,}|~{3,})/;
const TABLE_HEAD = /^\|.{0,400}\n\|[ :|-]{1,400}\n/;
/** Where to cut what is too long, the best place first: after a paragraph, a line, a sentence, a clause, a word. */
const SEAMS = [/(?<=\n\n)/, /(?<=\n)/, /(?<=[.!?] |[。！？])/, /(?<=[,;] |[，；、])/, /(?<= )/];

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
  let section: Section = { headings: [], text: '' };
  const sections = [section];
  let trail: { level: number; name: string }[] = [];
  let fence: string | undefined;
  for (const line of markdown.split(/\r\n?|\n/)) {
    const marker = FENCE.exec(line)?.[1];
    if (marker && (!fence || marker.startsWith(fence))) fence = fence ? undefined : marker;
    const [, { length: level } = '', name] = (!fence && HEADING.exec(line)) || [];
    if (name) {
      trail = [...trail.filter((above) => above.level < level), { level, name: name.slice(0, MAX_HEADING_LENGTH) }];
      sections.push((section = { headings: trail.map((each) => each.name.trim().toWellFormed()), text: '' }));
    }
    section.text += `${line.trimEnd()}\n`;
  }
  return sections.filter(({ text }) => text.trim());
}

/** Cuts a text into pieces that fit. Each piece of a table keeps the table's head. */
function cut(text: string, depth = 0): string[] {
  if (sizeOf(text) <= MAX_BYTES) return [text];
  const seam = SEAMS[depth];
  if (!seam) return text.match(new RegExp(`[^]{1,${MAX_BYTES / 4}}`, 'gu')) ?? [];
  const head = (depth === 1 && TABLE_HEAD.exec(text)?.[0]) || '';
  const pieces = [''];
  let size = 0;
  for (const part of text.split(seam).flatMap((each) => cut(each, depth + 1))) {
    const added = sizeOf(part);
    if (size >= MIN_BYTES && size + added > MAX_BYTES) {
      pieces.push(head);
      size = sizeOf(head);
    }
    pieces[pieces.length - 1] += part;
    size += added;
  }
  return pieces;
}

/** Splits Markdown, or plain text, at its headings, and a long section at its best seams. */
export function passagesOf(markdown: string): Passage[] {
  const passages: Passage[] = [];
  for (const { headings, text } of sectionsOf(markdown)) {
    cut(text).forEach((piece, index) => {
      const last = passages.at(-1);
      if (index === 0 && last && sizeOf(last.text) < MIN_BYTES) last.text += piece;
      else passages.push({ heading: (index === 0 ? headings.slice(0, -1) : headings).join(' > '), text: piece });
    });
  }
  return passages.map(({ heading, text }) => ({ heading, text: text.trim() })).filter(({ text }) => text);
}

/** What is indexed of a passage: a clause often names its subject only in the title or a heading. */
export function inContext(title: string, { heading, text }: Passage): string {
  return [title, heading, text].filter(Boolean).join('\n');
}
