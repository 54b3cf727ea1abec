import type { JsonObject } from '../json.ts';
import type { FieldError } from '../refusal.ts';
import { Checker } from './checker.ts';
import { UncheckableError } from './deadline.ts';
import { explain } from './explain.ts';
import { flatten } from './flatten.ts';

/** What is wrong with a value: nothing if it is valid, and otherwise 1 to 20 errors. It never changes the value. */
export type Validator = (value: unknown) => FieldError[];

/** Throws an error that names the cause if the schema cannot be used. It is quick, as code is generated on first use. */
export function compileSchema(schema: JsonObject | boolean): Validator {
  const checker = new Checker(flatten(schema));
  return (value) => {
    try {
      return checker.fits(0, value) ? [] : explain(checker, value);
    } catch (error) {
      if (error instanceof UncheckableError) return [{ path: '', message: error.message }];
      if (error instanceof RangeError) return [{ path: '', message: 'is too large or nests too deeply to be checked' }];
      throw error;
    } finally {
      checker.reset();
    }
  };
}
