const HEADING = /^ {0,3}(#{1,6})[ \t]+(\S.*)/;
const UNDERLINE = /^ {0,3}(?:=+|-+)$/;
const FENCE = /^ {0,3}(`{3,}|~{3,})/;
/** A list item, a quotation or a part of a table. The lines that follow it directly belong to it. */
const OTHER_BLOCK = /^ {0,3}(?:(?:[-+*]|\d{1,9}[.)])[ \t]|[>|])|^(?=.*\|)[ \t:|-]+$/;
const RULE = /^ {0,3}([-*_])(?:[ \t]*\1){2,}$/;
const INDENTED = /^(?: {4}|\t)/;

export interface Heading {
  level: number;
  name: string;
}

export interface HeadedText {
  /** Absent from the text before the first heading. */
  heading?: Heading;
  /** Those of the heading too. */
  lines: string[];
}

/** Splits Markdown before each heading: a line that begins with `#`, or a paragraph that is underlined with `=` or `-`. */
export function splitAtHeadings(markdown: string): HeadedText[] {
  const parts: HeadedText[] = [{ lines: [] }];
  let fence: string | undefined;
  /** How many of the last lines are a paragraph. It is undefined within another kind of block. */
  let paragraph: number | undefined = 0;
  for (const line of markdown.split(/\r\n?|\n/).map((each) => each.trimEnd())) {
    const marker = FENCE.exec(line)?.[1];
    if (marker && (!fence || marker.startsWith(fence))) fence = fence ? undefined : marker;
    const [, hashes, name = ''] = (!fence && HEADING.exec(line)) || [];
    const underlined: string[] = paragraph && UNDERLINE.test(line) ? parts.at(-1)!.lines.splice(-paragraph) : [];
    if (hashes) parts.push({ heading: { level: hashes.length, name }, lines: [] });
    if (underlined.length > 0) {
      const heading = { level: line.endsWith('=') ? 1 : 2, name: underlined.map((each) => each.trim()).join(' ') };
      parts.push({ heading, lines: underlined });
    }
    parts.at(-1)!.lines.push(line);

    if (!line || fence || marker || hashes || underlined.length > 0 || RULE.test(line)) paragraph = 0;
    else if (OTHER_BLOCK.test(line)) paragraph = undefined;
    else if (paragraph || (paragraph === 0 && !INDENTED.test(line))) paragraph++;
  }
  return parts;
}
