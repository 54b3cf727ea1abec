import type { DocumentList } from '../../lib/contracts/knowledge.ts';
import type { JsonObject } from '../../lib/json.ts';

/** What a document lacks of its file, which a reader lists in the metadata field `not_read`. Empty if it is whole. */
export function notReadOf({ not_read }: JsonObject): string {
  return Array.isArray(not_read) ? not_read.filter((part) => typeof part === 'string').join(' ') : '';
}

export type FileProblem = DocumentList['problems'][number];

/** The problem with a document that lacks a part of its file, if it does. */
export function partlyRead(file: string, metadata: JsonObject): FileProblem[] {
  const message = notReadOf(metadata);
  return message ? [{ file, message, partial: true }] : [];
}

export const describeFailure = (failure: string): string => `The index may be out of date. ${failure}`;

/** Begins each warning in the log that an answer may hold too, as a problem or a notice. */
export const LOG_PREFIX = 'Knowledge: ';

export const describeProblem = ({ file, message, partial }: FileProblem): string =>
  `${file} was ${partial ? 'read only in part' : 'not read'}. ${message}`;
