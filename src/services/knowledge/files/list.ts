import { type Dirent, readdir } from 'node:fs';
import { stat } from 'node:fs/promises';
import { relative, resolve, sep } from 'node:path';
import type { KnowledgePath } from '../../../config/knowledge.ts';
import { messageOf } from '../../../lib/errors.ts';
import type { FileProblem } from '../problems.ts';

/** Files that often lie beside documents: pictures, the parts of a saved web page, and Word's lock files. */
const NOT_DOCUMENTS = [
  '**/node_modules/**',
  '**/*.{png,jpg,jpeg,gif,svg,webp,ico,css,js}',
  '**/~$*',
  '**/*~',
  '**/{Thumbs.db,desktop.ini}',
];

export interface FileListing {
  /** Each file by its name, which is relative to the folder and has forward slashes on every system. */
  files: Map<string, KnowledgePath>;
  problems: FileProblem[];
  /** The full paths that could not be looked into. What they hold may still be there. */
  unreadable: string[];
}

/** The files that `paths` name, and those in the folders that they name. Hidden files are left out. */
export async function listFiles(paths: KnowledgePath[], dir: string): Promise<FileListing> {
  const listing: FileListing = { files: new Map(), problems: [], unreadable: [] };
  const report = (file: string, error: unknown): void => {
    const isAbsent = (error as NodeJS.ErrnoException).code === 'ENOENT';
    if (!isAbsent) listing.unreadable.push(resolve(dir, file));
    listing.problems.push({ file, message: isAbsent ? 'There is no such file or folder.' : messageOf(error) });
  };
  const nameOf = (path: string): string => relative(dir, path).replaceAll(sep, '/');
  // The library passes over a folder that it cannot read, in silence.
  const reportingReaddir = (
    folder: string,
    options: { withFileTypes: true },
    done: (error: Error | null, entries: Dirent[]) => void,
  ): void =>
    readdir(folder, options, (error, entries) => {
      if (error && error.code !== 'ENOENT') report(nameOf(folder) || '.', error);
      done(error, entries);
    });
  const fs = { readdir: reportingReaddir as typeof readdir };
  for (const { path: given, encoding } of paths) {
    const cwd = resolve(dir, given);
    try {
      const { glob } = await import('tinyglobby');
      const found = (await stat(cwd)).isDirectory()
        ? await glob('**', { cwd, fs, absolute: true, ignore: NOT_DOCUMENTS, caseSensitiveMatch: false })
        : [cwd];
      for (const file of found.sort()) {
        const name = nameOf(file);
        listing.files.set(name, { path: file, encoding: encoding ?? listing.files.get(name)?.encoding });
      }
    } catch (error) {
      report(given, error);
    }
  }
  return listing;
}
