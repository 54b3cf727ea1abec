import { existsSync, lstatSync, readlinkSync } from 'node:fs';
import { dirname, isAbsolute, join, normalize, parse, resolve, sep } from 'node:path';
import { unescape } from 'node:querystring';
import type { Guard } from './guard.ts';

/** Linux's own limits. */
const MAX_LENGTH = 4096;
const MAX_LINKS = 40;
/** The most `..` steps in a path. Each may cost a synchronous look at the disk. */
const MAX_CLIMBS = 32;

/** What servers are known to do to a path before they open it. It must stay inside after any mix of them. */
const REWRITES: ((path: string) => string)[] = [
  (path) => path.trim().replace(/["']$/, ''),
  unescape,
  (path) => path.normalize('NFKC'),
  (path) => path.normalize('NFC'),
  (path) => path.normalize('NFD'),
  (path) => path.replaceAll('\\', '/'),
  normalize,
];

function interpretationsOf(path: string): Set<string> {
  const readings = new Set([path]);
  for (const rewrite of REWRITES) for (const reading of [...readings]) readings.add(rewrite(reading));
  return readings;
}

function namesIn(path: string): string[] {
  return path.split(sep === '/' ? '/' : /[\\/]/).filter((name) => name !== '' && name !== '.');
}

/** Where `path` leads from a folder that has no links in it. Unlike `realpath`, it goes on past what does not exist. */
function follow(from: string, path: string, budget = { links: MAX_LINKS }): string {
  const { root } = parse(path);
  let here = root || from;
  for (const name of namesIn(path.slice(root.length))) {
    here = join(here, name);
    if (!lstatSync(here, { throwIfNoEntry: false })?.isSymbolicLink()) continue;
    if (budget.links-- === 0) throw Object.assign(new Error('Too many links.'), { code: 'ELOOP' });
    here = follow(dirname(here), readlinkSync(here), budget);
  }
  return here;
}

/** The names that follow `folder` in `path`, if it starts with that folder. */
function below(folder: string, path: string): string[] | undefined {
  const [start, names] = [namesIn(folder), namesIn(path)];
  return start.every((name, index) => name === names[index]) ? names.slice(start.length) : undefined;
}

/** Where one name leads. */
interface PathStep {
  to: string;
  inside: boolean;
  exists: boolean;
}

/**
 * Tests paths against a folder as it is now. Every step is held to the folder, since a tool may create the folders on
 * the way or act on a link itself.
 */
function confinement(folder: string): (path: string) => boolean {
  const realFolder = follow(resolve(sep), folder);
  const steps = new Map<string, PathStep>();
  const stepFrom = (here: string, name: string): PathStep => {
    const known = steps.get(here + sep + name);
    if (known) return known;
    const to = follow(here, name);
    const step = { to, inside: below(realFolder, to) !== undefined, exists: existsSync(to) };
    steps.set(here + sep + name, step);
    return step;
  };
  return (path) => {
    let at: PathStep = { to: realFolder, inside: true, exists: true };
    // Below a place that does not exist there are no links, so names are only counted.
    let depth = 0;
    const staysInside = (name: string): boolean => {
      if (!at.exists && name !== '..') depth++;
      else if (depth > 0) depth--;
      else at = stepFrom(at.to, name);
      return at.inside;
    };
    return (below(folder, path) ?? below(realFolder, path))?.every(staysInside) ?? false;
  };
}

/** Keeps paths inside `folders`. Only the server knows where a relative path starts, unless `base` says. */
export function pathGuard(folders: string[], base: string | undefined): Guard {
  return {
    hint: `Give an absolute path inside ${folders.join(' or ')}.`,
    violation(text) {
      if (text.length > MAX_LENGTH) return `is longer than ${MAX_LENGTH} characters`;
      try {
        const allowed = folders.map(confinement);
        const paths = new Set<string>();
        for (const reading of interpretationsOf(text)) {
          if (/\p{Cc}/u.test(reading)) return 'holds a control character';
          if (reading.split(`${sep}..`).length > MAX_CLIMBS + 1) return `holds .. more than ${MAX_CLIMBS} times`;
          if (isAbsolute(reading)) paths.add(reading);
          else if (/^[a-z][\w+.-]*:/i.test(reading)) return 'is a URI, not a path';
          else if (/^[~$%"']/.test(reading)) return `starts with ${reading[0]}, which the server may expand`;
          else if (base === undefined) return 'is relative, so where it leads depends on the server';
          else paths.add(`${base}${sep}${reading}`);
        }
        const inside = [...paths].every((path) => allowed.some((holds) => holds(path)));
        return inside ? undefined : 'leads outside the allowed folders';
      } catch (error) {
        return `cannot be followed (${(error as NodeJS.ErrnoException).code})`;
      }
    },
  };
}
