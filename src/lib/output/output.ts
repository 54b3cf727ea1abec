import type { Repair } from '../contracts/extract.ts';
import { MAX_REPLY_LENGTH } from '../contracts/limits.ts';
import { canonicalJson, isObject, type JsonObject } from '../json.ts';
import { UncheckableError } from '../schema/deadline.ts';
import { Budget } from './budget.ts';
import { Example } from './example.ts';
import { type Extraction, extractionOf } from './extraction.ts';
import { compileFallbacks, type Sources } from './fallbacks.ts';
import { AnswerShape } from './find/answer-shape.ts';
import { choose } from './find/choose.ts';
import { scan } from './find/scan.ts';
import { type Filler, fit, type FitOptions, type Note } from './fit.ts';
import { markMisplacedMembers } from './misplaced-members.ts';
import { promptFor } from './prompt.ts';
import { OutputShapes } from './shape.ts';
import { CONTESTED, Fields, Flaw, type Tree } from './tree.ts';

const NO_ANSWER = new Flaw('is not in the reply, which holds no answer');
const COPIED = new Flaw("is a blank from the prompt's example");

export type Rejected = Map<string, { value: unknown; reason: string }[]>;

export interface ReadOptions {
  /** Whether the provider said that the reply hit its length limit. */
  truncated?: boolean;
  /** What the model was asked about. Fallback rules can read it. */
  input?: string;
  /** What CEL rules see as `task`. */
  task?: JsonObject;
  /** Values to treat as invalid, by the path of their field. */
  rejected?: Rejected;
}

interface ChosenAnswer {
  tree: Tree;
  repairs: Set<Repair>;
  spoken: string;
}

/** A schema and its fallback rules, compiled once: the prompt that asks for a value, and the reader of replies. */
export class Output {
  readonly schema: JsonObject;
  readonly #shapes: OutputShapes;
  readonly #target: AnswerShape;
  readonly #fillerFor: ((sources: Sources) => Filler) | undefined;
  readonly #example: Example;

  /** Throws an error that names the cause if the schema or a rule cannot be used. */
  constructor(schema: JsonObject, fallbacks: JsonObject = {}) {
    if (!isObject(fallbacks)) throw new Error('fallbacks must be an object of rules by field');
    this.schema = schema;
    this.#shapes = new OutputShapes(schema);
    this.#target = new AnswerShape(this.#shapes.root, schema);
    if (this.#target.objects.length + this.#target.arrays.length === 0)
      throw new Error('the schema must describe an object or an array; make a single value a field of an object');
    this.#example = new Example(this.#shapes.root);
    if (Object.keys(fallbacks).length > 0) this.#fillerFor = compileFallbacks(this.#shapes.root, fallbacks);
  }

  /** The instructions that ask a model for such a value. */
  get prompt(): string {
    return promptFor(this.schema, this.#example.text);
  }

  /** Takes from a reply what fits the schema, and says what became of the rest. No reply makes it throw. */
  read(text: string, options: ReadOptions = {}): Extraction {
    try {
      if (text.length > MAX_REPLY_LENGTH)
        throw new UncheckableError(`could not be read: the reply is over ${MAX_REPLY_LENGTH} characters long`);
      return this.#extract(this.#find(text, options), options, text.length);
    } catch (error) {
      if (!(error instanceof UncheckableError)) throw error;
      const notes = [...this.#shapes.root.required].map((path): Note => ({
        kind: 'missing',
        path,
        reason: error.message,
      }));
      return extractionOf(this.#target.objects.length > 0 ? {} : null, notes, [], error.message);
    } finally {
      this.#shapes.checker.reset();
    }
  }

  #find(text: string, { truncated = false }: ReadOptions): ChosenAnswer {
    const options = {
      names: this.#shapes.names,
      budget: new Budget(text.length),
      arrays: this.#target.arrays.length > 0,
      truncated,
    };
    const { found, spoken } = scan(text, options);
    const { tree = NO_ANSWER, repairs = new Set<Repair>() } = choose(found, this.#target, options) ?? {};
    // In a truncated reply, a missing brace is no sign that members are misplaced.
    if (!truncated) markMisplacedMembers(tree, this.#target.objects);
    return { tree, repairs, spoken };
  }

  #extract({ tree, repairs, spoken }: ChosenAnswer, options: ReadOptions, length: number): Extraction {
    const { truncated = false, input, task = null, rejected } = options;
    const { root } = this.#shapes;
    const veto: FitOptions['veto'] = (path, value) => {
      const objection = rejected?.get(path)?.find((each) => canonicalJson(each.value) === canonicalJson(value));
      if (objection) return new Flaw(objection.reason);
      if (typeof value === 'string' && value.startsWith('<') && this.#example.blanks.has(value)) return COPIED;
    };
    const isObject = tree instanceof Fields || (tree instanceof Flaw && this.#target.objects.length > 0);
    const fitWith = (filler?: Filler) => {
      const budget = new Budget(length);
      if (!(tree instanceof Flaw && isObject)) return fit(tree, root, { budget, veto, filler });
      return fit(new Fields(), root, { budget, veto, filler, absent: tree });
    };

    let { value, notes } = fitWith();
    if (this.#fillerFor && isObject) {
      const replyIsCut = truncated || repairs.has('cut_off');
      ({ value, notes } = fitWith(this.#fillerFor({ reply: spoken, replyIsCut, input: input ?? '', task, value })));
    }
    if (value instanceof Flaw) return extractionOf(isObject ? {} : null, [], repairs, value.reason);
    if (notes.some(({ kind }) => kind === 'missing')) return extractionOf(value, notes, repairs);

    const isContested = notes.some(({ reason }) => reason === CONTESTED.reason);
    const ownFlaw = tree instanceof Fields ? tree.flaw : undefined;
    const flaw = tree instanceof Flaw ? tree : (ownFlaw ?? (isContested ? CONTESTED : undefined));
    const lacking = flaw && (this.#target.isMap || canonicalJson(value) === '{}') ? flaw.reason : undefined;
    return extractionOf(value, notes, repairs, lacking ?? root.problem(value));
  }
}
