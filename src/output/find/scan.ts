import type { Budget } from '../budget.ts';
import { Cursor, type Repair } from '../read/cursor.ts';
import { startsValue } from '../read/endings.ts';
import { unescape } from '../read/escapes.ts';
import { readContainer } from '../read/values.ts';
import { CUT, Fields, Flaw, type Tree } from '../tree.ts';

/** An object or array in a reply, with the prose on either side of it. */
export interface Found {
  tree: Tree;
  before: string;
  after: string;
  repairs: Set<Repair>;
}

export interface Scan {
  found: Found[];
  /** The reply without its reasoning. */
  spoken: string;
}

export interface ScanOptions {
  names: ReadonlySet<string>;
  budget: Budget;
  /** Whether the answer may be an array. If not, the objects in one are found one by one. */
  arrays: boolean;
}

const THOUGHT =
  '(?:\\w+:)?(?:think|thinking|thoughts?|reasoning|reflection|scratch_?pad|analysis|inner_monologue|思考|推理|分析)';
const OPENS = `(?<![\`"'])<${THOUGHT}(?: [^<>\\n]{0,80})?>|\\[THINK\\]|◁think▷|<\\|begin_of_thought\\|>|<\\|channel\\|>analysis`;
const CLOSES = `(?<![\`"'])</${THOUGHT}>|\\[/THINK\\]|◁/think▷|<\\|end_of_thought\\|>|<\\|channel\\|>final|\\bassistantfinal`;
const LANDMARK = new RegExp(`([{｛[［](?!/?THINK\\]))|(${OPENS})|(\`{3}${THOUGHT}\\b)|${CLOSES}`, 'gi');
const REASONING_TAG = new RegExp(`(${OPENS})|${CLOSES}|<(?:final_)?answer>(?=\\s*[{[\`])`, 'gi');
const ENCODED = /(?:[{[\s]|\\+[nrt]){1,200}\\+"/y;
const MAX_ENCODINGS = 4;

/** Where the reasoning that starts at `from` ends. If it never does, the reply has no answer after it. */
function pastReasoning(text: string, from: number, opener: string): number {
  const name = /[a-z_]+(?=[ >])/i.exec(opener)?.[0].toLowerCase().slice(0, 5) ?? '';
  let answer: number | undefined;
  REASONING_TAG.lastIndex = from;
  for (let tag; (tag = REASONING_TAG.exec(text));) {
    if (tag[0].endsWith('answer>')) answer ??= tag.index;
    else if (!tag[1] && tag[0].toLowerCase().includes(name)) return REASONING_TAG.lastIndex;
  }
  return answer ?? text.length;
}

/** A tag that stands as a word in a sentence is being talked about. */
function isMention(text: string, start: number, end: number): boolean {
  return /^[a-z] $/i.test(text.slice(Math.max(0, start - 2), start)) && /^ [a-z]/.test(text.slice(end, end + 2));
}

function opensValue(cursor: Cursor, at: number, arrays: boolean): boolean {
  const next = cursor.pastSpace(at + 1);
  if (cursor.mark(at) === '[') return arrays && (cursor.mark(next) === ']' || startsValue(cursor, next));
  return next === cursor.text.length || cursor.mark(next) === '}' || cursor.keyAt(next) !== undefined;
}

/** The rest of the JSON string that `at` is in, decoded, and where that string ends. */
function decodeFrom(text: string, at: number): { decoded: string; end: number } {
  let end = at;
  while (end < text.length && text[end] !== '"') end += text[end] === '\\' ? 2 : 1;
  const written = text.slice(at, end);
  const decoded = unescape(end < text.length ? written : written.replace(/\\(?:u[\da-f]{0,3})?$/i, ''));
  return { decoded: decoded instanceof Flaw ? '' : decoded, end: end + 1 };
}

function isCut(tree: Tree): boolean {
  return tree === CUT || (tree instanceof Fields && tree.flaw === CUT);
}

/** Finds every object and array that stands outside the reply's reasoning. */
export function scan(text: string, options: ScanOptions, encodings = 0): Scan {
  const cursor = new Cursor(text, options.names, options.budget);
  let found: Found[] = [];
  let [spoken, spokenFrom, prose, proseFrom] = ['', 0, '', 0];
  const endProse = (at: number): string => {
    const whole = prose + text.slice(proseFrom, at);
    const last = found.at(-1);
    if (last) last.after += whole;
    prose = '';
    return whole;
  };

  for (let at = 0; at < text.length;) {
    LANDMARK.lastIndex = at;
    const landmark = LANDMARK.exec(text);
    if (!landmark) break;
    const { 0: token, 1: bracket, 2: opener, 3: fence, index: start } = landmark;
    at = start + token.length;
    if (!bracket && isMention(text, start, at)) continue;
    if (opener || fence) {
      spoken += text.slice(spokenFrom, start);
      prose += text.slice(proseFrom, start);
      at = opener ? pastReasoning(text, at, opener) : text.indexOf('\n```', at) + 4;
      if (at <= start + 3) at = text.length;
      spokenFrom = proseFrom = at;
    } else if (!bracket) {
      // The opening tag was in the prompt, so all that came before was reasoning.
      [found, spoken, prose, spokenFrom, proseFrom] = [[], '', '', at, at];
    } else if (encodings < MAX_ENCODINGS && cursor.match(ENCODED, start)) {
      const { decoded, end } = decodeFrom(text, start);
      const inner = scan(decoded, options, encodings + 1).found;
      const before = endProse(start).replace(/"$/, '');
      for (const [index, each] of inner.entries())
        found.push({ ...each, ...(index === 0 && { before }), repairs: each.repairs.add('double_encoded') });
      at = proseFrom = end;
    } else if (opensValue(cursor, start, options.arrays)) {
      const repairs = new Set<Repair>();
      Object.assign(cursor, { at: start, repairs, doubtFrom: Infinity });
      const tree = readContainer(cursor);
      options.budget.spend(cursor.at - start);
      if (isCut(tree)) repairs.add('cut_off');
      found.push({ tree, before: endProse(start), after: '', repairs });
      // What never closed may have been given up, and have swallowed a fresh start.
      at = proseFrom = isCut(tree) ? Math.min(cursor.at, cursor.doubtFrom) : cursor.at;
    }
  }
  endProse(text.length);
  return { found, spoken: spoken + text.slice(spokenFrom) };
}
