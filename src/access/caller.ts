import { refuse } from '../refusal.ts';
import type { Role } from '../config/access.ts';

/** Who is behind one request. */
export interface Caller {
  /** The key's name; for a task token, that of the key that opened the task. */
  key: string;
  roleName: string;
  role: Role;
  /** Set when the credential is a task token: the one task that it is good for. */
  tokenFor?: string;
  /** How many times the task's token had been replaced when this one was made. */
  tokenGeneration?: number;
  /** How the journal names the caller: `key:helpdesk`, or `token:helpdesk` for a token of that key's task. */
  actor: string;
  traceId: string;
}

export function isAdmin(caller: Caller): boolean {
  return caller.roleName === 'admin' && !caller.tokenFor;
}

/** A task token is in a model's hands, so it may not do what `action` names. */
export function requireKey(caller: Caller, action: string): void {
  if (caller.tokenFor) throw refuse('forbidden', `A task token cannot ${action}.`, { hint: 'Use a key.' });
}

export function requireAdmin(caller: Caller, action: string): void {
  if (!isAdmin(caller)) throw refuse('forbidden', `Only a key with the admin role can ${action}.`);
}

/** Tells apart the people whose requests share one server. A key's name holds no line break. */
export function ownerOf({ key }: Caller, userId = ''): string {
  return `${key}\n${userId}`;
}
