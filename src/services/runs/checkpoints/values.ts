import type { SerializerProtocol } from '@langchain/langgraph-checkpoint';

/**
 * Tags the values that LangGraph's serializer mishandles: it loses any value that holds a `bigint`, and turns a `Date`
 * into text.
 */
const TAG = '__taskward__';
const MAX_DEPTH = 500;

type Members = Record<string, unknown>;

function tagged(value: unknown, depth: number): unknown {
  if (typeof value === 'bigint') return { [TAG]: 'bigint', value: String(value) };
  if (typeof value === 'number' && !Number.isFinite(value)) return { [TAG]: 'number', value: String(value) };
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return value;
  if (value instanceof Date) return { [TAG]: 'date', value: value.getTime() };
  if (depth > MAX_DEPTH)
    throw new Error("The graph's state nests too deep or refers to itself, so it cannot be saved.");
  const inner = (member: unknown): unknown => tagged(member, depth + 1);
  if (Array.isArray(value)) return value.map(inner);
  if (value instanceof Set) return new Set([...value].map(inner));
  if (value instanceof Map) return new Map([...value].map(inner) as [unknown, unknown][]);
  if (value instanceof Error || value instanceof RegExp) return value;
  const { toJSON } = value as Members;
  if (typeof toJSON === 'function') return inner(toJSON.call(value));
  let copy: Members | undefined;
  for (const key of Object.keys(value)) {
    const member = inner((value as Members)[key]);
    if (member === (value as Members)[key]) continue;
    copy ??= { ...value };
    copy[key] = member;
  }
  return copy ? Object.setPrototypeOf(copy, Object.getPrototypeOf(value) as object | null) : value;
}

function untagged(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return value;
  if (value instanceof Set) return new Set([...value].map(untagged));
  if (value instanceof Map) return new Map([...value].map(untagged) as [unknown, unknown][]);
  const members = value as Members;
  if (members[TAG] === 'bigint') return BigInt(members.value as string);
  if (members[TAG] === 'number') return Number(members.value);
  if (members[TAG] === 'date') return new Date((members.value as number | null) ?? NaN);
  for (const key of Object.keys(members)) members[key] = untagged(members[key]);
  return value;
}

function isJsonPrimitive(value: unknown): boolean {
  return value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value);
}

/** One of a graph's values as JSON text. */
export async function serialize(serde: SerializerProtocol, value: unknown): Promise<string> {
  if (isJsonPrimitive(value)) return JSON.stringify(value);
  const [type, bytes] = await serde.dumpsTyped(tagged(value, 0));
  return type === 'json' ? Buffer.from(bytes).toString() : `${type}:${Buffer.from(bytes).toString('base64')}`;
}

export async function deserialize(serde: SerializerProtocol, text: string): Promise<unknown> {
  if (text.startsWith('bytes:')) return new Uint8Array(Buffer.from(text.slice('bytes:'.length), 'base64'));
  const value: unknown = await serde.loadsTyped('json', text);
  return text.includes(TAG) ? untagged(value) : value;
}
