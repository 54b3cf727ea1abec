import { BaseMessage } from '@langchain/core/messages';
import { type Checkpoint, TASKS } from '@langchain/langgraph-checkpoint';
import { isObject, parseJson, stringifyJson } from '../../../lib/json.ts';

/** The channels by which a `StateGraph` starts a node: after one other node, or after all of several. */
const TRIGGER = /^(?:branch:to|join:.*):([^:]+)$/;

export function isStateField(channel: string): boolean {
  return !channel.startsWith('__') && !TRIGGER.test(channel);
}

/** The nodes that a checkpoint is about to start, or has begun to gather the inputs of. */
export function nodesDueAt({ channel_values: values }: Checkpoint): string[] {
  const sends = (Array.isArray(values[TASKS]) ? values[TASKS].flat() : []) as unknown[];
  const triggered = Object.entries(values).flatMap(([channel, value]) =>
    Array.isArray(value) && value.length === 0 ? [] : (TRIGGER.exec(channel)?.[1] ?? []),
  );
  return [...new Set([...triggered, ...sends.flatMap((send) => (isObject(send) ? String(send.node) : []))])];
}

function simplified(value: unknown): unknown {
  if (value instanceof Set || Array.isArray(value)) return [...(value as Iterable<unknown>)].map(simplified);
  if (value instanceof Map) return simplified(Object.fromEntries(value));
  if (BaseMessage.isInstance(value)) {
    // `toDict` would make an empty object of a `Date` or a `Map` in the message.
    const members = toPlainJson(Object.fromEntries(Object.entries(value)));
    const plain = Object.setPrototypeOf(members, Object.getPrototypeOf(value) as object) as BaseMessage;
    return { type: value.type, ...plain.toDict().data };
  }
  if (!isObject(value) || typeof value.toJSON === 'function') return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, simplified(member)]));
}

/** A graph's value as the JSON that the journal would give back. */
export function toPlainJson(value: unknown): unknown {
  return value === undefined ? undefined : parseJson(stringifyJson(simplified(value)));
}
