import { MASK } from './aliases.ts';

/** More than the longest mask. */
const LOOK_AHEAD = 600;

/** Cuts a text, and says so in it. Half a mask could be another value's, so none is cut in two. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  const masks = [...text.slice(0, length + LOOK_AHEAD).matchAll(MASK)];
  const end = masks.find(({ index, 0: mask }) => index < length && length < index + mask.length)?.index ?? length;
  return `${text.slice(0, end).replace(/[\ud800-\udbff]$/, '')}…[${text.length - end} more characters cut]`;
}
