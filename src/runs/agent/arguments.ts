import { messageOf } from '../../errors.ts';
import { isObject, type JsonObject, MAX_DEPTH, nestsDeeperThan, parseJson } from '../../json.ts';
import { type Shape, Shapes } from '../../output/shape.ts';
import { type Refusal, refuse } from '../../refusal.ts';

/** What a model wrote for a call. `cutOff` says that its reply ended before it meant it to. */
export function parseArguments(text: string, cutOff: boolean): JsonObject | Refusal {
  let problem = 'expected an object';
  try {
    const value = text.trim() || cutOff ? parseJson(text) : {};
    if (nestsDeeperThan(MAX_DEPTH, value)) problem = `nests more than ${MAX_DEPTH} levels deep`;
    else if (isObject(value)) return value;
  } catch (error) {
    problem = messageOf(error);
  }
  return refuse('invalid_arguments', `The arguments are not a JSON object: ${problem}.`, {
    hint: cutOff ? 'Your reply hit its length limit. Send less at once.' : 'Write them again, as one JSON object.',
  });
}

function parsedIfItFits(text: string, shapes: Shape[]): unknown {
  try {
    const parsed = parseJson(text);
    if (typeof parsed === 'string' || nestsDeeperThan(MAX_DEPTH, parsed)) return text;
    const value = unquoted(parsed, shapes);
    return shapes.some((shape) => shape.problem(value) === undefined) ? value : text;
  } catch {
    return text;
  }
}

function unquoted(value: unknown, shapes: Shape[]): unknown {
  const forms = shapes.flatMap((shape) => shape.forms());
  if (forms.length === 0) return value;
  if (typeof value === 'string')
    return forms.some((form) => form.allows('string')) ? value : parsedIfItFits(value, shapes);
  const members = (of: (form: Shape) => Shape | undefined, type: 'object' | 'array'): Shape[] => [
    ...new Set(forms.flatMap((form) => (form.allows(type) && of(form)) || [])),
  ];
  if (Array.isArray(value))
    return value.map((item, index) =>
      unquoted(
        item,
        members((form) => form.item(index), 'array'),
      ),
    );
  if (!isObject(value)) return value;
  const fields = Object.entries(value).map(([key, held]) => [
    key,
    unquoted(
      held,
      members((form) => form.field(key), 'object'),
    ),
  ]);
  return Object.fromEntries(fields);
}

/** Models send nested values as JSON text. Such text is parsed only where no string may stand and the value fits. */
export function withNestedValues(args: JsonObject, schema: JsonObject): JsonObject {
  return unquoted(args, [new Shapes(schema).root]) as JsonObject;
}
