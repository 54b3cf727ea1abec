// The `taskward/client` entry point. Nothing that it imports may load server code.
export { type FieldError, Refusal, type RefusalCode } from '../../lib/refusal.ts';
export { TaskwardClient } from './client.ts';
export type { TaskClient } from './task.ts';
export type * from './types.ts';
