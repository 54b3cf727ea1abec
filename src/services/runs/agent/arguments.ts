import type { Tool } from '../../../core/tools/tool.ts';
import { messageOf } from '../../../lib/errors.ts';
import { checkExact, parseExactly, parseInput } from '../../../lib/exact-numbers.ts';
import { isObject, type JsonObject, MAX_DEPTH, nestsDeeperThan } from '../../../lib/json.ts';
import { type OutputShape, OutputShapes } from '../../../lib/output/shape.ts';
import { type Refusal, refuse } from '../../../lib/refusal.ts';
import { callsIn, type ReplyEvent, type RequestedCall } from './call-results.ts';

/**
 * Providers close the JSON of a call that was cut off, so only the finish reason shows that something may be missing. A
 * length limit affects the last call. Any other abnormal finish makes every call of the reply unreliable.
 */
function checkFinished(call: RequestedCall, reply: ReplyEvent): Refusal | undefined {
  const { finish } = reply.data;
  if (finish === 'stop' || finish === 'tool_calls') return;
  if (finish === 'length' && call.arguments && call.callId !== callsIn(reply).at(-1)?.callId) return;
  const [cause, hint] = {
    length: ['hit its length limit', 'Make the call again with all of its arguments, and send less at once.'],
    filtered: ["was a refusal, or was stopped by the provider's filter", 'Tell the user if it cannot be made.'],
    other: ['was ended early by the provider', 'Make the call again with all of its arguments.'],
  }[finish];
  return refuse('invalid_arguments', `This call was not made: your reply ${cause}.`, { hint });
}

/** Some servers send an empty text for `{}`. For a write that takes arguments, it may also mean that they were lost. */
function mayBeEmpty(tool: Tool | undefined): boolean {
  if (tool?.effect !== 'write') return true;
  const { properties, additionalProperties } = tool.definition.inputSchema;
  const takesNoOthers = additionalProperties === false || (isObject(properties) && !additionalProperties);
  return (
    takesNoOthers && new OutputShapes(tool.definition.inputSchema).root.forms().every(({ keys }) => keys.size === 0)
  );
}

/** The arguments that a model wrote for a call, or why the call must not be made. Nothing is repaired. */
export function parseArguments(call: RequestedCall, reply: ReplyEvent, tool: Tool | undefined): JsonObject | Refusal {
  const unfinished = checkFinished(call, reply);
  if (unfinished) return unfinished;
  if (!call.arguments && mayBeEmpty(tool)) return {};
  let problem = 'expected an object';
  try {
    const value = call.arguments && parseInput(call.arguments);
    if (nestsDeeperThan(MAX_DEPTH, value)) problem = `nests more than ${MAX_DEPTH} levels deep`;
    else if (isObject(value)) return checkExact(value, 'invalid_arguments') ?? value;
  } catch (error) {
    problem = messageOf(error);
  }
  return refuse('invalid_arguments', `The arguments are not a JSON object: ${problem}.`, {
    hint: 'The call was not made. Write them again, as one JSON object.',
  });
}

function parsedIfItFits(text: string, shapes: OutputShape[]): unknown {
  try {
    const parsed = parseExactly(text);
    if (typeof parsed === 'string' || nestsDeeperThan(MAX_DEPTH, parsed)) return text;
    const value = parseNested(parsed, shapes);
    return shapes.some((shape) => shape.problem(value) === undefined) ? value : text;
  } catch {
    return text;
  }
}

function parseNested(value: unknown, shapes: OutputShape[]): unknown {
  const forms = shapes.flatMap((shape) => shape.forms());
  if (forms.length === 0) return value;
  if (typeof value === 'string')
    return forms.some((form) => form.allows('string')) ? value : parsedIfItFits(value, shapes);
  const members = (of: (form: OutputShape) => OutputShape | undefined, type: 'object' | 'array'): OutputShape[] => [
    ...new Set(forms.flatMap((form) => (form.allows(type) && of(form)) || [])),
  ];
  const itemShapes = (index: number): OutputShape[] => members((form) => form.item(index), 'array');
  const fieldShapes = (key: string): OutputShape[] => members((form) => form.field(key), 'object');
  if (Array.isArray(value)) return value.map((item, index) => parseNested(item, itemShapes(index)));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, parseNested(field, fieldShapes(key))]));
}

/**
 * Models sometimes send a nested value as JSON text. It is parsed if the schema allows no string there and the value
 * fits.
 */
export function withNestedValues(args: JsonObject, schema: JsonObject): JsonObject {
  return parseNested(args, [new OutputShapes(schema).root]) as JsonObject;
}
