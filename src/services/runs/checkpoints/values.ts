import { BaseMessage } from '@langchain/core/messages';
import type { SerializerProtocol } from '@langchain/langgraph-checkpoint';
import { isObject } from '../../../lib/json.ts';

/**
 * Tags the values that LangGraph's serializer mishandles: it loses any value that holds a `bigint`, turns a `Date` into
 * text, and makes a plain object of a `Date`, `Map`, `Set` or bytes inside a message.
 */
const TAG = '__taskward__';
/** An object with one of these keys may be taken for a tag or for one of the serializer's own records, or lose the key. */
const RESERVED_KEYS = [TAG, 'lc', 'lg_name', '__proto__'];
const MAX_DEPTH = 500;

type Members = Record<string, unknown>;
type Entry = [PropertyKey, unknown];

function tagged(value: unknown, depth: number): unknown {
  if (typeof value === 'bigint') return { [TAG]: 'bigint', value: String(value) };
  if (typeof value === 'number' && !Number.isFinite(value)) return { [TAG]: 'number', value: String(value) };
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Uint8Array && depth > 0) return { [TAG]: 'bytes', value: Buffer.from(value).toString('base64') };
  if (ArrayBuffer.isView(value)) return value;
  if (value instanceof Date) return { [TAG]: 'date', value: value.getTime() };
  if (depth > MAX_DEPTH)
    throw new Error("The graph's state nests too deep or refers to itself, so it cannot be saved.");
  const inner = (member: unknown): unknown => tagged(member, depth + 1);
  if (Array.isArray(value)) return value.map(inner);
  if (value instanceof Set) return { [TAG]: 'set', value: [...value].map(inner) };
  if (value instanceof Map) return { [TAG]: 'map', value: [...value].map(inner) };
  if (value instanceof Error || value instanceof RegExp) return value;
  const { toJSON } = value as Members;
  if (typeof toJSON === 'function' && !BaseMessage.isInstance(value)) {
    const json: unknown = toJSON.call(value);
    return isObject(json) ? withMembers(json, inner) : inner(json);
  }
  if (!RESERVED_KEYS.some((key) => Object.hasOwn(value, key))) return withMembers(value as Members, inner);
  return { [TAG]: 'object', value: Object.entries(value).map(inner) };
}

/** Makes a copy only if `change` changes a member. */
function withMembers(object: Members, change: (member: unknown) => unknown): Members {
  let copy: Members | undefined;
  for (const key of Object.keys(object)) {
    const member = change(object[key]);
    if (member === object[key]) continue;
    copy ??= { ...object };
    copy[key] = member;
  }
  return copy ? (Object.setPrototypeOf(copy, Object.getPrototypeOf(object) as object | null) as Members) : object;
}

function bytesOf(base64: string): Uint8Array {
  return new Uint8Array(Buffer.from(base64, 'base64'));
}

/** It works in place, and a message holds each of its fields twice, so `seen` keeps it from reading one again. */
function untagged(value: unknown, seen = new Set<unknown>()): unknown {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return value;
  const inner = (member: unknown): unknown => untagged(member, seen);
  if (value instanceof Set) return new Set([...value].map(inner));
  if (value instanceof Map) return new Map([...value].map(inner) as Entry[]);
  const members = value as Members;
  if (members[TAG] === 'bigint') return BigInt(members.value as string);
  if (members[TAG] === 'number') return Number(members.value);
  if (members[TAG] === 'date') return new Date((members.value as number | null) ?? NaN);
  if (members[TAG] === 'bytes') return bytesOf(members.value as string);
  if (members[TAG] === 'set') return new Set(inner(members.value) as unknown[]);
  if (members[TAG] === 'map') return new Map(inner(members.value) as Entry[]);
  if (members[TAG] === 'object') return Object.fromEntries(inner(members.value) as Entry[]);
  if (seen.has(value)) return value;
  seen.add(value);
  for (const key of Object.keys(members)) members[key] = inner(members[key]);
  return value;
}

function isJsonPrimitive(value: unknown): boolean {
  return value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value);
}

/**
 * Lists every key and value in a message, so that two lists are equal only if it has not changed in between. Returns
 * false if it holds an object that could change unseen, such as a `Date`.
 */
function listContents(value: unknown, contents: unknown[], depth = 0): boolean {
  contents.push(value);
  if (typeof value !== 'object' || value === null) return true;
  if (depth > MAX_DEPTH) return false;
  if (Array.isArray(value)) {
    contents.push(value.length);
    return value.every((item) => listContents(item, contents, depth + 1));
  }
  if (depth > 0 && Object.getPrototypeOf(value) !== Object.prototype) return false;
  const keys = Object.keys(value);
  contents.push(keys.length, ...keys);
  return keys.every((key) => listContents((value as Members)[key], contents, depth + 1));
}

async function dump(serde: SerializerProtocol, value: unknown): Promise<string> {
  const [type, bytes] = await serde.dumpsTyped(tagged(value, 0));
  return type === 'json' ? Buffer.from(bytes).toString() : `${type}:${Buffer.from(bytes).toString('base64')}`;
}

const dumpedMessages = new WeakMap<BaseMessage, { contents: unknown[]; text: string }>();

/** LangChain is slow to serialize a message, and a list of them is saved at every step. A node may edit one in place. */
async function dumpMessages(serde: SerializerProtocol, messages: BaseMessage[]): Promise<string> {
  const dumping: Promise<unknown>[] = [];
  const entries = messages.map((message) => {
    const entry = { contents: [], text: '' };
    const isPlain = listContents(message, entry.contents);
    const known = dumpedMessages.get(message);
    const isSame = (item: unknown, index: number): boolean => item === entry.contents[index];
    if (known?.contents.length === entry.contents.length && known.contents.every(isSame)) return known;
    const keep = (text: string): void => {
      entry.text = text;
      if (isPlain) dumpedMessages.set(message, entry);
    };
    dumping.push(dump(serde, message).then(keep));
    return entry;
  });
  await Promise.all(dumping);
  return `[${entries.map(({ text }) => text).join()}]`;
}

/** One of a graph's values as JSON text. */
export function serialize(serde: SerializerProtocol, value: unknown): Promise<string> {
  if (isJsonPrimitive(value)) return Promise.resolve(JSON.stringify(value));
  const isMessages = Array.isArray(value) && value.every((item) => BaseMessage.isInstance(item));
  return isMessages ? dumpMessages(serde, value) : dump(serde, value);
}

export async function deserialize(serde: SerializerProtocol, text: string): Promise<unknown> {
  if (text.startsWith('bytes:')) return bytesOf(text.slice('bytes:'.length));
  const value: unknown = await serde.loadsTyped('json', text);
  return text.includes(TAG) ? untagged(value) : value;
}
