import { isCollection, isMap, isScalar, isSeq, parseDocument } from 'yaml';

/** YAML's own mark for the end of a document, with nothing after it. */
const END_MARK = /[\r\n]\.\.\.(\s+#.*)?\s*$/;

export function hasEndMark(text: string): boolean {
  return END_MARK.test(text);
}

/** A block's entries in order. An item of a list is identified by its `name`, its value, or else its index. */
function entriesOf(node: unknown): [string, unknown][] {
  if (isMap(node)) return node.items.map(({ key, value }) => [String(key), value]);
  if (!isSeq(node)) return [];
  return node.items.map((item, index) => {
    const name = isMap(item) ? item.get('name', true) : item;
    return [isScalar(name) ? String(name) : String(index), item];
  });
}

/**
 * The path at which `now` ends before `old` does, if there is one. Only the blocks that run to the end of a file can
 * have been truncated, so only the last entry of each is followed.
 */
function truncatedPath(old: unknown, now: unknown, path: string[]): string[] | undefined {
  if (isCollection(now) && now.flow) return;
  if (isScalar(old)) {
    const isShortened = isScalar(now) && now.source !== old.source && old.source?.startsWith(now.source ?? '');
    return isShortened ? path : undefined;
  }
  const [before, after] = [entriesOf(old), entriesOf(now)];
  const [oldLast] = before.at(-1) ?? [];
  if (oldLast !== undefined && !after.some(([key]) => key === oldLast)) return [...path, oldLast];
  const [key, value] = after.at(-1) ?? [];
  return key === undefined ? undefined : truncatedPath(new Map(before).get(key), value, [...path, key]);
}

/**
 * Says why `text` looks like a half-written save over `old`, or returns undefined if it does not. The first part of a
 * YAML file is often valid YAML, so this cannot be told from an edit that removes the file's end on purpose.
 */
export function signOfTruncation(old: string, text: string): string | undefined {
  if (hasEndMark(old)) return 'it lacks the last line "..." of the config in force';
  const [before, after] = [old, text].map((each) => parseDocument(each).contents);
  const lost = truncatedPath(before, after, []);
  if (lost) return `it stops short of the end of ${lost.join('.')}`;
  if (old.endsWith('\n') && !text.endsWith('\n') && !(isCollection(after) && after.flow))
    return 'its last line has no line break';
}
