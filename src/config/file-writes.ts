import { watch } from 'node:fs';
import { constants, lstat, readdir, readlink, realpath } from 'node:fs/promises';
import { basename, dirname } from 'node:path';

const none = (): undefined => undefined;

/** The id of a process that has the file open for writing. Linux shows only those of this user, in this container. */
export async function writerOf(file: string): Promise<string | undefined> {
  const target = await realpath(file).catch(none);
  if (!target) return undefined;
  for (const pid of (await readdir('/proc').catch(none)) ?? []) {
    const descriptors = /^\d+$/.test(pid) ? await readdir(`/proc/${pid}/fd`).catch(none) : undefined;
    const writes = (descriptors ?? []).map(async (descriptor) => {
      const link = `/proc/${pid}/fd/${descriptor}`;
      // The link's own mode says how the file was opened.
      return (await readlink(link)) === target && ((await lstat(link)).mode & constants.S_IWUSR) !== 0;
    });
    if ((await Promise.all(writes.map((write) => write.catch(none)))).includes(true)) return pid;
  }
}

/** Detects that a file was replaced atomically: by a rename, or by a swapped symlink as Kubernetes does it. */
export class ReplacementWatcher {
  readonly #file: string;
  #target: string | undefined;
  #renamed = false;

  constructor(file: string, signal: AbortSignal) {
    this.#file = file;
    // A new inode proves nothing, since many editors make a new file and then write to it. Linux reports that write as
    // a change after the rename. Other systems do not keep the two apart.
    if (process.platform !== 'linux') return;
    try {
      watch(dirname(file), { signal, persistent: false }, (event, name) => {
        if (name === basename(file)) this.#renamed = event === 'rename';
      }).on('error', none);
    } catch {
      // If the folder cannot be watched, a rename is treated like any other save.
    }
  }

  /** Whether the file has been replaced since the last `reset`. */
  async wasReplaced(): Promise<boolean> {
    const target = await realpath(this.#file).catch(none);
    return this.#renamed || (this.#target !== undefined && target !== this.#target);
  }

  async reset(): Promise<void> {
    this.#renamed = false;
    this.#target = await realpath(this.#file).catch(none);
  }
}
