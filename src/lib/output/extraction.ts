import type { Repair, Report } from '../contracts/extract.ts';
import type { Note } from './fit.ts';

/** A value in which any field may be lacking. An array is there whole or not at all. */
export type Partly<T> = T extends readonly unknown[] ? T : T extends object ? { [K in keyof T]?: Partly<T[K]> } : T;

/** Unless it is `partial`, the value fits the schema. */
export type Extraction<Whole = unknown, Part = Whole> = Report &
  (
    | { _status: 'complete' | 'filled'; value: Whole }
    | { _status: 'partial'; value: Part extends readonly unknown[] ? Part | null : Partly<Part> }
  );

const MAX_DROPPED = 100;

/** `fault` is what is wrong with the value as a whole, if anything. */
export function extractionOf(value: unknown, notes: Note[], repairs: Iterable<Repair>, fault?: string): Extraction {
  const of = (kind: Note['kind']): Note[] => notes.filter((note) => note.kind === kind);
  const reasons = (list: Note[]): Record<string, string> =>
    Object.fromEntries(list.map((note) => [note.path, note.reason]));
  const [missing, filled, dropped] = [of('missing'), of('filled'), of('dropped')];
  const mended = new Set(repairs);
  if (notes.some(({ kind }) => kind === 'unknown')) mended.add('unknown_keys');
  let status: Extraction['_status'] = filled.length > 0 ? 'filled' : 'complete';
  if (missing.length > 0 || fault) status = 'partial';
  return {
    value,
    _status: status,
    _missing_fields: value === null ? [''] : missing.map(({ path }) => path),
    _filled_fields: filled.map(({ path }) => path),
    _reasons: { ...(fault && { '': fault }), ...reasons([...missing, ...filled]) },
    ...(dropped.length > 0 && { _dropped: reasons(dropped.slice(0, MAX_DROPPED)) }),
    ...(mended.size > 0 && { _repairs: [...mended] }),
  };
}
