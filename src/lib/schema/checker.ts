import { _, Ajv2020, type ErrorObject, type ValidateFunction } from 'ajv/dist/2020.js';
import { isObject } from '../json.ts';
import { Deadline } from './deadline.ts';
import { EXACT, type Test } from './exact.ts';
import type { Part } from './flatten.ts';
import { compileFormat } from './formats.ts';
import { compilePattern, type TextTest } from './pattern.ts';
import { type PartChecker, invalidUnevaluatedKeys } from './unevaluated.ts';

/** Runs the parts of one schema on Ajv. Each part is compiled when a value first reaches it. */
export class Checker implements PartChecker {
  readonly parts: Part[];
  readonly #deadline = new Deadline();
  readonly #patterns = new Map<string, TextTest>();
  readonly #toFirstError = this.#compiler(false);
  readonly #toEveryError = this.#compiler(true);
  /**
   * Memoises whether each value fits each part. Without it, a recursive union takes time exponential in the value's
   * depth.
   */
  #verdicts: Map<unknown, boolean>[] = [];

  constructor(parts: Part[]) {
    this.parts = parts;
  }

  /** Call this after each top-level value has been checked. */
  reset(): void {
    this.#verdicts = [];
    this.#deadline.restart();
  }

  fits(part: number, value: unknown): boolean {
    const verdicts = (this.#verdicts[part] ??= new Map());
    let verdict = verdicts.get(value);
    if (verdict === undefined) {
      verdict = this.#run(this.#toFirstError(part), value) === undefined;
      verdicts.set(value, verdict);
    }
    return verdict;
  }

  errors(part: number, value: unknown, every: boolean): ErrorObject[] {
    return this.#run((every ? this.#toEveryError : this.#toFirstError)(part), value) ?? [];
  }

  matches(pattern: string, text: string): boolean {
    let test = this.#patterns.get(pattern);
    if (!test) {
      test = compilePattern(pattern, this.#deadline);
      this.#patterns.set(pattern, test);
    }
    return test(text);
  }

  /** Ajv leaves its errors on the function, where they would keep a user's value in memory. */
  #run(validate: ValidateFunction, value: unknown): ErrorObject[] | undefined {
    if (validate(value)) return;
    const errors = validate.errors ?? [];
    validate.errors = null;
    return errors;
  }

  #compiler(allErrors: boolean): (part: number) => ValidateFunction {
    const compiled: ValidateFunction[] = [];
    let ajv: Ajv2020 | undefined;
    return (part) => {
      ajv ??= this.#createAjv(allErrors);
      return (compiled[part] ??= ajv.compile(this.parts[part] as Part));
    };
  }

  #createAjv(allErrors: boolean): Ajv2020 {
    // Ajv tells patterns apart by `toString`, and reads `code` only when it writes a validator out as source.
    const regExp = (source: string) => ({ test: (text: string) => this.matches(source, text), toString: () => source });
    const ajv = new Ajv2020({
      allErrors,
      ownProperties: true,
      verbose: true,
      strict: false,
      logger: false,
      meta: false,
      validateSchema: false,
      loopRequired: 20,
      code: { regExp: Object.assign(regExp, { code: 'regExp' }), optimize: false },
    });
    for (const [keyword, compile] of Object.entries(this.#keywords())) {
      ajv.removeKeyword(keyword).addKeyword({
        keyword,
        code: (context) => {
          const test = context.gen.scopeValue('keyword', {
            ref: compile(context.schema as never, context.parentSchema),
          });
          context.pass(_`${test}(${context.data})`);
        },
      });
    }
    return ajv;
  }

  #keywords(): Record<string, (held: never, part: Part) => Test> {
    const restFits = (part: Part, value: object): boolean => invalidUnevaluatedKeys(this, part, value).length === 0;
    return {
      ...EXACT,
      format: (name: string) => compileFormat(name, this.#deadline),
      parts: (parts: number[]) => (value) => parts.every((part) => this.fits(part, value)),
      trial: (part: number) => (value) => this.fits(part, value),
      unevaluatedItems: (_held, part) => (value) => !Array.isArray(value) || restFits(part, value),
      unevaluatedProperties: (_held, part) => (value) => !isObject(value) || restFits(part, value),
    };
  }
}
