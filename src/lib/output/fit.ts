import type { JsonObject } from '../json.ts';
import type { Budget } from './budget.ts';
import type { OutputShape } from './shape.ts';
import { ABSENT, Fields, Flaw, plain, put, type Tree } from './tree.ts';

/** What became of one field. A required field that could not be had is `missing`, and an optional one `dropped`. */
export interface Note {
  kind: 'missing' | 'dropped' | 'filled' | 'unknown';
  path: string;
  reason: string;
}

export interface Fitted {
  /** JSON, or a `Flaw`. */
  value: unknown;
  notes: Note[];
}

/** Supplies fallback values for fields that the reply does not give. */
export interface Filler {
  /** The first fallback value that fits `shape`, with a description of where it came from. */
  fill(path: string, shape: OutputShape): { value: unknown; source: string } | undefined;
  /** Whether it has fallbacks for fields inside this one. */
  reachesInto(path: string): boolean;
}

export interface FitOptions {
  budget: Budget;
  /** The reason for a field that is not there. */
  absent?: Flaw;
  filler?: Filler;
  /** May reject a value that fits the schema, by returning the reason. */
  veto?: (path: string, value: unknown) => Flaw | undefined;
}

const NULL = new Flaw('is null');

function join(path: string, key: string | number): string {
  return path ? `${path}.${key}` : String(key);
}

function count(notes: Note[], kind: Note['kind']): number {
  return notes.filter((note) => note.kind === kind).length;
}

/** Whether it has none of the branch's constants wrong. */
function hasTags(tree: Tree, shape: OutputShape): boolean {
  return !(tree instanceof Fields) || shape.tags.every(([key, tag]) => !tree.has(key) || tree.get(key) === tag);
}

/** How far a value is from being meant for one branch of a union. Earlier numbers weigh more. */
function distance(tree: Tree, shape: OutputShape, { value, notes }: Fitted): number[] {
  const members = tree instanceof Fields ? [...tree] : [];
  const unknown = members.filter(([key]) => !shape.field(key));
  const lacking = count(notes, 'missing');
  return [
    Number(!shape.allows(Array.isArray(tree) ? 'array' : 'object')),
    Number(shape.branches.length > 0 && (lacking > 0 || value instanceof Flaw)),
    shape.branches.length > 0 ? count(notes, 'unknown') : unknown.length,
    Number(value instanceof Flaw),
    lacking + count(notes, 'filled'),
    notes.length,
  ];
}

/** Keeps the parts of a tree that its schema names and allows, field by field. */
class Fitter {
  notes: Note[] = [];
  readonly #options: FitOptions;
  /**
   * Memoises the branch chosen for each value and union. Without it, a recursive union takes time exponential in the
   * value's depth.
   */
  readonly #chosen = new Map<Tree, Map<OutputShape, Fitted>>();

  constructor(options: FitOptions) {
    this.#options = options;
  }

  fit(tree: Tree, shape: OutputShape, path: string): unknown {
    if (tree instanceof Flaw) return tree;
    if (typeof tree !== 'object' || tree === null) return this.#checked(tree, shape);
    const isArray = Array.isArray(tree);
    this.#options.budget.spend(1 + (isArray ? tree.length : tree.size));
    if (!shape.allows(isArray ? 'array' : 'object')) return this.#checked(isArray ? [] : {}, shape);
    if (shape.branches.length > 0) return this.#union(tree, shape, path);
    return isArray ? this.#array(tree, shape, path) : this.#object(tree, shape, path);
  }

  #checked(value: unknown, shape: OutputShape): unknown {
    const problem = shape.problem(value);
    return problem === undefined ? value : new Flaw(problem);
  }

  #missingSince(mark: number): Note | undefined {
    return mark < this.notes.length ? this.notes.slice(mark).find(({ kind }) => kind === 'missing') : undefined;
  }

  #union(tree: Tree, shape: OutputShape, path: string): unknown {
    const known = this.#chosen.get(tree) ?? new Map<OutputShape, Fitted>();
    const best = known.get(shape) ?? this.#nearestBranch(tree, shape, path);
    this.#chosen.set(tree, known.set(shape, best));
    for (const note of best.notes) this.notes.push(note);
    return best.value;
  }

  /** Fits the tree to each branch that it may be meant for, and returns the result with the least `distance`. */
  #nearestBranch(tree: Tree, shape: OutputShape, path: string): Fitted {
    const outerNotes = this.notes;
    const tagged = shape.branches.filter((branch) => branch.allows('object') && hasTags(tree, branch));
    const branches = tree instanceof Fields && tagged.length > 0 ? tagged : shape.branches;
    let best: Fitted | undefined;
    let least = [Infinity];
    for (const branch of branches) {
      this.notes = [];
      const fitted = { value: this.fit(tree, branch, path), notes: this.notes };
      const current = distance(tree, branch, fitted);
      const firstDifference = current.findIndex((step, index) => step !== least[index]);
      if ((current[firstDifference] ?? 0) < (least[firstDifference] ?? 0)) {
        best = fitted;
        least = current;
      }
    }
    this.notes = outerNotes;
    return best as Fitted;
  }

  #array(items: Tree[], shape: OutputShape, path: string): unknown {
    const kept: unknown[] = [];
    for (const item of items) {
      const [index, mark] = [kept.length, this.notes.length];
      const value = (item instanceof Fields && item.flaw) || this.#member(item, shape.item(index), join(path, index));
      const fault =
        value instanceof Flaw ? { path: join(path, index), reason: value.reason } : this.#missingSince(mark);
      if (fault) return new Flaw(`has a bad element: ${fault.path} ${fault.reason}`);
      kept.push(value);
    }
    return shape.checksWhole ? this.#checked(kept, shape) : kept;
  }

  #member(tree: Tree, shape: OutputShape, path: string): unknown {
    const value = this.fit(tree, shape, path);
    return this.#options.veto?.(path, value) ?? value;
  }

  #object(fields: Fields, general: OutputShape, path: string): unknown {
    const shape = general.isConditional ? general.given(plain(fields) as JsonObject) : general;
    if (shape.branches.length > 0) return this.#union(fields, shape, path);
    // Nothing in a map would show that entries are lacking.
    if (fields.flaw && shape.isMap && path) return fields.flaw;
    const required = shape.requiredOf((key) => fields.has(key));
    const mark = this.notes.length;
    const object: JsonObject = {};
    let size = 0;
    const take = (key: string, tree: Tree | undefined): void => {
      const field = shape.field(key);
      const at = join(path, key);
      if (!field) {
        this.notes.push({ kind: 'unknown', path: at, reason: '' });
        return;
      }
      const value = this.#field(tree, field, at, required.has(key), fields.flaw);
      if (value instanceof Flaw) return;
      put(object, key, value);
      size++;
    };
    for (const [key, tree] of fields) take(key, tree);
    for (const key of this.#options.filler ? shape.keys : required) if (!fields.has(key)) take(key, undefined);

    const missing = this.#missingSince(mark);
    if (!path) return object;
    if (size === 0 && (missing ?? fields.flaw)) return fields.flaw ?? new Flaw('has no valid field');
    return !missing && shape.checksWhole ? this.#checked(object, shape) : object;
  }

  /** One field's value, from the reply or else from a fallback rule. If it is not from the reply, a note says why. */
  #field(tree: Tree | undefined, shape: OutputShape, path: string, required: boolean, lack?: Flaw): unknown {
    const { filler, veto, absent = ABSENT } = this.#options;
    const mark = this.notes.length;
    const settle = (value: unknown): unknown => {
      // An optional object is there whole or not at all, so that a value with nothing missing is valid.
      const missing = !required && !(value instanceof Flaw) && this.#missingSince(mark);
      if (missing || value instanceof Flaw) this.notes.length = mark;
      return missing ? new Flaw(`is incomplete: ${missing.path} ${missing.reason}`) : value;
    };
    const value = settle(tree === undefined ? (lack ?? absent) : this.#member(tree, shape, path));
    const flaw = value === null ? NULL : value;
    if (!(flaw instanceof Flaw)) return value;

    const fallback = filler?.fill(path, shape);
    if (fallback && !veto?.(path, fallback.value)) {
      this.notes.push({ kind: 'filled', path, reason: `${flaw.reason}; filled from ${fallback.source}` });
      return fallback.value;
    }
    if (filler?.reachesInto(path)) {
      const built = settle(this.fit(new Fields(), shape, path));
      if (count(this.notes.slice(mark), 'filled') > 0) return built;
      this.notes.length = mark;
    }
    if (value !== null && (required || tree !== undefined))
      this.notes.push({ kind: required ? 'missing' : 'dropped', path, reason: flaw.reason });
    return value;
  }
}

export function fit(tree: Tree, shape: OutputShape, options: FitOptions): Fitted {
  const fitter = new Fitter(options);
  const value = fitter.fit(tree, shape, '');
  return { value, notes: value instanceof Flaw ? [] : fitter.notes };
}
